/*
 * A backup is a new database with the logs as they were at one commit. Batches never change, and
 * none is deleted meanwhile, so they are copied a few at a time between later commits. The copy is
 * then read out in chunks, because the daemon may not be able to write where it is wanted.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/store/sqlite/sqlite_state.h"

enum {
    STEP_BYTES = 4 << 20,
    STEP_ROWS = 4096,
    CHUNK_BYTES = 512 << 10,
};

bool sqlite_backup_abandon(struct sqlite_store *store, const char *fault)
{
    bool had_one = store->backup.copy.fd >= 0;

    new_database_close(&store->backup.copy);
    store->backup.fault = fault;
    return had_one;
}

/* Inserts the row that `select` has just given. */
static int copy_row(sqlite3_stmt *select, sqlite3_stmt *insert)
{
    for (int i = 0; i < sqlite3_column_count(select); i++) {
        int code = sqlite3_bind_value(insert, i + 1, sqlite3_column_value(select, i));

        if (code != SQLITE_OK)
            return code;
    }
    sqlite3_step(insert);
    return sqlite3_reset(insert);
}

/*
 * Inserts into the copy what a query of the store gives. With `next_row` the rows are batches: then
 * it stops after one step's worth, and counts `*next_row` on for each.
 */
static int copy_rows(struct sqlite_store *store, const char *select_sql, const char *insert_sql,
                     int64_t *next_row)
{
    sqlite3_stmt *select = NULL;
    sqlite3_stmt *insert = NULL;
    int code = sqlite3_prepare_v2(store->db, select_sql, -1, &select, NULL);

    if (code == SQLITE_OK)
        code = sqlite3_prepare_v2(store->backup.copy.db, insert_sql, -1, &insert, NULL);
    for (int64_t bytes = 0;
         code == SQLITE_OK && bytes < STEP_BYTES && sqlite3_step(select) == SQLITE_ROW;) {
        if ((code = copy_row(select, insert)) == SQLITE_OK && next_row) {
            bytes += sqlite3_column_bytes(select, 2);
            ++*next_row;
        }
    }

    int read_code = sqlite3_finalize(select);

    sqlite3_finalize(insert);
    return code ? code : read_code;
}

/*
 * The copy has no store id, so each restore of it gets a new one, which tells clients that the
 * store has gone back in time. The file is unlinked at once, so that a crash leaves nothing behind.
 */
static int start_copying(struct sqlite_store *store)
{
    struct store_meta meta = store->meta;
    char path[PATH_MAX];

    meta.store_id = 0;
    snprintf(path, sizeof path, "%.*s" BACKUP_SUFFIX, PATH_MAX - 16, store->path);

    int code = new_database_start(&store->backup.copy, path, &meta, stamp_after(0, false));

    unlink(path);
    if (code != SQLITE_OK)
        return code;

    store->backup.next_row = 0;
    return copy_rows(store, "SELECT * FROM spaces", "INSERT INTO spaces VALUES (?, ?, ?, ?)", NULL);
}

/* Copies some batches of the first space that has any left, or else finishes the copy. */
static int copy_next_batches(struct sqlite_store *store)
{
    struct sqlite_backup *backup = &store->backup;
    int64_t ids[2]; /* of the first and the last row that remain of that space; or 0 */
    char sql[256];

    snprintf(sql, sizeof sql,
             "SELECT max(next, id << " SQL_NUMBER_BITS " | first), id << " SQL_NUMBER_BITS
             " | last AS stop"
             " FROM spaces, (SELECT %" PRId64 " AS next)"
             " WHERE id >= next >> " SQL_NUMBER_BITS " AND stop >= next ORDER BY id LIMIT 1",
             backup->next_row);

    int code = sqlite_ask(backup->copy.db, sql, ids);

    if (code != SQLITE_OK || ids[1] == 0)
        return code ? code : new_database_finish(&backup->copy);
    snprintf(sql, sizeof sql,
             "SELECT * FROM batches WHERE id BETWEEN %" PRId64 " AND %" PRId64 " LIMIT %d", ids[0],
             ids[1], STEP_ROWS);
    backup->next_row = ids[0];
    code = copy_rows(store, sql, "INSERT INTO batches VALUES (?, ?, ?)", &backup->next_row);
    return code == SQLITE_OK && backup->next_row == ids[0] ? SQLITE_CORRUPT : code;
}

void sqlite_backup_copy_some(struct sqlite_store *store)
{
    int code = sqlite_backup_is_copying(store) ? copy_next_batches(store) : SQLITE_OK;

    if (code != SQLITE_OK)
        sqlite_backup_abandon(store, sqlite3_errstr(code));
}

/* Returns NULL, or why it failed. */
static const char *read_chunk(int fd, struct backup_step *step)
{
    uint8_t *room = buffer_reserve(&step->data, CHUNK_BYTES);
    struct stat status;

    if (!room || fstat(fd, &status) < 0)
        return strerror(errno);

    ssize_t size = pread(fd, room, CHUNK_BYTES, (off_t)step->offset);

    if (size < 0)
        return strerror(errno);
    buffer_commit(&step->data, (size_t)size);
    step->last = step->offset + (uint64_t)size >= (uint64_t)status.st_size;
    return NULL;
}

void sqlite_backup_step(struct sqlite_store *store, struct commit *commit)
{
    struct backup_step *step = &commit->backup;
    struct sqlite_backup *backup = &store->backup;

    if (step->discard || step->restart)
        sqlite_backup_abandon(store, NULL);
    if (!step->wanted)
        return;

    int code = step->restart ? start_copying(store) : SQLITE_OK;

    if (code != SQLITE_OK)
        sqlite_backup_abandon(store, sqlite3_errstr(code));
    /* Tidying does the copying, so that it ends even if the client stops asking. */
    if (!backup->fault && !sqlite_backup_is_copying(store))
        backup->fault = read_chunk(backup->copy.fd, step);
    step->failed = backup->fault != NULL;
    if (step->failed)
        snprintf(commit->message, MESSAGE_SIZE, "the store cannot be copied: %s", backup->fault);
    if (step->failed || step->last)
        sqlite_backup_abandon(store, NULL);
}
