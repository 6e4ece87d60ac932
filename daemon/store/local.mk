# A space's log, and the back ends that keep it.

noinst_LTLIBRARIES += daemon/librecords.la daemon/libstore.la

daemon_libstore_la_SOURCES = \
	daemon/store/backend.c \
	daemon/store/backend.h \
	daemon/store/bookmark.c \
	daemon/store/bookmark.h \
	daemon/store/commit.h \
	daemon/store/disk_budget.c \
	daemon/store/disk_budget.h \
	daemon/store/encode.c \
	daemon/store/encode.h \
	daemon/store/fleet_query.h \
	daemon/store/folders.c \
	daemon/store/folders.h \
	daemon/store/journal.c \
	daemon/store/journal.h \
	daemon/store/reader.c \
	daemon/store/reader.h \
	daemon/store/record_run.c \
	daemon/store/replay.c \
	daemon/store/replay.h \
	daemon/store/replay_answers.c \
	daemon/store/replay_state.h \
	daemon/store/replay_tasks.c \
	daemon/store/store_thread.c \
	daemon/store/store_thread.h \
	daemon/store/sqlite/reserve.c \
	daemon/store/sqlite/sqlite_backup.c \
	daemon/store/sqlite/sqlite_commit.c \
	daemon/store/sqlite/sqlite_load.c \
	daemon/store/sqlite/sqlite_room.c \
	daemon/store/sqlite/sqlite_schema.c \
	daemon/store/sqlite/sqlite_state.h \
	daemon/store/sqlite/sqlite_store.c \
	daemon/store/sqlite/sqlite_wal.c \
	daemon/store/sqlite/sqlite_wal.h
daemon_libstore_la_LIBADD = daemon/librecords.la $(SQLITE_LIBS) $(LIBPQ_LIBS) -lpthread

if HAVE_POSTGRESQL
daemon_libstore_la_SOURCES += \
	daemon/store/postgres/postgres_commit.c \
	daemon/store/postgres/postgres_link.c \
	daemon/store/postgres/postgres_load.c \
	daemon/store/postgres/postgres_queries.c \
	daemon/store/postgres/postgres_schema.c \
	daemon/store/postgres/postgres_state.h \
	daemon/store/postgres/postgres_store.c
else
daemon_libstore_la_SOURCES += daemon/store/postgres/postgres_none.c
endif

generated_records = daemon/store/record.pb-c.c daemon/store/record.pb-c.h
nodist_daemon_librecords_la_SOURCES = $(generated_records)
daemon_librecords_la_CFLAGS = $(BASE_CFLAGS)
BUILT_SOURCES += $(generated_records)
CLEANFILES += $(generated_records)
EXTRA_DIST += daemon/store/record.proto

daemon/store/%.pb-c.c daemon/store/%.pb-c.h: $(top_srcdir)/daemon/store/%.proto
	$(generate_c)
