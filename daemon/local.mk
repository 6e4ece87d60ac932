# The daemon. Its parts are libraries so that tests can link them.

noinst_LTLIBRARIES += daemon/libconfig.la
bin_PROGRAMS += daemon/timerd

daemon_libconfig_la_SOURCES = \
	daemon/config/config.c \
	daemon/config/config.h \
	daemon/config/config_file.c \
	daemon/config/config_values.c \
	daemon/config/config_values.h \
	daemon/config/ini_file.c \
	daemon/config/places.c \
	daemon/config/settings.c \
	daemon/config/settings.h \
	daemon/config/tokens.c \
	daemon/config/tokens.h
daemon_libconfig_la_LIBADD = $(OPENSSL_LIBS)
if HAVE_OPENSSL
daemon_libconfig_la_SOURCES += daemon/config/token_hash.c
else
daemon_libconfig_la_SOURCES += daemon/config/token_hash_none.c
endif

# The path of the installed configuration is compiled in, and changes with the prefix.
AM_CPPFLAGS += -DPKGSYSCONFDIR='"$(pkgsysconfdir)"'
$(builddir)/daemon/config/places.lo: Makefile

DAEMON_LIBS = daemon/libio.la daemon/libservice.la daemon/libstore.la daemon/libconfig.la \
	daemon/libcore.la proto/libproto.la common/calendar/libcalendar.la $(LIBEVENT_LIBS)

daemon_timerd_SOURCES = \
	daemon/arguments.c \
	daemon/arguments.h \
	daemon/main.c \
	daemon/make_token.c \
	daemon/make_token.h \
	daemon/offline/move.c \
	daemon/offline/offline.c \
	daemon/offline/offline.h
daemon_timerd_LDADD = $(DAEMON_LIBS)
# These go through daemon/io/memory_meter.c, which counts them.
daemon_timerd_LDFLAGS = $(AM_LDFLAGS) \
	-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=reallocarray \
	-Wl,--wrap=strdup,--wrap=strndup,--wrap=free
