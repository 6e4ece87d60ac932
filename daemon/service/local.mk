# Sessions and their requests, as bytes in and bytes out. It opens no descriptor.

noinst_LTLIBRARIES += daemon/libservice.la

daemon_libservice_la_SOURCES = \
	daemon/service/access.c \
	daemon/service/access.h \
	daemon/service/access_principal.c \
	daemon/service/backup.c \
	daemon/service/committer.c \
	daemon/service/committer.h \
	daemon/service/handshake.c \
	daemon/service/health.c \
	daemon/service/health.h \
	daemon/service/id_reserve.c \
	daemon/service/log.c \
	daemon/service/log.h \
	daemon/service/low_memory.c \
	daemon/service/low_memory.h \
	daemon/service/service.c \
	daemon/service/service.h \
	daemon/service/session.c \
	daemon/service/session.h \
	daemon/service/session_io.c \
	daemon/service/session_io.h \
	daemon/service/session_timeout.c \
	daemon/service/space_host.c \
	daemon/service/space_host.h \
	daemon/service/space_load.c \
	daemon/service/space_load.h \
	daemon/service/turn.c \
	daemon/service/fleet/fleet.c \
	daemon/service/fleet/fleet.h \
	daemon/service/fleet/lease.c \
	daemon/service/fleet/lease.h \
	daemon/service/move/pack.c \
	daemon/service/move/unpack.c \
	daemon/service/relay/heartbeat.c \
	daemon/service/relay/heartbeat.h \
	daemon/service/relay/relay.c \
	daemon/service/relay/relay.h \
	daemon/service/reply/commit_wait.c \
	daemon/service/reply/commit_wait.h \
	daemon/service/reply/cursor.c \
	daemon/service/reply/inspect.h \
	daemon/service/reply/metrics.c \
	daemon/service/reply/reply.c \
	daemon/service/reply/reply.h \
	daemon/service/reply/reply_order.c \
	daemon/service/reply/reply_order.h \
	daemon/service/reply/rows.c \
	daemon/service/reply/rows.h \
	daemon/service/reply/space_list.c \
	daemon/service/reply/subject.c \
	daemon/service/reply/subject.h \
	daemon/service/request/clocks.c \
	daemon/service/request/fingerprint.c \
	daemon/service/request/inspect.c \
	daemon/service/request/prefetch.c \
	daemon/service/request/queues.c \
	daemon/service/request/request.c \
	daemon/service/request/request.h \
	daemon/service/request/request_effect.c \
	daemon/service/request/request_state.h \
	daemon/service/request/resend.c \
	daemon/service/request/spaces.c \
	daemon/service/request/transaction.c \
	daemon/service/request/timers.c
