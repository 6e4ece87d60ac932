# The daemon. Its parts are libraries so that tests can link them.

noinst_LTLIBRARIES += daemon/libcore.la daemon/librecords.la daemon/libstore.la daemon/libserver.la \
	daemon/libconfig.la
bin_PROGRAMS += daemon/timerd

if HAVE_POSTGRESQL
daemon_libstore_la_SOURCES += \
	daemon/store/postgres_commit.c \
	daemon/store/postgres_errands.c \
	daemon/store/postgres_link.c \
	daemon/store/postgres_load.c \
	daemon/store/postgres_schema.c \
	daemon/store/postgres_state.h \
	daemon/store/postgres_store.c \
	daemon/store/postgres_url.c
else
daemon_libstore_la_SOURCES += daemon/store/postgres_none.c
endif

generated_records = daemon/store/record.pb-c.c daemon/store/record.pb-c.h
nodist_daemon_librecords_la_SOURCES = $(generated_records)
daemon_librecords_la_CFLAGS = $(BASE_CFLAGS)
BUILT_SOURCES += $(generated_records)
CLEANFILES += $(generated_records)
EXTRA_DIST += daemon/store/record.proto

daemon/store/%.pb-c.c daemon/store/%.pb-c.h: $(top_srcdir)/daemon/store/%.proto
	$(generate_c)

daemon_libserver_la_SOURCES = \
	daemon/server/activation.c \
	daemon/server/activation.h \
	daemon/server/admission.c \
	daemon/server/admission.h \
	daemon/server/audit.c \
	daemon/server/audit.h \
	daemon/server/connection.c \
	daemon/server/connection.h \
	daemon/server/deadlines.c \
	daemon/server/deadlines.h \
	daemon/server/environment.h \
	daemon/server/eviction.c \
	daemon/server/eviction.h \
	daemon/server/fingerprint.c \
	daemon/server/fingerprint.h \
	daemon/server/fleet.c \
	daemon/server/fleet.h \
	daemon/server/footprint.c \
	daemon/server/footprint.h \
	daemon/server/gate.c \
	daemon/server/gate.h \
	daemon/server/greeting.c \
	daemon/server/greeting.h \
	daemon/server/handle_clocks.c \
	daemon/server/handle_looks.c \
	daemon/server/handle_queues.c \
	daemon/server/handle_spaces.c \
	daemon/server/handle_spaces.h \
	daemon/server/handle_timers.c \
	daemon/server/handlers.c \
	daemon/server/handlers.h \
	daemon/server/insight_rows.c \
	daemon/server/insight_rows.h \
	daemon/server/intake.c \
	daemon/server/intake.h \
	daemon/server/lease.c \
	daemon/server/lease.h \
	daemon/server/listener.c \
	daemon/server/listener.h \
	daemon/server/loading.c \
	daemon/server/loading.h \
	daemon/server/log.c \
	daemon/server/log.h \
	daemon/server/lookahead.c \
	daemon/server/lookahead.h \
	daemon/server/manager.c \
	daemon/server/manager.h \
	daemon/server/metrics.c \
	daemon/server/metrics.h \
	daemon/server/metrics_http.c \
	daemon/server/metrics_http.h \
	daemon/server/ordering.c \
	daemon/server/ordering.h \
	daemon/server/pages.c \
	daemon/server/pages.h \
	daemon/server/peer.c \
	daemon/server/peer.h \
	daemon/server/realm.c \
	daemon/server/realm.h \
	daemon/server/replies.c \
	daemon/server/replies.h \
	daemon/server/requests.c \
	daemon/server/requests.h \
	daemon/server/resend.c \
	daemon/server/resend.h \
	daemon/server/rows.c \
	daemon/server/rows.h \
	daemon/server/server.c \
	daemon/server/server.h \
	daemon/server/service.c \
	daemon/server/service.h \
	daemon/server/session.c \
	daemon/server/session.h \
	daemon/server/shortage.c \
	daemon/server/shortage.h \
	daemon/server/status.c \
	daemon/server/status.h \
	daemon/server/storage.c \
	daemon/server/storage.h \
	daemon/server/store_driver.c \
	daemon/server/store_driver.h \
	daemon/server/subject.c \
	daemon/server/subject.h \
	daemon/server/tenant.c \
	daemon/server/tenant.h \
	daemon/server/wakeup.c \
	daemon/server/wakeup.h

daemon_libconfig_la_SOURCES = \
	daemon/config/address.c \
	daemon/config/address.h \
	daemon/config/config.c \
	daemon/config/config.h \
	daemon/config/config_file.c \
	daemon/config/config_file.h \
	daemon/config/config_values.c \
	daemon/config/config_values.h \
	daemon/config/ini_file.c \
	daemon/config/ini_file.h \
	daemon/config/places.c \
	daemon/config/places.h \
	daemon/config/size.c \
	daemon/config/size.h

# The path of the installed configuration is compiled in, and changes with the prefix.
AM_CPPFLAGS += -DPKGSYSCONFDIR='"$(pkgsysconfdir)"'
$(builddir)/daemon/config/places.lo: Makefile

DAEMON_LIBS = daemon/libserver.la daemon/libstore.la daemon/libconfig.la daemon/libcore.la \
	proto/libproto.la common/calendar/libcalendar.la $(LIBEVENT_LIBS)

daemon_timerd_SOURCES = \
	daemon/arguments.c \
	daemon/arguments.h \
	daemon/main.c \
	daemon/offline/check.c \
	daemon/offline/move.c \
	daemon/offline/offline.h \
	daemon/offline/salvage.c \
	daemon/offline/workshop.c \
	daemon/offline/workshop.h
daemon_timerd_LDADD = $(DAEMON_LIBS)
