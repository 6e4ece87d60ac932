/* Reads all that the embedded store holds, and checks that none of it is damaged or missing. */
#include <inttypes.h>

#include "daemon/store/sqlite/sqlite_state.h"

static const char select_spaces[] = "SELECT id, name, first, last FROM spaces";
static const char select_batches[] =
    "SELECT id, checksum, body FROM batches WHERE id >= ? ORDER BY id";
static const char count_dropped[] =
    "SELECT count(*) FROM dropped CROSS JOIN batches WHERE id BETWEEN first AND last";
static const char count_faults[] =
    "SELECT count(*) FROM pragma_integrity_check WHERE integrity_check != 'ok'";

struct loader {
    struct sqlite_store *store;
    batch_visitor *visit;
    void *context;
    sqlite3_stmt *batches;
    int64_t batch_count;
};

static uint64_t column(sqlite3_stmt *row, int index)
{
    return (uint64_t)sqlite3_column_int64(row, index);
}

static bool lacked_memory(const struct sqlite_store *store)
{
    return sqlite3_errcode(store->db) == SQLITE_NOMEM;
}

/* Lack of memory gets our own message, by which store_verdict tells it from damage. */
static const char *latest_fault(const struct sqlite_store *store)
{
    return lacked_memory(store) ? NO_MEMORY_MESSAGE : sqlite3_errmsg(store->db);
}

static bool unreadable(struct sqlite_store *store, const char *what)
{
    const char *fault = latest_fault(store);

    return sqlite_fail(store, "%s: %s cannot be read: %s", store_verdict(fault), what, fault);
}

static bool load_meta(struct sqlite_store *store)
{
    bool is_old = store->store.format == 1;
    const char *query =
        is_old ? "SELECT store_id, id_ceiling, forgotten_id, checksum, 0 FROM meta"
               : "SELECT store_id, id_ceiling, forgotten_id, checksum, id_lead FROM meta";
    sqlite3_stmt *row;

    if (sqlite3_prepare_v2(store->db, query, -1, &row, NULL))
        return unreadable(store, "the table 'meta'");

    bool whole = sqlite3_step(row) == SQLITE_ROW;

    if (whole) {
        store->meta =
            (struct store_meta){column(row, 0), column(row, 1), column(row, 2), column(row, 4)};
        whole =
            column(row, 3) == meta_checksum(&store->meta) && (is_old || store->stamp.current != 0);
    }
    if (sqlite3_finalize(row) == SQLITE_NOMEM)
        return unreadable(store, "the table 'meta'");
    return whole || sqlite_fail(store, "is damaged: the table 'meta' does not match its checksum");
}

/* Takes the next row of the space's batches. Returns NULL, or what is wrong with it. */
static const char *load_batch(struct loader *loader, const char *space, uint64_t id,
                              uint64_t number)
{
    sqlite3_stmt *row = loader->batches;
    int code = sqlite3_step(row);

    if (code != SQLITE_ROW && code != SQLITE_DONE)
        return latest_fault(loader->store);
    if (code == SQLITE_DONE || column(row, 0) != (id << NUMBER_BITS | number))
        return "it is missing";

    const char *data = sqlite3_column_blob(row, 2);

    if (!data && lacked_memory(loader->store))
        return NO_MEMORY_MESSAGE;

    struct bytes body = {data ? data : "", (size_t)sqlite3_column_bytes(row, 2)};

    if (column(row, 1) != batch_checksum(space, number, body))
        return "it does not match its checksum";
    loader->batch_count++;
    return loader->visit(loader->context, space, number, body);
}

static bool load_space(struct loader *loader, sqlite3_stmt *row)
{
    const char *name = (const char *)sqlite3_column_text(row, 1);

    if (!name && lacked_memory(loader->store))
        return unreadable(loader->store, "the table 'spaces'");

    uint64_t id = column(row, 0);
    uint64_t first = column(row, 2);
    uint64_t last = column(row, 3);

    if (name_check_space(bytes_of(name)) || first == 0 || first > last)
        return sqlite_fail(loader->store, "is damaged: row %" PRIu64 " of the table 'spaces'", id);
    sqlite3_reset(loader->batches);
    sqlite3_bind_int64(loader->batches, 1, (int64_t)(id << NUMBER_BITS | first));
    for (uint64_t number = first; number <= last; number++) {
        const char *fault = load_batch(loader, name, id, number);

        if (fault)
            return store_fail_batch(&loader->store->store, name, number, fault);
    }
    return true;
}

/*
 * Checks what no checksum covers: SQLite's own structure, and that each batch belongs to a space.
 */
static bool check_the_rest(const struct loader *loader)
{
    struct sqlite_store *store = loader->store;
    int64_t count;
    int64_t dropped = 0;
    int64_t faults;

    if (sqlite_ask(store->db, "SELECT count(*) FROM batches", &count) ||
        (store->store.format > 1 && sqlite_ask(store->db, count_dropped, &dropped)) ||
        sqlite_ask(store->db, count_faults, &faults))
        return unreadable(store, "one of its pages");
    if (count - dropped != loader->batch_count)
        return sqlite_fail(store,
                           "is damaged: the table 'spaces' accounts for %" PRId64 " of its %" PRId64
                           " batches",
                           loader->batch_count, count - dropped);
    return faults == 0 || sqlite_fail(store, "is damaged: SQLite's integrity_check finds faults");
}

bool sqlite_load(struct store *base, struct store_meta *meta, batch_visitor *visit, void *context)
{
    struct sqlite_store *store = (struct sqlite_store *)base;
    struct loader loader = {.store = store, .visit = visit, .context = context};

    *meta = (struct store_meta){0};
    if (!store->db)
        return true;
    if (!load_meta(store))
        return false;
    *meta = store->meta;
    if (sqlite3_prepare_v2(store->db, select_batches, -1, &loader.batches, NULL))
        return unreadable(store, "the table 'batches'");

    sqlite3_stmt *spaces;
    bool whole = sqlite3_prepare_v2(store->db, select_spaces, -1, &spaces, NULL) == SQLITE_OK ||
                 unreadable(store, "the table 'spaces'");

    while (whole && sqlite3_step(spaces) == SQLITE_ROW)
        whole = load_space(&loader, spaces);
    if (sqlite3_finalize(spaces) != SQLITE_OK && whole)
        whole = unreadable(store, "the table 'spaces'");
    sqlite3_finalize(loader.batches);
    return whole && check_the_rest(&loader);
}
