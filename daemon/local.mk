# The daemon. Its parts are libraries so that tests can link them.

noinst_LTLIBRARIES += daemon/libcore.la daemon/librecords.la daemon/libstore.la daemon/libserver.la \
	daemon/libconfig.la
bin_PROGRAMS += daemon/timerd

daemon_libcore_la_SOURCES = \
	daemon/core/appointment.c \
	daemon/core/appointment.h \
	daemon/core/calendar.c \
	daemon/core/calendar.h \
	daemon/core/cause.c \
	daemon/core/cause.h \
	daemon/core/census.c \
	daemon/core/census.h \
	daemon/core/change.c \
	daemon/core/change.h \
	daemon/core/client.c \
	daemon/core/client.h \
	daemon/core/clock.c \
	daemon/core/clock.h \
	daemon/core/clock_move.c \
	daemon/core/clock_move.h \
	daemon/core/clock_remove.c \
	daemon/core/clock_remove.h \
	daemon/core/clock_restart.c \
	daemon/core/counters.c \
	daemon/core/counters.h \
	daemon/core/dispatch.c \
	daemon/core/dispatch.h \
	daemon/core/event.h \
	daemon/core/forecast.c \
	daemon/core/forecast.h \
	daemon/core/happening.c \
	daemon/core/happening.h \
	daemon/core/headroom.c \
	daemon/core/headroom.h \
	daemon/core/heap.c \
	daemon/core/heap.h \
	daemon/core/history.c \
	daemon/core/history.h \
	daemon/core/job.c \
	daemon/core/job.h \
	daemon/core/job_image.c \
	daemon/core/job_image.h \
	daemon/core/lane.c \
	daemon/core/lane.h \
	daemon/core/ledger.c \
	daemon/core/ledger.h \
	daemon/core/lineup.c \
	daemon/core/lineup.h \
	daemon/core/listing.c \
	daemon/core/listing.h \
	daemon/core/listing_check.c \
	daemon/core/listing_check.h \
	daemon/core/once.c \
	daemon/core/once.h \
	daemon/core/pause.c \
	daemon/core/pause.h \
	daemon/core/queue.c \
	daemon/core/queue.h \
	daemon/core/quota.c \
	daemon/core/quota.h \
	daemon/core/ranking.c \
	daemon/core/ranking.h \
	daemon/core/recollection.c \
	daemon/core/recollection.h \
	daemon/core/result.c \
	daemon/core/result.h \
	daemon/core/ring.c \
	daemon/core/ring.h \
	daemon/core/rules.c \
	daemon/core/rules.h \
	daemon/core/scope.c \
	daemon/core/scope.h \
	daemon/core/settling.c \
	daemon/core/settling.h \
	daemon/core/shortlist.c \
	daemon/core/shortlist.h \
	daemon/core/space.c \
	daemon/core/space.h \
	daemon/core/sweep.c \
	daemon/core/sweep.h \
	daemon/core/task.c \
	daemon/core/task.h \
	daemon/core/task_import.c \
	daemon/core/task_import.h \
	daemon/core/task_request.c \
	daemon/core/task_request.h \
	daemon/core/timeline.c \
	daemon/core/timeline.h \
	daemon/core/timer.c \
	daemon/core/timer.h \
	daemon/core/timer_change.c \
	daemon/core/timer_change.h \
	daemon/core/timer_fire.c \
	daemon/core/timer_order.c \
	daemon/core/timer_order.h \
	daemon/core/timer_set.c \
	daemon/core/timer_set.h \
	daemon/core/trail.c \
	daemon/core/trail.h \
	daemon/core/trail_index.c \
	daemon/core/trail_index.h \
	daemon/core/warming.c \
	daemon/core/warming.h \
	daemon/core/watch.c \
	daemon/core/watch.h \
	daemon/core/wipe.c \
	daemon/core/wipe.h \
	daemon/core/worker.c \
	daemon/core/worker.h

daemon_libstore_la_SOURCES = \
	daemon/store/commit.c \
	daemon/store/commit.h \
	daemon/store/encode.c \
	daemon/store/encode.h \
	daemon/store/errand.h \
	daemon/store/journal.c \
	daemon/store/journal.h \
	daemon/store/postgres_store.h \
	daemon/store/reader.c \
	daemon/store/reader.h \
	daemon/store/record_run.c \
	daemon/store/record_run.h \
	daemon/store/replay.c \
	daemon/store/replay.h \
	daemon/store/replay_answers.c \
	daemon/store/replay_state.h \
	daemon/store/replay_tasks.c \
	daemon/store/reserve.c \
	daemon/store/reserve.h \
	daemon/store/sqlite_backup.c \
	daemon/store/sqlite_commit.c \
	daemon/store/sqlite_load.c \
	daemon/store/sqlite_state.h \
	daemon/store/sqlite_store.c \
	daemon/store/sqlite_store.h \
	daemon/store/store_thread.c \
	daemon/store/store_thread.h
daemon_libstore_la_LIBADD = daemon/librecords.la $(SQLITE_LIBS) $(LIBPQ_LIBS) -lpthread

if HAVE_POSTGRESQL
daemon_libstore_la_SOURCES += \
	daemon/store/postgres_commit.c \
	daemon/store/postgres_errands.c \
	daemon/store/postgres_link.c \
	daemon/store/postgres_load.c \
	daemon/store/postgres_state.h \
	daemon/store/postgres_store.c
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
	daemon/config/size.c \
	daemon/config/size.h

DAEMON_LIBS = daemon/libserver.la daemon/libstore.la daemon/libconfig.la daemon/libcore.la \
	proto/libproto.la proto/calendar/libcalendar.la $(LIBEVENT_LIBS) $(INIH_LIBS)

daemon_timerd_SOURCES = \
	daemon/arguments.c \
	daemon/arguments.h \
	daemon/main.c \
	daemon/offline/check.c \
	daemon/offline/move.c \
	daemon/offline/offline.h \
	daemon/offline/workshop.c \
	daemon/offline/workshop.h
daemon_timerd_LDADD = $(DAEMON_LIBS)
