# What ties the service to libevent and Linux.

noinst_LTLIBRARIES += daemon/libio.la

daemon_libio_la_SOURCES = \
	daemon/io/cgroup.c \
	daemon/io/connection.c \
	daemon/io/connection.h \
	daemon/io/event_loop.c \
	daemon/io/event_loop.h \
	daemon/io/listener.c \
	daemon/io/memory_meter.c \
	daemon/io/memory_meter.h \
	daemon/io/metrics_http.c \
	daemon/io/metrics_http.h \
	daemon/io/net/port.c \
	daemon/io/net/port.h \
	daemon/io/net/relay_link.c \
	daemon/io/net/relay_link.h \
	daemon/io/net/tls.h \
	daemon/io/net/upstream.c \
	daemon/io/net/upstream.h \
	daemon/io/node_identity.c \
	daemon/io/peer.c \
	daemon/io/store_driver.c \
	daemon/io/store_driver.h \
	daemon/io/systemd.c \
	daemon/io/systemd.h \
	daemon/io/timerfd.c \
	daemon/io/timerfd.h \
	daemon/io/transport.c \
	daemon/io/transport.h
daemon_libio_la_LIBADD = $(OPENSSL_LIBS)

if HAVE_OPENSSL
daemon_libio_la_SOURCES += \
	daemon/io/net/background.c \
	daemon/io/net/background.h \
	daemon/io/net/resolver.c \
	daemon/io/net/resolver.h \
	daemon/io/net/tcp.c \
	daemon/io/net/tcp.h \
	daemon/io/net/tls_context.c \
	daemon/io/net/tls_dial.c \
	daemon/io/net/tls_handshake.c \
	daemon/io/net/tls_key.c \
	daemon/io/net/tls_state.h \
	daemon/io/net/tls_stream.c
else
daemon_libio_la_SOURCES += daemon/io/net/tls_none.c
endif
