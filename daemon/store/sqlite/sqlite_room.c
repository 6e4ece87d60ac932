/*
 * Disk space: measuring what is left, deleting dropped batches, and giving free pages back.
 * Deleting a row or moving a page writes to the log first, so both go in pieces, with checkpoints
 * between.
 */
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "daemon/store/sqlite/sqlite_state.h"

enum {
    /* Free pages are used again, so a busy store only gives them back when there are many. */
    BUSY_SPARE_PAGES = 256,
    IDLE_SPARE_PAGES = 64,
    ROW_OVERHEAD_BYTES = 32,
};

/* The log's length at which it is checkpointed: 4 MB, or less on a small disk. */
static uint64_t checkpoint_frames(const struct sqlite_store *store)
{
    uint64_t frames = store->reserve.size / 8 / PAGE_BYTES;

    return frames < 8 ? 8 : frames > 250 ? 250 : frames;
}

static enum commit_outcome checkpoint_if_due(struct sqlite_store *store)
{
    return store->needs_checkpoint || store->wal_frames >= checkpoint_frames(store)
               ? sqlite_checkpoint(store)
               : COMMIT_DONE;
}

static int run_pragma(struct sqlite_store *store, const char *name, uint64_t value)
{
    char sql[64];

    snprintf(sql, sizeof sql, "PRAGMA %s(%" PRIu64 ")", name, value);
    return sqlite_execute(store->db, sql);
}

int sqlite_limit_wal(struct sqlite_store *store)
{
    return run_pragma(store, "journal_size_limit", 2 * checkpoint_frames(store) * PAGE_BYTES);
}

/* ---- Dropped batches ------------------------------------------------------------------------ */

/* Finds how far dropped rows can be deleted with about half a log of writes. */
static int find_last_to_purge(struct sqlite_store *store, int64_t *last)
{
    int64_t budget = (int64_t)checkpoint_frames(store) * PAGE_BYTES / 2;
    sqlite3_stmt *rows;
    int code = sqlite3_prepare_v2(store->db,
                                  "SELECT b.id, length(b.body) FROM dropped d CROSS JOIN batches b"
                                  " WHERE b.id BETWEEN d.first AND d.last ORDER BY d.first, b.id",
                                  -1, &rows, NULL);

    if (code != SQLITE_OK)
        return code;
    while (budget > 0 && sqlite3_step(rows) == SQLITE_ROW) {
        int64_t size = sqlite3_column_int64(rows, 1) + ROW_OVERHEAD_BYTES;

        budget -= size < PAGE_BYTES ? size : PAGE_BYTES; /* overflow pages are freed unwritten */
    }
    *last = budget > 0 ? INT64_MAX : sqlite3_column_int64(rows, 0);
    return sqlite3_finalize(rows);
}

static bool may_purge(const struct sqlite_store *store)
{
    return store->has_dropped && !sqlite_backup_is_copying(store);
}

int sqlite_purge_some(struct sqlite_store *store)
{
    char sql[512];
    int64_t last = 0;

    if (!may_purge(store))
        return SQLITE_OK;

    int code = find_last_to_purge(store, &last);

    snprintf(sql, sizeof sql,
             "DELETE FROM batches WHERE id IN (SELECT b.id FROM dropped d CROSS JOIN batches b"
             " WHERE b.id BETWEEN d.first AND min(d.last, %" PRId64 "));"
             "DELETE FROM dropped WHERE NOT EXISTS (SELECT 1 FROM batches WHERE id BETWEEN first "
             "AND last)",
             last);
    return code ? code : sqlite_execute(store->db, sql);
}

/* Whether dropped rows can be deleted now. Without the memory to find out, they wait for later. */
static bool has_rows_to_purge(struct sqlite_store *store)
{
    int64_t ranges;

    if (!may_purge(store) || sqlite_ask(store->db, "SELECT count(*) FROM dropped", &ranges))
        return false;
    store->has_dropped = ranges > 0;
    return store->has_dropped;
}

/* The commit's report of the room must count what it has freed, so this is not left to tidying. */
bool sqlite_follow_commit(struct sqlite_store *store)
{
    enum commit_outcome outcome = store->needs_checkpoint ? sqlite_checkpoint(store) : COMMIT_DONE;

    do {
        while (outcome == COMMIT_DONE && has_rows_to_purge(store)) {
            if ((outcome = checkpoint_if_due(store)) == COMMIT_DONE)
                outcome = sqlite_transact(store, sqlite_purge_some);
        }
    } while (outcome == COMMIT_NO_ROOM && (outcome = sqlite_make_room(store)) == COMMIT_DONE);
    return outcome != COMMIT_FAILED;
}

/* ---- Free pages ----------------------------------------------------------------------------- */

/* Brings `store->pages` up to date. It fails only for lack of memory: page 1 is always cached. */
static bool count_pages(struct sqlite_store *store)
{
    uint64_t all = 0;
    uint64_t free = 0;

    if (store->pages.used > 0)
        return true;
    if (sqlite_count(store, COUNT_PAGES, &all) || sqlite_count(store, COUNT_FREE_PAGES, &free))
        return false;
    store->pages = (struct pages){all - free, free};
    return true;
}

static int vacuum_some(struct sqlite_store *store)
{
    return run_pragma(store, "incremental_vacuum", checkpoint_frames(store) / 4);
}

static int lower_wal_limit(struct sqlite_store *store)
{
    return run_pragma(store, "journal_size_limit", 0);
}

/*
 * A checkpoint truncates the database file. The log is truncated by the transaction after it, which
 * writes only a stamp.
 */
static enum commit_outcome finish_shrinking(struct sqlite_store *store)
{
    enum commit_outcome outcome = sqlite_checkpoint(store);

    store->is_shrinking = false;
    if (outcome == COMMIT_DONE)
        outcome = sqlite_transact(store, lower_wal_limit);
    sqlite_limit_wal(store);
    return outcome;
}

enum commit_outcome sqlite_make_room(struct sqlite_store *store)
{
    if (sqlite_backup_abandon(store, "the disk is full") || reserve_give_up(&store->reserve))
        return COMMIT_DONE;
    if (!store->is_writing)
        return COMMIT_NO_ROOM;
    if (store->wal_frames > 0)
        return sqlite_checkpoint(store);
    if (!count_pages(store) || store->pages.free == 0)
        return COMMIT_NO_ROOM;

    enum commit_outcome outcome = sqlite_transact(store, vacuum_some);

    return outcome == COMMIT_DONE ? sqlite_checkpoint(store) : outcome;
}

/* ---- Measuring and tidying ------------------------------------------------------------------ */

/* A backup's copy counts as free, since it is given up when its room is needed. */
void sqlite_measure_room(struct sqlite_store *store)
{
    struct stat copy = {0};

    if (!count_pages(store))
        return;
    if (store->backup.copy.fd >= 0)
        fstat(store->backup.copy.fd, &copy);
    if (store->file_bytes == 0)
        store->file_bytes = (uint64_t)sqlite_file_size(store, STORE_FILE);

    uint64_t most =
        reserve_largest_file(&store->reserve, store->file_bytes) + (uint64_t)copy.st_size;
    uint64_t used = store->pages.used * PAGE_BYTES; /* with what is still in the log */

    store->room = (struct store_room){most > used ? most - used : 0, store->reserve.size};
}

static bool should_shrink(const struct sqlite_store *store, struct pages pages, bool is_idle)
{
    /* Free pages count as room, but a backup's copy cannot use them. */
    bool cramps_copy =
        sqlite_backup_is_copying(store) &&
        store->room.free < store->reserve.size + (pages.free + 2 * pages.used) * PAGE_BYTES;

    if (!store->reserve.is_held || cramps_copy)
        return pages.free > 0;
    return pages.free > (is_idle ? IDLE_SPARE_PAGES : BUSY_SPARE_PAGES + 2 * pages.used);
}

bool sqlite_tidy(struct store *base)
{
    struct sqlite_store *store = (struct sqlite_store *)base;
    enum commit_outcome outcome = checkpoint_if_due(store);
    struct pages pages = {0};

    if (outcome == COMMIT_DONE && count_pages(store)) {
        pages = store->pages;
        store->is_shrinking |= should_shrink(store, pages, base->next_tidy == TIDY_WHEN_IDLE);
        if (store->is_shrinking)
            outcome =
                pages.free > 0 ? sqlite_transact(store, vacuum_some) : finish_shrinking(store);
    }
    if (!store->is_shrinking)
        sqlite_backup_copy_some(store);
    if (outcome == COMMIT_NO_ROOM)
        outcome = sqlite_make_room(store);

    if (outcome != COMMIT_DONE)
        base->next_tidy = TIDY_NEVER;
    else if (store->is_shrinking || sqlite_backup_is_copying(store))
        base->next_tidy = TIDY_NOW;
    else
        base->next_tidy = should_shrink(store, pages, true) ? TIDY_WHEN_IDLE : TIDY_NEVER;
    return outcome != COMMIT_FAILED;
}
