/*
 * Commits to the embedded store, and the transactions and checkpoints beneath them.
 *
 * A commit normally goes like this:
 *
 * 1. One transaction inserts a row for each batch and updates its space's row. Batches that a
 *    compaction has made needless are noted in the table 'dropped', and a few of them deleted.
 * 2. SQLite appends the transaction to its write-ahead log, and syncs that. The commit is now
 *    durable, and we note the log's length (sqlite_wal.h).
 * 3. The remaining dropped batches are deleted, any backup takes a step, and the room is measured.
 * 4. After the answers have gone out, sqlite_tidy moves the log into the database if it is long.
 *
 * The first commit also creates the file or migrates it, and checkpoints what a crash left.
 *
 * A commit can fail in three ways:
 *
 * - The disk is full. We roll back, free what we can (sqlite_make_room) and try again. When nothing
 *   more can be freed, the outcome is COMMIT_NO_ROOM, and the service repeats the commit later.
 * - SQLite finds no memory. We roll back, and the service repeats the commit later.
 * - Anything else, above all a failed sync. Nobody can tell then what is on the disk, so the
 *   outcome is COMMIT_FAILED, nothing more is written, and the daemon exits.
 */
#include <errno.h>
#include <unistd.h>

#include "daemon/store/sqlite/sqlite_state.h"

/* SQLite's own checkpoints would swallow a failed sync, so we make them. */
static const char settings[] = "PRAGMA journal_mode = WAL;"
                               "PRAGMA synchronous = FULL;"
                               "PRAGMA wal_autocheckpoint = 0;"
                               "PRAGMA cache_size = 32;"
                               "PRAGMA secure_delete = OFF;"
                               "PRAGMA temp_store = MEMORY;";

/* A commit that found no room or memory may be repeated, so every write replaces. */
static const char *const statement_texts[STATEMENTS] = {
    [BEGIN] = "BEGIN",
    [COMMIT] = "COMMIT",
    [FIND_SPACE] = "SELECT id FROM spaces WHERE name = ?",
    [FREE_SPACE_ID] = "WITH taken (id) AS (SELECT 0 UNION SELECT id FROM spaces"
                      " UNION SELECT first >> " SQL_NUMBER_BITS " FROM dropped)"
                      " SELECT min(id) + 1 FROM taken WHERE id + 1 NOT IN taken",
    [PUT_SPACE] = "INSERT INTO spaces VALUES (?1, ?4, ?2, ?3)"
                  " ON CONFLICT (id) DO UPDATE SET first = ?2, last = ?3",
    [DELETE_SPACE] = "DELETE FROM spaces WHERE id = ?",
    [PUT_BATCH] = "REPLACE INTO batches VALUES (?, ?, ?)",
    [DROP_BATCHES] = "REPLACE INTO dropped SELECT ?1, ?2"
                     " WHERE EXISTS (SELECT 1 FROM batches WHERE id BETWEEN ?1 AND ?2)",
    [COUNT_PAGES] = "PRAGMA page_count",
    [COUNT_FREE_PAGES] = "PRAGMA freelist_count",
};

/* ---- Statements ----------------------------------------------------------------------------- */

/*
 * Binds `numbers` to a statement's first parameters, and runs it. If it gives a row and `found` is
 * not NULL, the row's first column goes there.
 */
static int run(struct sqlite_store *store, enum statement which, const uint64_t *numbers, int count,
               uint64_t *found)
{
    sqlite3_stmt *statement = store->statements[which];

    for (int i = 0; i < count; i++)
        sqlite3_bind_int64(statement, i + 1, (int64_t)numbers[i]);
    if (sqlite3_step(statement) == SQLITE_ROW && found)
        *found = (uint64_t)sqlite3_column_int64(statement, 0);
    return sqlite3_reset(statement);
}

#define RUN(store, which, ...)                                                                     \
    run(store, which, (const uint64_t[]){__VA_ARGS__},                                             \
        sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t), NULL)

int sqlite_count(struct sqlite_store *store, enum statement which, uint64_t *number)
{
    return run(store, which, NULL, 0, number);
}

/* ---- Transactions --------------------------------------------------------------------------- */

/* Ends any transaction. If there is no memory even for that, it is left to the next commit. */
static int roll_back(struct sqlite_store *store)
{
    return !store->db || sqlite3_get_autocommit(store->db) ? SQLITE_OK
                                                           : sqlite_execute(store->db, "ROLLBACK");
}

static bool is_lack_of_memory(int code)
{
    return code == SQLITE_NOMEM || code == SQLITE_IOERR_NOMEM;
}

/* Turns an SQLite code into an outcome. For a failure it sets the message, and rolls back. */
static enum commit_outcome outcome_of(struct sqlite_store *store, int code)
{
    int error = store->db ? sqlite3_system_errno(store->db) : errno;
    /*
     * A failed sync never counts as lack of room, whatever its cause: the kernel may have dropped
     * the data, so a second sync that succeeded would prove nothing.
     */
    bool no_room = (code & 0xff) == SQLITE_FULL ||
                   ((code == SQLITE_IOERR_WRITE || (code & 0xff) == SQLITE_CANTOPEN) &&
                    (error == ENOSPC || error == EDQUOT || error == EFBIG));

    if (code == SQLITE_OK)
        return COMMIT_DONE;
    sqlite_fail(store, "cannot be written: %s%s%s", sqlite3_errstr(code),
                no_room || !error ? "" : ": ", no_room || !error ? "" : strerror(error));

    int undone = roll_back(store);

    if ((undone == SQLITE_OK || is_lack_of_memory(undone)) && (no_room || is_lack_of_memory(code)))
        return no_room ? COMMIT_NO_ROOM : COMMIT_NO_MEMORY;
    store->is_writing = false; /* so closing does not write either */
    return COMMIT_FAILED;
}

/*
 * SQLite calls this hook when a commit is on disk. The length that we note leaves that commit out.
 * Damage to the last commit looks just like a write that a power cut tore, so it must not be
 * refused.
 */
static int note_wal_frames(void *context, sqlite3 *db, const char *name, int frames)
{
    struct sqlite_store *store = context;

    (void)db;
    (void)name;
    wal_length_note(&store->wal_length, store->folder_fd,
                    store->wal_frames < (uint32_t)frames ? store->wal_frames : 0);
    store->wal_frames = (uint32_t)frames;
    return SQLITE_OK;
}

static int begin(struct sqlite_store *store)
{
    int code = roll_back(store);

    return code ? code : run(store, BEGIN, NULL, 0, NULL);
}

static bool changes_meta(const struct sqlite_store *store, const struct store_meta *meta)
{
    return memcmp(&store->meta, meta, sizeof *meta) != 0;
}

/* Commits the transaction, with `meta` and, where one is needed, a new stamp. */
static int end(struct sqlite_store *store, const struct store_meta *meta, bool is_open)
{
    bool restamps = store->needs_stamp || is_open != store->stamp.is_open;
    struct stamp stamp = restamps ? stamp_after(store->stamp.current, is_open) : store->stamp;
    int code = SQLITE_OK;

    if (restamps || changes_meta(store, meta))
        code = sqlite_put_meta(store->db, meta, stamp);
    if (code || (code = run(store, COMMIT, NULL, 0, NULL)))
        return code;
    store->pages = (struct pages){0};
    store->meta = *meta;
    store->stamp = stamp;
    store->needs_stamp = false;
    return SQLITE_OK;
}

enum commit_outcome sqlite_transact(struct sqlite_store *store, int (*work)(struct sqlite_store *))
{
    int code = begin(store);

    if (code || (code = work(store)) || (code = end(store, &store->meta, true)))
        return outcome_of(store, code);
    return COMMIT_DONE;
}

enum commit_outcome sqlite_checkpoint(struct sqlite_store *store)
{
    int code = roll_back(store);

    store->needs_stamp = true;
    store->file_bytes = 0;
    if (code ||
        (code = sqlite3_wal_checkpoint_v2(store->db, NULL, SQLITE_CHECKPOINT_RESTART, NULL, NULL)))
        return outcome_of(store, code);
    store->wal_frames = 0;
    store->needs_checkpoint = false;
    return COMMIT_DONE;
}

/* ---- Starting and stopping ------------------------------------------------------------------ */

/*
 * Gets ready for the first commit. What a crash has left in the log may never have been synced, so
 * it is checkpointed before anything is added. If there is no room for that, we append to the log.
 */
static enum commit_outcome prepare_to_write(struct sqlite_store *store,
                                            const struct store_meta *meta)
{
    if (!sqlite_finish_salvage(store)) {
        sqlite_fail(store, "its log cannot be cut to the good part: %s", strerror(errno));
        return COMMIT_FAILED;
    }

    int code = store->db ? roll_back(store) : sqlite_create(store, meta);

    if (code || (!store->db && (code = sqlite_connect(store))) ||
        (code = sqlite_execute(store->db, settings)))
        return outcome_of(store, code);
    unlinkat(store->folder_fd, STORE_FILE BACKUP_SUFFIX, 0); /* a crash may have left it */
    sqlite3_wal_hook(store->db, note_wal_frames, store);

    enum commit_outcome outcome = sqlite_checkpoint(store);

    /*
     * The first commit's stamp says that the store is open. It must reach the database file at
     * once, so that a missing log can be noticed.
     */
    store->needs_checkpoint = true;
    return outcome == COMMIT_DONE || outcome == COMMIT_NO_ROOM
               ? outcome_of(store, sqlite_limit_wal(store))
               : outcome;
}

/* An older format is migrated in the first commit, so a crash leaves either format whole. */
static int begin_first(struct sqlite_store *store)
{
    int code = sqlite_execute(store->db, "BEGIN");

    if (code == SQLITE_OK && store->store.format < STORE_FORMAT)
        code = sqlite_migrate(store->db);
    for (int i = 0; i < STATEMENTS && code == SQLITE_OK; i++) {
        if (!store->statements[i])
            code =
                sqlite3_prepare_v2(store->db, statement_texts[i], -1, &store->statements[i], NULL);
    }
    return code;
}

/*
 * The stamp that says "closed" goes into a log of its own, between two checkpoints, so that it
 * cannot reach the database file before the other pages do.
 */
bool sqlite_stop_writing(struct sqlite_store *store)
{
    return store->is_writing && sqlite_checkpoint(store) == COMMIT_DONE &&
           begin(store) == SQLITE_OK && end(store, &store->meta, false) == SQLITE_OK &&
           sqlite_checkpoint(store) == COMMIT_DONE;
}

/* ---- Commits -------------------------------------------------------------------------------- */

static int write_batch(struct sqlite_store *store, const struct batch *batch)
{
    struct bytes body = batch_body(batch);
    uint64_t id = 0;
    int code;

    sqlite3_bind_text(store->statements[FIND_SPACE], 1, batch->space, -1, SQLITE_STATIC);
    if ((code = run(store, FIND_SPACE, NULL, 0, &id)) ||
        (id == 0 && (code = run(store, FREE_SPACE_ID, NULL, 0, &id))) ||
        (code = RUN(store, DROP_BATCHES, id << NUMBER_BITS,
                    (id << NUMBER_BITS) + batch->keep_from - 1)))
        return code;
    store->has_dropped |= sqlite3_changes(store->db) > 0;
    if (batch->keep_from > batch->number)
        return RUN(store, DELETE_SPACE, id);
    sqlite3_bind_text(store->statements[PUT_SPACE], 4, batch->space, -1, SQLITE_STATIC);
    if ((code = RUN(store, PUT_SPACE, id, batch->keep_from, batch->number)) ||
        (code = sqlite3_bind_blob64(store->statements[PUT_BATCH], 3, body.data, body.size,
                                    SQLITE_STATIC)))
        return code;
    return RUN(store, PUT_BATCH, id << NUMBER_BITS | batch->number,
               batch_checksum(batch->space, batch->number, body));
}

static enum commit_outcome write_commit(struct sqlite_store *store, const struct commit *commit)
{
    if (store->is_writing && commit->count == 0 && !changes_meta(store, &commit->meta))
        return COMMIT_DONE;

    enum commit_outcome outcome =
        store->is_writing ? COMMIT_DONE : prepare_to_write(store, &commit->meta);

    if (outcome != COMMIT_DONE)
        return outcome;

    int code = store->is_writing ? begin(store) : begin_first(store);

    for (size_t i = 0; i < commit->count && code == SQLITE_OK; i++)
        code = write_batch(store, &commit->batches[i]);
    if (code || (code = sqlite_purge_some(store)) || (code = end(store, &commit->meta, true)))
        return outcome_of(store, code);
    store->store.format = STORE_FORMAT;
    store->is_writing = true;
    store->salvage = SALVAGE_NONE;
    return COMMIT_DONE;
}

void sqlite_commit(struct store *base, struct commit *commit)
{
    struct sqlite_store *store = (struct sqlite_store *)base;
    enum commit_outcome outcome = write_commit(store, commit);

    while (outcome == COMMIT_NO_ROOM && (outcome = sqlite_make_room(store)) == COMMIT_DONE)
        outcome = write_commit(store, commit);
    if (outcome == COMMIT_DONE && !sqlite_follow_commit(store))
        outcome = COMMIT_FAILED;
    commit->outcome = outcome;
    memcpy(commit->message, base->message, MESSAGE_SIZE);
    base->next_tidy = outcome == COMMIT_DONE ? TIDY_NOW : TIDY_NEVER;
    if (outcome == COMMIT_DONE) {
        sqlite_backup_step(store, commit);
        sqlite_measure_room(store);
    }
    commit->room = store->room;
}
