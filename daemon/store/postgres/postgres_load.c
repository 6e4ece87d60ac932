/* Reads batches from PostgreSQL, and checks that none is damaged or missing. */
#include <sys/param.h>

#include "daemon/store/postgres/postgres_state.h"

/* Selects the batches that start within the next 4 MiB. length() does not read a body. */
static const char fetch_statement[] =
    "SELECT number, checksum, body FROM ("
    " SELECT *, sum(length(body)) OVER (ORDER BY number) - length(body) AS start FROM ("
    "  SELECT number, checksum, body FROM timerd_batches"
    "  WHERE space = $1::text AND number >= $2::int8 AND number <= $3::int8) AS near) AS summed"
    " WHERE start < 4194304 ORDER BY number";

enum {
    FETCH_BATCHES_MAX = 8192
};

static bool take_row(struct postgres_store *store, const char *space, const PGresult *rows, int row,
                     struct fetch *fetch)
{
    fetch->damaged = row >= PQntuples(rows) || postgres_number(rows, row, 0) != fetch->from;
    if (fetch->damaged)
        return store_fail_batch(&store->store, space, fetch->from, "it is missing");

    struct bytes body = {PQgetvalue(rows, row, 2), (size_t)PQgetlength(rows, row, 2)};

    fetch->damaged = postgres_number(rows, row, 1) != batch_checksum(space, fetch->from, body);
    if (fetch->damaged)
        return store_fail_batch(&store->store, space, fetch->from,
                                "it does not match its checksum");

    uint8_t *room = buffer_reserve(&fetch->bodies, sizeof body.size + body.size);

    if (!room)
        return postgres_fail(store, "there is not enough memory for the space '%s'", space);
    memcpy(room, &body.size, sizeof body.size);
    bytes_copy(room + sizeof body.size, body);
    buffer_commit(&fetch->bodies, sizeof body.size + body.size);
    fetch->from++;
    return true;
}

bool postgres_fetch(struct postgres_store *store, const char *space, struct fetch *fetch)
{
    uint64_t last = MIN(fetch->last, fetch->from + FETCH_BATCHES_MAX - 1);
    struct bytes parameters[] = {bytes_of(space), INT8_OF(fetch->from), INT8_OF(last), {0}};
    PGresult *rows = postgres_ask(store, fetch_statement, parameters);
    bool whole = rows != NULL;

    /* Row 0 is taken even if there is none, which reports the first batch as missing. */
    for (int row = 0; whole && row < MAX(PQntuples(rows), 1); row++)
        whole = take_row(store, space, rows, row, fetch);
    PQclear(rows);
    return whole;
}

static bool load_space(struct postgres_store *store, const char *space, struct fetch fetch,
                       batch_visitor *visit, void *context)
{
    bool whole = !name_check_space(bytes_of(space)) ||
                 postgres_fail(store, "is damaged: a space's name is malformed");

    for (uint64_t number = fetch.from; whole && number <= fetch.last; number++) {
        whole = buffer_size(&fetch.bodies) > 0 || postgres_fetch(store, space, &fetch);

        const char *fault =
            whole ? visit(context, space, number, fetch_take_body(&fetch.bodies)) : NULL;

        if (fault)
            whole = store_fail_batch(&store->store, space, number, fault);
    }
    buffer_free(&fetch.bodies);
    return whole;
}

/* Reads from one snapshot and takes no lease, so that daemons may go on serving meanwhile. */
bool postgres_load(struct store *base, struct store_meta *meta, batch_visitor *visit, void *context)
{
    struct postgres_store *store = (struct postgres_store *)base;

    if (!postgres_reach(store) ||
        !postgres_execute(store, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"))
        return false;

    PGresult *rows =
        postgres_ask(store, "SELECT name, first, last FROM timerd_spaces ORDER BY name", NULL);
    bool whole = rows != NULL;

    *meta = (struct store_meta){.store_id = store->store_id};
    for (int row = 0; whole && row < PQntuples(rows); row++) {
        struct fetch fetch = {.from = postgres_number(rows, row, 1),
                              .last = postgres_number(rows, row, 2)};

        whole = load_space(store, PQgetvalue(rows, row, 0), fetch, visit, context);
    }
    PQclear(rows);
    postgres_disconnect(store);
    return whole;
}
