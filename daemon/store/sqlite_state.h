/* What the parts of the SQLite store share. */
#ifndef DAEMON_STORE_SQLITE_STATE_H
#define DAEMON_STORE_SQLITE_STATE_H

#include <limits.h>
#include <sqlite3.h>

#include "daemon/store/sqlite_store.h"

#define APPLICATION_ID 0x746d7264 /* "tmrd" */

/* A batch's row id is its space's id above this many bits, and its number below. */
enum {
    NUMBER_BITS = 42
};

enum statement {
    BEGIN,
    COMMIT,
    FIND_SPACE,
    FREE_SPACE_ID,
    PUT_SPACE,
    DELETE_SPACE,
    PUT_BATCH,
    DELETE_BATCHES,
    PUT_META,
    STATEMENTS,
};

struct sqlite_store {
    struct store store;
    int folder_fd; /* locked */
    char path[PATH_MAX];
    sqlite3 *db;
    sqlite3_stmt *statements[STATEMENTS];
    bool is_new; /* it has no tables yet */
    bool has_written;
    bool has_reserve;
    bool dropped; /* batches, since it last gave free pages back */
    int wal_pages;
    struct store_meta meta; /* as stored */

    sqlite3 *copy_db; /* these two while a backup is being made */
    sqlite3_backup *copy;
    int copy_fd; /* once it has been; else -1 */
};

uint64_t meta_checksum(const struct store_meta *meta);

/* Sets the store's message, after the file's path. Returns false. */
#define sqlite_fail(sqlite, ...) store_fail(&(sqlite)->store, (sqlite)->path, __VA_ARGS__)

/* Runs a query that gives one number. Returns an SQLite code. */
int sqlite_ask(sqlite3 *db, const char *sql, int64_t *number);

bool sqlite_load(struct store *base, struct store_meta *meta, batch_visitor *visit, void *context);
void sqlite_commit(struct store *base, struct commit *commit);
bool sqlite_tidy(struct store *base);

void sqlite_backup_step(struct sqlite_store *store, struct commit *commit);
void sqlite_backup_discard(struct sqlite_store *store);

#endif
