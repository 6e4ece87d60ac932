/*
 * A backup is a new database with the logs as they were at one commit. Batches never change, and
 * none is deleted meanwhile, so they are copied a few at a time between later commits. The copy is
 * then read out in chunks, because the daemon may not be able to write where it is wanted.
 */
#include <errno.h>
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

/* Rows on their way from the store to the copy. */
struct transfer {
    sqlite3_stmt *select;
    sqlite3_stmt *insert;
    int code; /* of the first failure */
};

static struct transfer start_transfer(struct sqlite_store *store, const char *select,
                                      const char *insert)
{
    struct transfer transfer = {0};

    transfer.code = sqlite3_prepare_v2(store->db, select, -1, &transfer.select, NULL);
    if (transfer.code == SQLITE_OK)
        transfer.code =
            sqlite3_prepare_v2(store->backup.copy.db, insert, -1, &transfer.insert, NULL);
    return transfer;
}

/* Returns false after the last row, or a failure. */
static bool transfer_row(struct transfer *transfer)
{
    if (transfer->code || sqlite3_step(transfer->select) != SQLITE_ROW)
        return false;
    for (int i = 0; i < sqlite3_column_count(transfer->select) && !transfer->code; i++)
        transfer->code =
            sqlite3_bind_value(transfer->insert, i + 1, sqlite3_column_value(transfer->select, i));
    if (transfer->code == SQLITE_OK) {
        sqlite3_step(transfer->insert);
        transfer->code = sqlite3_reset(transfer->insert);
    }
    return transfer->code == SQLITE_OK;
}

static int end_transfer(struct transfer *transfer)
{
    int code = sqlite3_finalize(transfer->select);

    sqlite3_finalize(transfer->insert);
    return transfer->code ? transfer->code : code;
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

    struct transfer spaces =
        start_transfer(store, "SELECT * FROM spaces", "INSERT INTO spaces VALUES (?, ?, ?, ?)");

    while (transfer_row(&spaces))
        continue;
    store->backup.next_row = 0;
    return end_transfer(&spaces);
}

/* Finds the row ids that remain to be copied of the next space. `*last` is 0 if all are copied. */
static int find_rows_to_copy(const struct sqlite_backup *backup, int64_t *first, int64_t *last)
{
    sqlite3_stmt *row;
    int code = sqlite3_prepare_v2(backup->copy.db,
                                  "SELECT max(?1, id << " SQL_NUMBER_BITS
                                  " | first), id << " SQL_NUMBER_BITS " | last AS stop"
                                  " FROM spaces WHERE id >= ?1 >> " SQL_NUMBER_BITS
                                  " AND stop >= ?1 ORDER BY id LIMIT 1",
                                  -1, &row, NULL);

    *first = *last = 0;
    if (code != SQLITE_OK)
        return code;
    sqlite3_bind_int64(row, 1, backup->next_row);
    if (sqlite3_step(row) == SQLITE_ROW) {
        *first = sqlite3_column_int64(row, 0);
        *last = sqlite3_column_int64(row, 1);
    }
    return sqlite3_finalize(row);
}

static int copy_batches(struct sqlite_store *store, int64_t first, int64_t last)
{
    struct transfer batches =
        start_transfer(store, "SELECT * FROM batches WHERE id BETWEEN ? AND ?",
                       "INSERT INTO batches VALUES (?, ?, ?)");
    int64_t next = first;

    if (batches.code == SQLITE_OK) {
        sqlite3_bind_int64(batches.select, 1, first);
        sqlite3_bind_int64(batches.select, 2, last);
    }
    for (int64_t bytes = 0;
         bytes < STEP_BYTES && next - first < STEP_ROWS && transfer_row(&batches); next++)
        bytes += sqlite3_column_bytes(batches.select, 2);
    store->backup.next_row = next;

    int code = end_transfer(&batches);

    return code == SQLITE_OK && next == first ? SQLITE_CORRUPT : code;
}

void sqlite_backup_copy_some(struct sqlite_store *store)
{
    int64_t first;
    int64_t last;

    if (!sqlite_backup_is_copying(store))
        return;

    int code = find_rows_to_copy(&store->backup, &first, &last);

    if (code == SQLITE_OK)
        code = last ? copy_batches(store, first, last) : new_database_finish(&store->backup.copy);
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
