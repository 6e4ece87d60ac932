/*
 * Commits to PostgreSQL. A commit is one statement, so it takes one round trip, and a daemon that
 * freezes leaves no row locked. Only a commit of over 16 MiB is a transaction of several.
 *
 * The statement goes through these steps:
 *
 * 1. `lease` and `locked`: lock the row of each space whose epoch is still ours.
 * 2. `held`: renew or give back those leases, set their tenures, and move the bounds of their logs.
 * 3. `dropped` and `added`: delete the batches that a compaction has made needless, and insert the
 *    new ones.
 * 4. Return a row for each space that is still ours, which says whether it was written.
 *
 * A commit can fail in these ways:
 *
 * - Another daemon has taken a space, so its epoch differs. That space gets LEASE_LOST, and the
 *   others are stored.
 * - Somebody has locked a space's row. The statement skips it, and the space gets LEASE_LOCKED, so
 *   that the service sends its batch again.
 * - The connection breaks or the server is silent. The outcome is COMMIT_AWAY, and the service
 *   repeats the commit. That is safe whether or not the first try was stored, because the statement
 *   accepts a log that ends either before or after the new batches. The repeat also waits for the
 *   standby, which the first try may never have reached.
 * - There is no memory to build the statement. The service repeats the commit later.
 */
#include <endian.h>

#include "daemon/store/postgres/postgres_state.h"

enum {
    STATEMENT_BYTES = 16 << 20, /* a longer commit is a transaction of several */
    ROW_BYTES = 256,            /* about what a batch takes besides its body */
    /* PostgreSQL's numbers for types. */
    BYTEA = 17,
    INT8 = 20,
    TEXT = 25,
};

/* The statement's arrays, from $1 on. Those before SPACE have a row for each space. */
enum column {
    NAME,
    PLACE,
    EPOCH,
    FATE,
    FOR_GUESTS,
    TENURE,
    BEFORE,
    LAST,
    KEEP_FROM,
    REAL_NS,
    ID_CEILING,
    CLIENTS,
    TIMERS,
    CLOCKS,
    TASKS,
    STORED_BYTES,
    /* These have a row for each batch. */
    SPACE,
    NUMBER,
    CHECKSUM,
    BODY,
    COLUMNS,
};

#define STILL_OURS                                                                                 \
    " FROM timerd_spaces s JOIN lease l USING (name)"                                              \
    " WHERE s.epoch = l.epoch AND s.last IN (l.before, l.last)"

/*
 * A daemon that freezes between the statements of a long commit keeps its rows locked for no longer
 * than a lease. The limit cannot be much shorter: the server counts as idle all the time that the
 * next statement takes to arrive.
 */
#define IDLE_LIMIT                                                                                 \
    " set_config('idle_in_transaction_session_timeout', $21::int8::text, true) AS idle_limit"

static const char statement[] =
    "WITH lease AS (SELECT * FROM"
    " unnest($1::text[], $2::int8[], $3::int8[], $4::int8[], $5::int8[], $6::int8[], $7::int8[],"
    "  $8::int8[], $9::int8[], $10::int8[], $11::int8[], $12::int8[], $13::int8[], $14::int8[],"
    "  $15::int8[], $16::int8[])"
    " AS l(name, place, epoch, fate, for_guests, tenure, before, last, keep_from,"
    "  real_ns, id_ceiling, clients, timers, clocks, tasks, stored_bytes)),"
    "locked AS (SELECT name" STILL_OURS " FOR UPDATE OF s SKIP LOCKED),"
    "held AS ("
    " UPDATE timerd_spaces s SET"
    "  first = greatest(s.first, l.keep_from), last = l.last,"
    "  renewed = clock_timestamp(), real_ns = l.real_ns,"
    "  expires = clock_timestamp() + $21::int8 * interval '1 ms',"
    "  seat = CASE l.fate WHEN 0 THEN s.seat END, for_guests = l.for_guests <> 0,"
    "  tenure = CASE l.fate WHEN 2 THEN 0 ELSE coalesce(nullif(l.tenure, 0), s.tenure) END,"
    "  node = CASE l.tenure WHEN 0 THEN s.node ELSE $24::text END,"
    "  id_ceiling = greatest(l.id_ceiling, CASE l.fate WHEN 0 THEN s.id_ceiling END),"
    "  forgotten_id = greatest(s.forgotten_id, $22::int8),"
    "  id_lead = greatest(s.id_lead, $23::int8),"
    "  clients = l.clients, timers = l.timers, clocks = l.clocks, tasks = l.tasks,"
    "  stored_bytes = l.stored_bytes"
    " FROM" WRITE_SETTINGS "," IDLE_LIMIT ","
    "  locked JOIN lease l USING (name) WHERE s.name = l.name"
    " RETURNING s.name, s.first),"
    "dropped AS ("
    " DELETE FROM timerd_batches b USING held JOIN timerd_spaces was USING (name)"
    " WHERE held.first > was.first"
    "  AND b.space = held.name AND b.number >= was.first AND b.number < held.first),"
    "added AS ("
    " INSERT INTO timerd_batches"
    " SELECT * FROM unnest($17::text[], $18::int8[], $19::int8[], $20::bytea[]) AS b(space)"
    " WHERE b.space IN (SELECT name FROM held) ON CONFLICT DO NOTHING)"
    "SELECT place, (name IN (SELECT name FROM held))::int::int8" STILL_OURS;

/* As PostgreSQL reads an array of one dimension. */
struct array_header {
    uint32_t dimensions;
    uint32_t has_nulls;
    uint32_t type;
    uint32_t length;
    uint32_t first_index;
};

struct arrays {
    struct buffer bytes[COLUMNS]; /* each is an array_header and the elements */
    uint32_t lengths[COLUMNS];
    bool no_memory;
};

/* Appends an element to a column's array. `value` must not be empty. */
static void put(struct arrays *arrays, enum column column, struct bytes value)
{
    uint32_t size = htobe32((uint32_t)value.size);

    arrays->no_memory |= !buffer_append(&arrays->bytes[column], &size, sizeof size) ||
                         !buffer_append(&arrays->bytes[column], value.data, value.size);
    arrays->lengths[column]++;
}

/*
 * Adds the row for one space, whose batches in this statement run from `first` to `last`. `place`
 * is the index of `last` in the commit.
 */
static void put_lease(struct arrays *arrays, const struct batch *first, const struct batch *last,
                      size_t place)
{
    const struct lease_terms *lease = &last->lease;
    const uint64_t numbers[] = {
        [PLACE] = place,
        [EPOCH] = lease->epoch,
        [FATE] = lease->fate,
        [FOR_GUESTS] = lease->for_guests,
        [TENURE] = lease->tenure,
        [BEFORE] = first->number - (buffer_size(&first->body) > 0), /* where the log ended before */
        [LAST] = last->number,
        [KEEP_FROM] = last->keep_from,
        [REAL_NS] = (uint64_t)lease->real_ns,
        [ID_CEILING] = lease->id_ceiling,
        [CLIENTS] = lease->figures.clients,
        [TIMERS] = lease->figures.timers,
        [CLOCKS] = lease->figures.clocks,
        [TASKS] = lease->figures.tasks,
        [STORED_BYTES] = lease->figures.stored_bytes,
    };

    put(arrays, NAME, bytes_of(last->space));
    for (enum column column = PLACE; column <= STORED_BYTES; column++)
        put(arrays, column, INT8_OF(numbers[column]));
}

static void put_batch(struct arrays *arrays, const struct batch *batch)
{
    struct bytes body = batch_body(batch);

    if (body.size == 0 || batch->keep_from > batch->number)
        return;
    put(arrays, SPACE, bytes_of(batch->space));
    put(arrays, NUMBER, INT8_OF(batch->number));
    put(arrays, CHECKSUM, INT8_OF(batch_checksum(batch->space, batch->number, body)));
    put(arrays, BODY, body);
}

static void fill(struct arrays *arrays, const struct batch *batches, size_t from, size_t end)
{
    const struct array_header blank = {0}; /* until finish_array knows the length */

    for (enum column column = 0; column < COLUMNS; column++)
        arrays->no_memory |= !buffer_append(&arrays->bytes[column], &blank, sizeof blank);
    for (size_t i = from, first = from; i < end; i++) {
        put_batch(arrays, &batches[i]);
        if (i + 1 < end && strcmp(batches[i + 1].space, batches[i].space) == 0)
            continue;
        put_lease(arrays, &batches[first], &batches[i], i);
        first = i + 1;
    }
}

static struct bytes finish_array(struct arrays *arrays, enum column column)
{
    struct buffer *bytes = &arrays->bytes[column];
    uint32_t type = column == NAME || column == SPACE ? TEXT : column == BODY ? BYTEA : INT8;
    struct array_header header = {htobe32(1), 0, htobe32(type), htobe32(arrays->lengths[column]),
                                  htobe32(1)};

    memcpy(buffer_data(bytes), &header, sizeof header);
    return (struct bytes){(const char *)buffer_data(bytes), buffer_size(bytes)};
}

static bool write_batches(struct postgres_store *store, struct commit *commit, size_t from,
                          size_t end)
{
    struct arrays arrays = {0};
    struct bytes parameters[] = {
        [COLUMNS] = INT8_OF(store->lease_holder.lease_ns / NS_PER_MILLISECOND),
        INT8_OF(commit->meta.forgotten_id),
        INT8_OF(commit->meta.id_lead),
        bytes_of(store->lease_holder.node),
        {0},
    };
    PGresult *held = NULL;

    fill(&arrays, commit->batches, from, end);
    if (arrays.no_memory) {
        postgres_fail(store, "there is no memory for a commit");
        postgres_disconnect(store);
        commit->outcome = COMMIT_NO_MEMORY;
    } else {
        for (enum column column = 0; column < COLUMNS; column++)
            parameters[column] = finish_array(&arrays, column);
        held = postgres_ask_prepared(store, statement, parameters);
    }
    for (enum column column = 0; column < COLUMNS; column++)
        buffer_free(&arrays.bytes[column]);
    if (!held)
        return false;
    for (size_t i = from; i < end; i++)
        commit->batches[i].lease.outcome = LEASE_LOST;
    for (int row = 0; row < PQntuples(held); row++) {
        if (postgres_number(held, row, 0) < end)
            commit->batches[postgres_number(held, row, 0)].lease.outcome =
                postgres_number(held, row, 1) ? LEASE_HELD : LEASE_LOCKED;
    }
    PQclear(held);
    return true;
}

static size_t end_of_statement(const struct commit *commit, size_t end)
{
    for (size_t bytes = 0; end < commit->count && bytes < STATEMENT_BYTES; end++)
        bytes += ROW_BYTES + buffer_size(&commit->batches[end].body);
    return end;
}

void postgres_commit(struct store *base, struct commit *commit)
{
    struct postgres_store *store = (struct postgres_store *)base;
    bool is_long = end_of_statement(commit, 0) < commit->count;
    bool ok = commit->count == 0 ||
              (postgres_reach(store) && (!is_long || postgres_execute(store, "BEGIN")));

    commit->outcome = COMMIT_AWAY;
    for (size_t from = 0, end; ok && from < commit->count; from = end) {
        end = end_of_statement(commit, from);
        ok = write_batches(store, commit, from, end);
    }
    if (ok && (!is_long || postgres_execute(store, "COMMIT")))
        commit->outcome = COMMIT_DONE;
    memcpy(commit->message, base->message, MESSAGE_SIZE);
}
