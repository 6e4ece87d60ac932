/* The queries of fleet_query.h, but for fetching: claiming a space, and listing the spaces. */
#include <stdio.h>

#include "common/scale.h"
#include "common/system_clock.h"
#include "common/utf8.h"
#include "daemon/store/postgres/postgres_state.h"

#define PRUNE_EVERY_NS (3600 * NS_PER_SECOND)

/*
 * In these, $1 is the space; $2, $3 and $4 are the lease holder's name, node and instance id; and
 * $5 is the wanted tenure. A row that was last taken under format 1 has no node, and goes by the
 * name.
 */
#define IS_FREE "(s.seat IS NULL OR s.seat = $4::int8 OR s.expires <= clock_timestamp())"
#define WAS_OURS "(CASE s.node WHEN '' THEN s.owner = $2::text ELSE s.node = $3::text END)"
#define IS_IN_TENURE "($5::int8 = 0 OR (s.tenure = $5::int8 AND " WAS_OURS "))"

/*
 * A claim looks before it writes, so that clients which keep asking for a held space cost no write.
 */
static const char look_statement[] = "SELECT owner, node, " IS_FREE "::int::int8, " IS_IN_TENURE
                                     "::int::int8 FROM timerd_spaces s WHERE name = $1::text";

/*
 * An epoch is at least the date in microseconds, so that none comes twice even if the database
 * loses its latest commits, or the row. `renewed` is later than the reading of `real_ns` that goes
 * with it, so the time since errs short, and no timer is early.
 */
static const char take_statement[] =
    "INSERT INTO timerd_spaces AS s"
    "  (name, owner, node, seat, epoch, tenure, renewed, expires, real_ns)"
    " SELECT $1::text, $2::text, $3::text, $4::int8, micros, micros, clock_timestamp(),"
    "  clock_timestamp() + $6::int8 * interval '1 ms', $7::int8"
    " FROM" WRITE_SETTINGS ","
    "  (SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::int8 AS micros) AS today"
    " ON CONFLICT (name) DO UPDATE SET"
    "  owner = excluded.owner, node = excluded.node,"
    "  seat = excluded.seat, expires = excluded.expires,"
    "  epoch = greatest(s.epoch + 1, excluded.epoch),"
    "  tenure = CASE WHEN " WAS_OURS " AND s.tenure <> 0 THEN s.tenure"
    "   ELSE greatest(s.epoch + 1, excluded.epoch) END,"
    "  renewed = greatest(s.renewed, excluded.renewed),"
    "  real_ns = s.real_ns + 1000 * greatest(0,"
    "   (extract(epoch FROM excluded.renewed - s.renewed) * 1000000)::int8)"
    " WHERE " IS_FREE " AND " IS_IN_TENURE
    " RETURNING epoch, tenure, first, last, real_ns, id_ceiling, forgotten_id, id_lead,"
    "  clients, timers, clocks, tasks, stored_bytes";

/* An empty space keeps its row for a week, so that its clients can still resume their tenure. */
static const char prune_statement[] =
    "DELETE FROM timerd_spaces WHERE name IN (SELECT name FROM timerd_spaces"
    " WHERE first > last AND expires < clock_timestamp() - interval '7 days'"
    " FOR UPDATE SKIP LOCKED)";

static const char space_list_statement[] =
    "SELECT id, name, CASE WHEN is_held THEN owner END,"
    " CASE WHEN is_held THEN clients END, timers, clocks, tasks, stored_bytes"
    " FROM timerd_spaces, LATERAL (SELECT seat IS NOT NULL AND expires > now() AS is_held) AS lease"
    " WHERE id > $1::int8 AND (is_held OR first <= last) ORDER BY id LIMIT $2::int8";

static void copy_text(char *to, size_t size, const char *text)
{
    snprintf(to, size, "%s", text);
    to[utf8_valid_size(bytes_of(to))] = '\0';
}

static struct space_figures read_figures(const PGresult *rows, int row, int column)
{
    return (struct space_figures){
        postgres_number(rows, row, column), postgres_number(rows, row, column + 1),
        postgres_number(rows, row, column + 2), postgres_number(rows, row, column + 3),
        postgres_number(rows, row, column + 4)};
}

/* The parameters $1 to $5. */
#define CLAIM_PARAMETERS(space, holder, claim)                                                     \
    bytes_of(space), bytes_of((holder)->name), bytes_of((holder)->node),                           \
        INT8_OF((holder)->instance_id), INT8_OF((claim)->wanted_tenure)

/* Finds out who has the space. It sets CLAIM_GRANTED if taking the lease is worth trying. */
static bool look(struct postgres_store *store, const char *space, struct claim *claim)
{
    struct bytes parameters[] = {CLAIM_PARAMETERS(space, &store->lease_holder, claim), {0}};
    PGresult *rows = postgres_ask(store, look_statement, parameters);

    if (!rows)
        return false;

    bool exists = PQntuples(rows) > 0;
    bool is_free = !exists || postgres_number(rows, 0, 2);
    bool is_in_tenure = exists ? postgres_number(rows, 0, 3) : claim->wanted_tenure == 0;

    copy_text(claim->owner, sizeof claim->owner, exists ? PQgetvalue(rows, 0, 0) : "");
    copy_text(claim->node, sizeof claim->node, exists ? PQgetvalue(rows, 0, 1) : "");
    claim->outcome = !is_in_tenure ? CLAIM_STALE : is_free ? CLAIM_GRANTED : CLAIM_HELD;
    PQclear(rows);
    return true;
}

/* Tries to take the lease. If another daemon was quicker, `claim->epoch` stays 0. */
static bool take(struct postgres_store *store, const char *space,
                 const struct lease_holder *lease_holder, struct claim *claim)
{
    struct bytes parameters[] = {CLAIM_PARAMETERS(space, lease_holder, claim),
                                 INT8_OF(lease_holder->lease_ns / NS_PER_MILLISECOND),
                                 INT8_OF(claim->real_ns),
                                 {0}};
    PGresult *rows = postgres_ask(store, take_statement, parameters);

    if (!rows)
        return false;
    if (PQntuples(rows) > 0) {
        claim->epoch = postgres_number(rows, 0, 0);
        claim->tenure = postgres_number(rows, 0, 1);
        claim->first = postgres_number(rows, 0, 2);
        claim->last = postgres_number(rows, 0, 3);
        claim->real_ns = (int64_t)postgres_number(rows, 0, 4);
        claim->meta = (struct store_meta){
            .store_id = store->store_id,
            .id_ceiling = postgres_number(rows, 0, 5),
            .forgotten_id = postgres_number(rows, 0, 6),
            .id_lead = postgres_number(rows, 0, 7),
        };
        claim->figures = read_figures(rows, 0, 8);
    }
    PQclear(rows);
    return true;
}

static bool claim_space(struct postgres_store *store, const char *space, struct claim *claim)
{
    if (!postgres_prepare_to_write(store))
        return false;
    if (system_clock_ns(CLOCK_MONOTONIC) >= store->prune_ns) {
        store->prune_ns = system_clock_ns(CLOCK_MONOTONIC) + PRUNE_EVERY_NS;
        if (!postgres_execute(store, prune_statement))
            return false;
    }
    /*
     * If another daemon wins the race between looking and taking, the next look shows that daemon.
     */
    for (claim->epoch = 0; claim->epoch == 0;) {
        if (!look(store, space, claim))
            return false;
        if (claim->outcome != CLAIM_GRANTED)
            return true;

        struct lease_holder taker = store->lease_holder;

        if (claim->keeps_owner && claim->owner[0]) {
            memcpy(taker.name, claim->owner, sizeof taker.name);
            memcpy(taker.node, claim->node, sizeof taker.node);
        }
        if (!take(store, space, &taker, claim))
            return false;
    }
    return true;
}

static bool list_spaces(struct postgres_store *store, struct space_list *space_list)
{
    struct bytes parameters[] = {INT8_OF(space_list->after), INT8_OF(SPACE_LIST_MAX), {0}};
    PGresult *rows = postgres_ask(store, space_list_statement, parameters);

    if (!rows)
        return false;
    space_list->count = 0;
    for (int row = 0; row < PQntuples(rows) && row < SPACE_LIST_MAX; row++) {
        struct space_list_entry *entry = &space_list->entries[space_list->count++];

        entry->id = postgres_number(rows, row, 0);
        copy_text(entry->name, sizeof entry->name, PQgetvalue(rows, row, 1));
        copy_text(entry->owner, sizeof entry->owner, PQgetvalue(rows, row, 2));
        entry->figures = read_figures(rows, row, 3);
    }
    PQclear(rows);
    return true;
}

void postgres_run_fleet_query(struct store *base, struct fleet_query *fleet_query)
{
    struct postgres_store *store = (struct postgres_store *)base;

    if (!postgres_reach(store))
        fleet_query->failed = true;
    else if (fleet_query->kind == FLEET_QUERY_CLAIM)
        fleet_query->failed = !claim_space(store, fleet_query->space, &fleet_query->claim);
    else if (fleet_query->kind == FLEET_QUERY_FETCH)
        fleet_query->failed = !postgres_fetch(store, fleet_query->space, &fleet_query->fetch);
    else
        fleet_query->failed = !list_spaces(store, &fleet_query->space_list);
    memcpy(fleet_query->message, base->message, MESSAGE_SIZE);
}
