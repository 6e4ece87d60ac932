/* The tables: creating them, checking that they are the expected ones, and upgrading them. */
#include <assert.h>
#include <inttypes.h>

#include "common/system_clock.h"
#include "daemon/store/postgres/postgres_state.h"

/* Daemons that start together take turns at changing the tables. */
#define TAKE_TURNS " PERFORM pg_advisory_xact_lock(x'746d7264'::int8);"

/* Makes the tables of format 1. Bodies are not compressed, to spare the server. */
static const char create_statement[] =
    "DO $$ BEGIN" TAKE_TURNS
    " CREATE TABLE IF NOT EXISTS timerd_meta (format int8 NOT NULL, store_id int8 NOT NULL);"
    " IF EXISTS (SELECT FROM timerd_meta) THEN RETURN; END IF;"
    " INSERT INTO timerd_meta"
    "   VALUES (1, ('x' || md5(random()::text || clock_timestamp()))::bit(64)::int8 | 1);"
    " CREATE TABLE timerd_spaces ("
    "   name text COLLATE \"C\" PRIMARY KEY,"
    "   id int8 GENERATED ALWAYS AS IDENTITY UNIQUE,"
    "   owner text NOT NULL, seat int8, epoch int8 NOT NULL, tenure int8 NOT NULL,"
    "   renewed timestamptz NOT NULL, expires timestamptz NOT NULL, real_ns int8 NOT NULL,"
    "   first int8 NOT NULL DEFAULT 1, last int8 NOT NULL DEFAULT 0,"
    "   id_ceiling int8 NOT NULL DEFAULT 0, forgotten_id int8 NOT NULL DEFAULT 0,"
    "   clients int8 NOT NULL DEFAULT 0, timers int8 NOT NULL DEFAULT 0,"
    "   clocks int8 NOT NULL DEFAULT 0, tasks int8 NOT NULL DEFAULT 0,"
    "   stored_bytes int8 NOT NULL DEFAULT 0"
    " ) WITH (fillfactor = 50);"
    " CREATE TABLE timerd_batches ("
    "   space text COLLATE \"C\", number int8, checksum int8 NOT NULL, body bytea NOT NULL,"
    "   PRIMARY KEY (space, number));"
    " ALTER TABLE timerd_batches ALTER body SET STORAGE EXTERNAL;"
    " END $$";

/*
 * One transaction that raises the format by one, unless another daemon has just done so. While it
 * waits for a table, as it must during a pg_dump, the whole fleet's commits wait behind it. So it
 * gives up soon, and is tried again later.
 */
#define UPGRADE_FROM(format, changes)                                                              \
    [format] = "DO $$ BEGIN" TAKE_TURNS " SET LOCAL lock_timeout = '100ms';"                       \
               " UPDATE timerd_meta SET format = format + 1 WHERE format = " #format ";"           \
               " IF NOT FOUND THEN RETURN; END IF;" changes " END $$"

static const char *const upgrades[] = {
    /*
     * A daemon of format 1 reads the format only when it connects, so one that is running would go
     * on taking spaces, and would drop the fields of their records that it does not know. Because
     * `node` has no default, the statement with which it takes a space now fails. It can still
     * commit to the spaces that it holds, which no newer daemon has written to.
     */
    UPGRADE_FROM(1, " ALTER TABLE timerd_spaces ADD node text NOT NULL DEFAULT '',"
                    "   ADD id_lead int8 NOT NULL DEFAULT 0,"
                    "   ADD for_guests boolean NOT NULL DEFAULT false, ADD wanted timestamptz;"
                    " ALTER TABLE timerd_spaces ALTER node DROP DEFAULT;"
                    " CREATE INDEX timerd_spaces_wanted ON timerd_spaces (wanted)"
                    "   WHERE wanted IS NOT NULL;"
                    " CREATE TABLE timerd_daemons ("
                    "   seat int8 PRIMARY KEY, name text NOT NULL, address text NOT NULL,"
                    "   key bytea NOT NULL, draining boolean NOT NULL, expires timestamptz NOT NULL"
                    " ) WITH (fillfactor = 50);"),
};

static_assert(sizeof upgrades / sizeof *upgrades == STORE_FORMAT, "each format needs an upgrade");

/* Reads the store's id and format. Once they are known, they may change only by an upgrade. */
static bool read_meta(struct postgres_store *store)
{
    PGresult *rows = postgres_ask(store, "SELECT format, store_id FROM timerd_meta", NULL);

    if (!rows)
        return false;

    bool is_whole = PQntuples(rows) == 1;
    uint64_t format = is_whole ? postgres_number(rows, 0, 0) : 0;
    uint64_t store_id = is_whole ? postgres_number(rows, 0, 1) : 0;

    PQclear(rows);
    if (format == 0)
        return postgres_fail(store, "is damaged: the table 'timerd_meta' must have one row, with "
                                    "a format from 1");
    if (format > STORE_FORMAT)
        return postgres_fail(
            store, "has format %" PRIu64 ", and this timerd knows format %d: use a newer one",
            format, STORE_FORMAT);
    if (store->store.format != 0 && store_id != store->store_id)
        return postgres_fail(store, "holds another store than the one that this daemon has been "
                                    "using: put that one back, or restart the daemon");
    if ((int)format < store->store.format)
        return postgres_fail(store,
                             "has gone back to format %" PRIu64
                             ": restart the daemon when the restore is complete",
                             format);
    store->store.format = (int)format;
    store->store_id = store_id;
    return true;
}

bool postgres_prepare_to_write(struct postgres_store *store)
{
    char cause[MESSAGE_SIZE];

    do {
        if (!read_meta(store))
            return false;
        if (store->store.format == STORE_FORMAT)
            return true;
    } while (postgres_execute(store, upgrades[store->store.format]));
    store->retry_ns = system_clock_ns(CLOCK_MONOTONIC) + NS_PER_SECOND;
    /* The message starts with the store's name, which postgres_fail puts in front again. */
    memcpy(cause, store->store.message, sizeof cause);
    return postgres_fail(store, "cannot be upgraded from format %d%s", store->store.format,
                         cause + strlen(store->name));
}

/* It looks before it creates, so that a user who may not create tables can use existing ones. */
bool postgres_open_tables(struct postgres_store *store)
{
    PGresult *rows = postgres_ask(store, "SELECT WHERE to_regclass('timerd_meta') IS NULL", NULL);

    if (!rows)
        return false;

    bool are_missing = PQntuples(rows) > 0;

    PQclear(rows);
    if (are_missing && store->store.format != 0)
        return postgres_fail(store, "its tables are gone: restore them, or restart the daemon to "
                                    "begin with an empty store");
    if (are_missing && !store->may_create)
        return postgres_fail(store, "there is no store here");
    if (are_missing && !postgres_execute(store, create_statement))
        return false;
    return store->may_create ? postgres_prepare_to_write(store) : read_meta(store);
}
