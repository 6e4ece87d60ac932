/* What the parts of the SQLite store share. */
#ifndef DAEMON_STORE_SQLITE_SQLITE_STATE_H
#define DAEMON_STORE_SQLITE_SQLITE_STATE_H

#include <limits.h>
#include <sqlite3.h>
#include <sys/types.h>

#include "daemon/store/sqlite/reserve.h"
#include "daemon/store/sqlite/sqlite_store.h"
#include "daemon/store/sqlite/sqlite_wal.h"

#define BACKUP_SUFFIX "-backup"
#define APPLICATION_ID 0x746d7264 /* "tmrd" */

/* A batch's row id is its space's id above this many bits, and its number below. */
#define NUMBER_BITS 42

#define STRING(value) #value
#define STRING_OF(value) STRING(value)
#define SQL_NUMBER_BITS STRING_OF(NUMBER_BITS)

enum statement {
    BEGIN,
    COMMIT,
    FIND_SPACE,
    FREE_SPACE_ID,
    PUT_SPACE,
    DELETE_SPACE,
    PUT_BATCH,
    DROP_BATCHES,
    COUNT_PAGES,
    COUNT_FREE_PAGES,
    STATEMENTS,
};

/* A database file that is being made: a new store, or a backup. */
struct new_database {
    sqlite3 *db; /* in a transaction; NULL once it is finished */
    int fd;      /* or -1 */
};

struct sqlite_backup {
    struct new_database copy;
    int64_t next_row;  /* of the table 'batches' */
    const char *fault; /* why it has been given up, or NULL */
};

/* What a salvage has done to a bad log, until that is made final. */
enum salvage {
    SALVAGE_NONE,
    SALVAGE_COPIED_WAL,
    SALVAGE_MOVED_WAL,
};

/* The pages of the database, with those that are still in the log. */
struct pages {
    uint64_t used;
    uint64_t free;
};

struct sqlite_store {
    struct store store;
    int folder_fd; /* locked */
    char path[PATH_MAX];
    sqlite3 *db; /* NULL until a new store's first commit */
    sqlite3_stmt *statements[STATEMENTS];
    struct store_meta meta; /* as stored */
    bool is_writing;        /* since its first commit, and unless an I/O error has come since */

    bool found_wal; /* when it was opened */
    enum salvage salvage;
    off_t good_wal_bytes; /* of a log that a salvage has copied */
    struct stamp stamp;   /* as stored */
    bool needs_stamp;     /* the next commit may be the first of the log */
    bool needs_checkpoint;
    uint32_t wal_frames; /* since the last checkpoint */
    struct wal_length wal_length;

    struct reserve reserve;
    struct store_room room; /* as last measured */
    struct pages pages;     /* zeroed by each transaction, until they are counted again */
    uint64_t file_bytes;    /* zeroed by each checkpoint, until the file is measured again */
    bool has_dropped;       /* the table 'dropped' may have rows */
    bool is_shrinking;      /* it is giving its free pages back */

    struct sqlite_backup backup;
};

/* Sets the store's message, after the file's path. Returns false. */
#define sqlite_fail(sqlite, ...) store_fail(&(sqlite)->store, __VA_ARGS__)

/* Every function here that returns an int returns an SQLite code. */

/* ---- sqlite_store.c ---- */

/* Runs a query that gives one number. */
int sqlite_ask(sqlite3 *db, const char *sql, int64_t *number);
int sqlite_execute(sqlite3 *db, const char *sql);

/* Of a file in the store's folder; -1 with errno set if there is none. */
off_t sqlite_file_size(const struct sqlite_store *store, const char *name);

/* Opens the connection to a file that exists. */
int sqlite_connect(struct sqlite_store *store);

/* Before the first write: cuts a copied log to its good part. Returns false with errno set. */
bool sqlite_finish_salvage(struct sqlite_store *store);

/* ---- sqlite_schema.c ---- */

uint64_t meta_checksum(const struct store_meta *meta);
int sqlite_put_meta(sqlite3 *db, const struct store_meta *meta, struct stamp stamp);

/* The stamp that follows one whose `current` is `previous`. */
struct stamp stamp_after(uint64_t previous, bool is_open);

/* Brings the tables of format 1 to the current format, in the caller's transaction. */
int sqlite_migrate(sqlite3 *db);

/* Replaces the file at `path` by an empty store. Close `database` even if this fails. */
int new_database_start(struct new_database *database, const char *path,
                       const struct store_meta *meta, struct stamp stamp);

/* Completes the file, but does not sync it. Its descriptor stays open. */
int new_database_finish(struct new_database *database);
void new_database_close(struct new_database *database);

/* Makes the store's file, which appears whole or not at all. After a failure, errno has any cause.
 */
int sqlite_create(struct sqlite_store *store, const struct store_meta *meta);

/* ---- sqlite_load.c ---- */

bool sqlite_load(struct store *base, struct store_meta *meta, batch_visitor *visit, void *context);

/* ---- sqlite_commit.c ---- */

void sqlite_commit(struct store *base, struct commit *commit);

/* Runs a prepared statement that has no parameters and gives one number. */
int sqlite_count(struct sqlite_store *store, enum statement which, uint64_t *number);

/* Runs `work` in a transaction of its own. A failure's cause is in the store's message. */
enum commit_outcome sqlite_transact(struct sqlite_store *store, int (*work)(struct sqlite_store *));

/* Moves the log into the database. The next commit starts the log over. */
enum commit_outcome sqlite_checkpoint(struct sqlite_store *store);

/* Notes in the database that it needs no log any more. Returns whether the log may go. */
bool sqlite_stop_writing(struct sqlite_store *store);

/* ---- sqlite_room.c ---- */

/* Sets the size to which SQLite cuts the log when it starts it over. */
int sqlite_limit_wal(struct sqlite_store *store);

/* Deletes some rows of dropped batches, in the caller's transaction. */
int sqlite_purge_some(struct sqlite_store *store);

/* After a commit: purges the rest, and makes a checkpoint that cannot wait. False on an I/O error.
 */
bool sqlite_follow_commit(struct sqlite_store *store);

/* After a write has found no room. Returns COMMIT_DONE if trying it again may help. */
enum commit_outcome sqlite_make_room(struct sqlite_store *store);

void sqlite_measure_room(struct sqlite_store *store);
bool sqlite_tidy(struct store *base);

/* ---- sqlite_backup.c ---- */

static inline bool sqlite_backup_is_copying(const struct sqlite_store *store)
{
    return store->backup.copy.db != NULL;
}

void sqlite_backup_step(struct sqlite_store *store, struct commit *commit);
void sqlite_backup_copy_some(struct sqlite_store *store);

/* Gives up any backup, whose next step then fails with `fault`. Returns whether there was one. */
bool sqlite_backup_abandon(struct sqlite_store *store, const char *fault);

#endif
