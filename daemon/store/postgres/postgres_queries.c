/* The queries of fleet_query.h, but for fetching. */
#include <stdio.h>
#include <stdlib.h>

#include "common/scale.h"
#include "common/system_clock.h"
#include "common/utf8.h"
#include "daemon/store/postgres/postgres_state.h"

#define PRUNE_EVERY_NS (3600 * NS_PER_SECOND)

/* The nanoseconds from now until a time; 0 if that has passed, or is null. */
#define LEFT_NS(time)                                                                              \
    " greatest(0, (extract(epoch FROM " time " - clock_timestamp()) * 1000000)::int8 * 1000)"

/*
 * A FROM item for a write that is soon made again. It need not survive a crash of the server, so it
 * waits for no disk or standby, and keeps its row locked only for a moment.
 */
#define PASSING_WRITE " (SELECT set_config('synchronous_commit', 'off', true)) AS settings "

/*
 * In these, $1 is the space, and $2, $3 and $4 are the lease holder's name, node and instance id. A
 * tenure that began under format 1 has no node, and goes by the name of its daemon.
 */
#define TENURE_NODE "coalesce(nullif(s.node, ''), s.owner)"
#define OWN_TENURE " CASE WHEN " TENURE_NODE " IN ($2::text, $3::text) THEN s.tenure END"
#define IS_HELD " (s.seat <> $4::int8 AND s.expires > clock_timestamp()) IS TRUE"
#define WANTED_LEFT_NS LEFT_NS("s.wanted")
#define KEPT_NS " CASE WHEN s.seat = $4::int8 AND NOT s.for_guests THEN" LEFT_NS("s.expires") " END"
/*
 * Each change of a row gives it the id of another transaction, and freezing the row keeps that. A
 * server that has lost commits gives out their ids again, so a take also checks the lease.
 */
#define VERSION " s.xmin::text::int8"

static const char look_statement[] =
    "SELECT" VERSION ", (" IS_HELD ")::int::int8, s.for_guests::int::int8," WANTED_LEFT_NS
    "," KEPT_NS "," OWN_TENURE ", s.owner, d.address, d.key"
    " FROM timerd_spaces s"
    " LEFT JOIN timerd_daemons d ON d.seat = s.seat AND d.expires > clock_timestamp()"
    " WHERE s.name = $1::text";

/* At random, so that a guest's next try gets past a daemon that has just died. */
static const char spare_statement[] =
    "SELECT name, address, key FROM timerd_daemons"
    " WHERE seat <> $1::int8 AND NOT draining AND expires > clock_timestamp()"
    " ORDER BY random() LIMIT 1";

/*
 * An epoch is at least the date in microseconds, so that none comes twice even if the database
 * loses its latest commits, or the row. `renewed` is later than the reading of `real_ns` that goes
 * with it, so the time since errs short, and no timer is early.
 */
static const char take_statement[] =
    "INSERT INTO timerd_spaces AS s"
    "  (name, owner, node, seat, for_guests, epoch, tenure, renewed, expires, real_ns)"
    " SELECT $1::text, $2::text, $3::text, $4::int8, $6::int8 <> 0,"
    "  (extract(epoch FROM clock_timestamp()) * 1000000)::int8, 0, clock_timestamp(),"
    "  clock_timestamp() + $7::int8 * interval '1 ms', $8::int8"
    " FROM" WRITE_SETTINGS " ON CONFLICT (name) DO UPDATE SET"
    "  owner = excluded.owner, node = " TENURE_NODE ","
    "  seat = excluded.seat, expires = excluded.expires,"
    "  for_guests = excluded.for_guests, wanted = NULL,"
    "  epoch = greatest(s.epoch + 1, excluded.epoch),"
    "  renewed = greatest(s.renewed, excluded.renewed),"
    "  real_ns = s.real_ns + 1000 * greatest(0,"
    "   (extract(epoch FROM excluded.renewed - s.renewed) * 1000000)::int8)"
    " WHERE" VERSION " = $5::int8 AND NOT" IS_HELD " RETURNING epoch," OWN_TENURE ","
    "  first, last, real_ns, id_ceiling, forgotten_id, id_lead,"
    "  clients, timers, clocks, tasks, stored_bytes";

static const char strays_statement[] =
    "UPDATE timerd_spaces SET seat = NULL FROM" PASSING_WRITE
    "WHERE name IN (SELECT name FROM timerd_spaces"
    " WHERE seat = $1::int8 AND for_guests AND $2::text IN ('', name) FOR UPDATE SKIP LOCKED)";

static const char want_statement[] =
    "UPDATE timerd_spaces SET wanted = clock_timestamp() + $2::int8 * interval '1 ms'"
    " FROM" PASSING_WRITE "WHERE name = $1::text";

/*
 * Only rows that are wanted are in the index, so this costs the same however many spaces there are.
 */
static const char wanted_list_statement[] =
    "SELECT name FROM timerd_spaces WHERE wanted > now() AND seat = $1::int8 LIMIT $2::int8";

static const char publish_statement[] =
    "INSERT INTO timerd_daemons (seat, name, address, key, draining, expires)"
    " SELECT $1::int8, $2::text, $3::text, $4::bytea, $5::int8 <> 0,"
    "  clock_timestamp() + $6::int8 * interval '1 ms'"
    " FROM" PASSING_WRITE
    " ON CONFLICT (seat) DO UPDATE SET name = excluded.name, address = excluded.address,"
    "  key = excluded.key, draining = excluded.draining, expires = excluded.expires";

static const char withdraw_statement[] =
    "DELETE FROM timerd_daemons USING" PASSING_WRITE "WHERE seat = $1::int8";

static const char key_list_statement[] =
    "SELECT key," LEFT_NS("expires") " FROM timerd_daemons WHERE expires > clock_timestamp()";

/* An empty space keeps its row for a while, so that its owners can still resume their tenure. */
static const char prune_statement[] =
    "WITH daemons AS (DELETE FROM timerd_daemons WHERE seat IN (SELECT seat FROM timerd_daemons"
    " WHERE expires < clock_timestamp() FOR UPDATE SKIP LOCKED))"
    "DELETE FROM timerd_spaces WHERE name IN (SELECT name FROM timerd_spaces"
    " WHERE first > last AND expires < clock_timestamp() - $1::int8 * interval '1 ms'"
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

/* Returns false, having changed nothing, unless the value has the size of a hash. */
static bool read_key(const PGresult *rows, int row, int column, struct digest *key)
{
    if (PQgetlength(rows, row, column) != sizeof key->bytes)
        return false;
    memcpy(key->bytes, PQgetvalue(rows, row, column), sizeof key->bytes);
    return true;
}

/* Reads a name, an address and a key from the first row. */
static void read_peer(const PGresult *rows, int column, struct fleet_peer *peer)
{
    copy_text(peer->name, sizeof peer->name, PQgetvalue(rows, 0, column));
    if (read_key(rows, 0, column + 2, &peer->port.key))
        copy_text(peer->port.address, sizeof peer->port.address, PQgetvalue(rows, 0, column + 1));
}

#define MILLISECONDS_OF(ns) INT8_OF((ns) / NS_PER_MILLISECOND)

/* The parameters $1 to $4. */
#define SPACE_AND_HOLDER(space, holder)                                                            \
    bytes_of(space), bytes_of((holder).name), bytes_of((holder).node), INT8_OF((holder).instance_id)

/* ---- Spaces --------------------------------------------------------------------------------- */

static bool find_spare(struct postgres_store *store, struct fleet_peer *spare)
{
    struct bytes parameters[] = {INT8_OF(store->lease_holder.instance_id), {0}};
    PGresult *rows = postgres_ask(store, spare_statement, parameters);

    if (!rows)
        return false;
    if (PQntuples(rows) > 0)
        read_peer(rows, 0, spare);
    PQclear(rows);
    return true;
}

static bool look_at(struct postgres_store *store, const char *space, struct look *look)
{
    struct bytes parameters[] = {SPACE_AND_HOLDER(space, store->lease_holder), {0}};
    PGresult *rows = postgres_ask(store, look_statement, parameters);

    if (!rows)
        return false;
    *look = (struct look){.wants_spare = look->wants_spare};
    if (PQntuples(rows) > 0) {
        look->version = postgres_number(rows, 0, 0);
        look->is_held = postgres_number(rows, 0, 1);
        look->for_guests = postgres_number(rows, 0, 2);
        look->wanted_ns = (int64_t)postgres_number(rows, 0, 3);
        look->kept_ns = (int64_t)postgres_number(rows, 0, 4);
        look->own_tenure = postgres_number(rows, 0, 5);
        read_peer(rows, 6, &look->holder);
    }
    PQclear(rows);
    return !look->wants_spare || find_spare(store, &look->spare);
}

static bool take_space(struct postgres_store *store, const char *space, struct take *take)
{
    struct bytes parameters[] = {
        SPACE_AND_HOLDER(space, store->lease_holder),
        INT8_OF(take->version),
        INT8_OF(take->for_guests),
        MILLISECONDS_OF(store->lease_holder.lease_ns),
        INT8_OF(take->real_ns),
        {0},
    };
    PGresult *rows = postgres_ask(store, take_statement, parameters);

    if (!rows) {
        store->has_strays = true;
        copy_text(store->stray, sizeof store->stray, space);
        return false;
    }
    take->epoch = 0;
    if (PQntuples(rows) > 0) {
        take->epoch = postgres_number(rows, 0, 0);
        take->own_tenure = postgres_number(rows, 0, 1);
        take->first = postgres_number(rows, 0, 2);
        take->last = postgres_number(rows, 0, 3);
        take->real_ns = (int64_t)postgres_number(rows, 0, 4);
        take->meta = (struct store_meta){
            .store_id = store->store_id,
            .id_ceiling = postgres_number(rows, 0, 5),
            .forgotten_id = postgres_number(rows, 0, 6),
            .id_lead = postgres_number(rows, 0, 7),
        };
        take->figures = read_figures(rows, 0, 8);
    }
    PQclear(rows);
    return true;
}

static bool give_back_strays(struct postgres_store *store)
{
    struct bytes parameters[] = {
        INT8_OF(store->lease_holder.instance_id), bytes_of(store->stray), {0}};

    if (store->has_strays && postgres_prepare_to_write(store))
        store->has_strays = !postgres_execute_with(store, strays_statement, parameters);
    return !store->has_strays;
}

static bool want_space(struct postgres_store *store, const char *space, int64_t want_ns)
{
    struct bytes parameters[] = {bytes_of(space), MILLISECONDS_OF(want_ns), {0}};

    return postgres_execute_with(store, want_statement, parameters);
}

static bool list_wanted(struct postgres_store *store, struct space_list *list)
{
    struct bytes parameters[] = {
        INT8_OF(store->lease_holder.instance_id), INT8_OF(SPACE_LIST_MAX), {0}};
    PGresult *rows = postgres_ask(store, wanted_list_statement, parameters);

    if (!rows)
        return false;
    list->count = 0;
    for (int row = 0; row < PQntuples(rows) && row < SPACE_LIST_MAX; row++) {
        struct space_list_entry *entry = &list->entries[list->count++];

        copy_text(entry->name, sizeof entry->name, PQgetvalue(rows, row, 0));
    }
    PQclear(rows);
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

/* ---- Daemons -------------------------------------------------------------------------------- */

static bool publish(struct postgres_store *store, const struct publication *publication)
{
    const struct lease_holder *holder = &store->lease_holder;
    const struct fleet_port *port = &publication->port;
    struct bytes seat[] = {INT8_OF(holder->instance_id), {0}};
    struct bytes parameters[] = {
        seat[0],
        bytes_of(holder->name),
        bytes_of(port->address),
        {(const char *)port->key.bytes, sizeof port->key.bytes},
        INT8_OF(publication->is_draining),
        MILLISECONDS_OF(holder->lease_ns),
        {0},
    };

    return port->address[0] ? postgres_execute_with(store, publish_statement, parameters)
                            : postgres_execute_with(store, withdraw_statement, seat);
}

static bool list_keys(struct postgres_store *store, struct buffer *keys)
{
    PGresult *rows = postgres_ask(store, key_list_statement, NULL);
    bool is_whole = rows != NULL;

    for (int row = 0; is_whole && row < PQntuples(rows); row++) {
        struct live_key live = {.left_ns = (int64_t)postgres_number(rows, row, 1)};

        if (read_key(rows, row, 0, &live.key) && !buffer_append(keys, &live, sizeof live))
            is_whole = postgres_fail(store, "there is no memory for the keys of the fleet");
    }
    PQclear(rows);
    return is_whole;
}

/* ---- Running a query ------------------------------------------------------------------------ */

/* Checks the tables, and now and then deletes the rows that nobody needs. */
static bool prepare_and_prune(struct postgres_store *store)
{
    struct bytes parameters[] = {MILLISECONDS_OF(EMPTY_ROW_KEEP_NS), {0}};

    if (!postgres_prepare_to_write(store))
        return false;
    if (system_clock_ns(CLOCK_MONOTONIC) < store->prune_ns)
        return true;
    store->prune_ns = system_clock_ns(CLOCK_MONOTONIC) + PRUNE_EVERY_NS;
    return postgres_execute_with(store, prune_statement, parameters);
}

static bool run(struct postgres_store *store, struct fleet_query *query)
{
    switch (query->kind) {
    case FLEET_QUERY_LOOK:
        return postgres_prepare_to_write(store) && look_at(store, query->space, &query->look);
    case FLEET_QUERY_TAKE:
        return prepare_and_prune(store) && take_space(store, query->space, &query->take);
    case FLEET_QUERY_WANT:
        return want_space(store, query->space, query->want_ns);
    case FLEET_QUERY_FETCH:
        return postgres_fetch(store, query->space, &query->fetch);
    case FLEET_QUERY_SPACE_LIST:
        return list_spaces(store, &query->space_list);
    case FLEET_QUERY_WANTED_LIST:
        return list_wanted(store, &query->space_list);
    case FLEET_QUERY_PUBLISH:
        return prepare_and_prune(store) && publish(store, &query->publication);
    case FLEET_QUERY_KEY_LIST:
        return postgres_prepare_to_write(store) && list_keys(store, &query->keys);
    }
    abort();
}

void postgres_run_fleet_query(struct store *base, struct fleet_query *fleet_query)
{
    struct postgres_store *store = (struct postgres_store *)base;

    fleet_query->failed =
        !postgres_reach(store) || !give_back_strays(store) || !run(store, fleet_query);
    memcpy(fleet_query->message, base->message, MESSAGE_SIZE);
}
