/*
 * The state of the embedded store, and the functions that its files call in each other. Nothing
 * outside this folder includes it. Here "the log" is SQLite's write-ahead log, not a space's
 * batches.
 */
#ifndef DAEMON_STORE_SQLITE_SQLITE_STATE_H
#define DAEMON_STORE_SQLITE_SQLITE_STATE_H

#include <limits.h>
#include <sqlite3.h>
#include <sys/types.h>

#include "daemon/store/backend.h"
#include "daemon/store/sqlite/sqlite_wal.h"

/* ---- reserve.c: the disk under the store ----------------------------------------------------- */

struct reserve {
    int folder_fd;            /* borrowed from the store */
    uint64_t size;            /* 32 MiB, or an eighth of a smaller disk */
    bool is_held;             /* the file exists */
    uint64_t file_size_limit; /* RLIMIT_FSIZE, as last read */
    uint64_t quota_guess;     /* the size at which the store's file would use up a quota; or 0 */
};

/* Works out the reserve's size, and whether it is held. It changes nothing on the disk. */
void reserve_init(struct reserve *reserve, int folder_fd);

/* Deletes the reserve's file. Returns whether there was one. */
bool reserve_give_up(struct reserve *reserve);

/*
 * Returns how large the store's file, which has `size` bytes now, could grow with the reserve given
 * up. If the reserve is not held and twice its size is free, this first takes it.
 */
uint64_t reserve_largest_file(struct reserve *reserve, uint64_t size);

/* ---- The store ------------------------------------------------------------------------------- */

#define BACKUP_SUFFIX "-backup"
#define APPLICATION_ID 0x746d7264 /* "tmrd" */

/* A batch's row id has its number in this many low bits, and its space's id above them. */
#define NUMBER_BITS 42

#define STRING(value) #value
#define STRING_OF(value) STRING(value)
#define SQL_NUMBER_BITS STRING_OF(NUMBER_BITS)

/* The statements that are prepared once. sqlite_commit.c has their SQL. */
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
    struct new_database copy; /* its `fd` is -1 if no backup is under way */
    int64_t next_row;         /* the next row of the table 'batches' to copy */
    const char *fault;        /* why it has been given up, or NULL */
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
    bool is_writing;        /* true from the first commit until an I/O error */

    bool found_wal; /* there was a log when the store was opened */
    enum salvage salvage;
    off_t good_wal_bytes;  /* of a log that a salvage has copied */
    struct stamp stamp;    /* as stored */
    bool needs_stamp;      /* the next commit may start the log over, so it needs a new stamp */
    bool needs_checkpoint; /* right after the next commit, however short the log is */
    uint32_t wal_frames;   /* in the log since the last checkpoint */
    struct wal_length wal_length;

    struct reserve reserve;
    struct store_room room; /* as last measured */
    struct pages pages;     /* zeroed by each transaction, until they are counted again */
    uint64_t file_bytes;    /* zeroed by each checkpoint, until the file is measured again */
    bool has_dropped;       /* the table 'dropped' may have rows */
    bool is_shrinking;      /* it is giving its free pages back */

    struct sqlite_backup backup;
};

/* store_fail for a struct sqlite_store. */
#define sqlite_fail(sqlite, ...) store_fail(&(sqlite)->store, __VA_ARGS__)

/* Every function here that returns an int returns an SQLite code. */

/* ---- sqlite_store.c ---- */

/* Runs a query, and writes a number for each column of its first row; 0 if there is no row. */
int sqlite_ask(sqlite3 *db, const char *sql, int64_t *numbers);
/* Runs statements, and ignores any rows. */
int sqlite_execute(sqlite3 *db, const char *sql);

/* The size of a file in the store's folder, or -1 with errno set. */
off_t sqlite_file_size(const struct sqlite_store *store, const char *name);

/* Opens `store->db` on the database file, which must exist. */
int sqlite_connect(struct sqlite_store *store);

/*
 * If a salvage has copied the log, cuts the original down to its good part. Call it before the
 * first write. Returns false with errno set.
 */
bool sqlite_finish_salvage(struct sqlite_store *store);

/* ---- sqlite_schema.c ---- */

/* The checksum that is stored in the only row of the table 'meta'. */
uint64_t meta_checksum(const struct store_meta *meta);
/* Replaces that row, in the caller's transaction. */
int sqlite_put_meta(sqlite3 *db, const struct store_meta *meta, struct stamp stamp);

/* Makes a new stamp. `previous` is the `current` of the stamp that it replaces. */
struct stamp stamp_after(uint64_t previous, bool is_open);

/* Brings the tables of format 1 to the current format, in the caller's transaction. */
int sqlite_migrate(sqlite3 *db);

/* Replaces the file at `path` by an empty store. Close `database` even if this fails. */
int new_database_start(struct new_database *database, const char *path,
                       const struct store_meta *meta, struct stamp stamp);

/* Completes the file, but does not sync it. Its descriptor stays open. */
int new_database_finish(struct new_database *database);
/* Closes what is open, and abandons a file that was not finished. */
void new_database_close(struct new_database *database);

/*
 * Makes the store's file, which appears whole or not at all. After a failure, errno holds the
 * system's cause, if there is one.
 */
int sqlite_create(struct sqlite_store *store, const struct store_meta *meta);

/* ---- sqlite_load.c ---- */

/* The store's `load`: see backend.h. */
bool sqlite_load(struct store *base, struct store_meta *meta, batch_visitor *visit, void *context);

/* ---- sqlite_commit.c ---- */

/* The store's `commit`. */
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

/*
 * Finishes a commit: deletes the remaining rows of dropped batches, and makes a checkpoint if one
 * cannot wait. Returns false on an I/O error.
 */
bool sqlite_follow_commit(struct sqlite_store *store);

/*
 * Frees some disk space after a write has found none. Returns COMMIT_DONE if it has, so that the
 * write is worth trying again.
 */
enum commit_outcome sqlite_make_room(struct sqlite_store *store);

/* Updates `store->room`, unless there is no memory to count the pages. */
void sqlite_measure_room(struct sqlite_store *store);
/* The store's `tidy`: checkpoints, giving free pages back, and copying for a backup. */
bool sqlite_tidy(struct store *base);

/* ---- sqlite_backup.c ---- */

static inline bool sqlite_backup_is_copying(const struct sqlite_store *store)
{
    return store->backup.copy.db != NULL;
}

/* Does what `commit->backup` asks for, and fills in its outcome. */
void sqlite_backup_step(struct sqlite_store *store, struct commit *commit);
/* Copies a few more megabytes, if a copy is being made. */
void sqlite_backup_copy_some(struct sqlite_store *store);

/* Gives up any backup, whose next step then fails with `fault`. Returns whether there was one. */
bool sqlite_backup_abandon(struct sqlite_store *store, const char *fault);

#endif
