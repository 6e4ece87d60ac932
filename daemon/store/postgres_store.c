/* Opening the store: its URL and its tables. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/store/postgres_state.h"

/* Daemons that start together take turns. Bodies are not compressed, to spare the server. */
static const char schema[] =
    "DO $$ BEGIN"
    " PERFORM pg_advisory_xact_lock(x'746d7264'::int8);"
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
 * Without the first, a statement that was given up would wait on for a locked table. The others
 * have a commit planned once, in a way that still suits when the tables have grown.
 */
static const char session_settings[] =
    "SELECT set_config('lock_timeout', '1s', false), set_config('jit', 'off', false),"
    " set_config('plan_cache_mode', 'force_generic_plan', false),"
    " set_config('enable_seqscan', 'off', false)";

static const char *option_of(const PQconninfoOption *options, const char *keyword)
{
    while (options->keyword && strcmp(options->keyword, keyword) != 0)
        options++;
    return options->keyword && options->val ? options->val : "";
}

const char *postgres_store_name(const char *url, char name[static STORE_NAME_SIZE])
{
    /* libpq's own account of a fault would quote the URL. */
    static const char malformed[] = "the store's URL is malformed, or has an unknown option. In a "
                                    "password, write @ as %40, / as %2F and % as %25";
    PQconninfoOption *options = PQconninfoParse(url, NULL);

    if (!options)
        return malformed;

    const char *user = option_of(options, "user");
    const char *host = option_of(options, "host");
    const char *port = option_of(options, "port");
    const char *database = option_of(options, "dbname");
    /* Then these have part of the password. */
    bool is_cut_wrongly = strpbrk(user, "?=") || strchr(host, '@') || strchr(database, '@') ||
                          port[strspn(port, "0123456789,")] != '\0';

    snprintf(name, STORE_NAME_SIZE, "postgresql://%s%s%s%s%s/%s", user, *user ? "@" : "", host,
             *port ? ":" : "", port, database);
    PQconninfoFree(options);
    return is_cut_wrongly ? malformed : NULL;
}

/* A user who may not create tables can still use those that are there. */
static bool make_sure_of_tables(struct postgres_store *store)
{
    PGresult *rows = postgres_ask(store, "SELECT WHERE to_regclass('timerd_meta') IS NULL", NULL);
    bool are_missing = rows && PQntuples(rows) > 0;

    PQclear(rows);
    if (are_missing && !store->may_create)
        return postgres_fail(store, "there is no store here");
    return are_missing ? postgres_execute(store, schema) : store->connection != NULL;
}

static bool check_format(struct postgres_store *store)
{
    PGresult *rows = postgres_ask(store, "SELECT format, store_id FROM timerd_meta", NULL);

    if (!rows)
        return false;

    bool is_whole = PQntuples(rows) == 1;
    uint64_t format = is_whole ? postgres_number(rows, 0, 0) : 0;

    store->store_id = is_whole ? postgres_number(rows, 0, 1) : 0;
    PQclear(rows);
    if (!is_whole)
        return postgres_fail(store, "is damaged: the table 'timerd_meta' must have one row");
    return format == STORE_FORMAT ||
           postgres_fail(store,
                         "has format %" PRIu64 ", and this timerd knows format %d: use a newer one",
                         format, STORE_FORMAT);
}

/* An idle connection has nothing to read, unless the server has ended it. */
static bool is_alive(PGconn *connection)
{
    bool reads = true;

    /* Its last words, and then the end of the stream. */
    for (int i = 0; i < 2 && reads; i++)
        reads = PQconsumeInput(connection);
    return reads;
}

bool postgres_reach(struct postgres_store *store)
{
    if (store->connection && is_alive(store->connection))
        return true;
    postgres_disconnect(store);
    if (postgres_connect(store) && make_sure_of_tables(store) &&
        postgres_execute(store, session_settings) && check_format(store))
        return true;
    postgres_disconnect(store);
    return false;
}

/* The server vacuums by itself. */
static bool tidy(struct store *base)
{
    (void)base;
    return true;
}

static void close_store(struct store *base)
{
    struct postgres_store *store = (struct postgres_store *)base;

    postgres_disconnect(store);
    free(store->url);
    free(store);
}

struct store *postgres_store_open(const char *url, const struct tenant *tenant, bool may_create,
                                  char message[static MESSAGE_SIZE])
{
    struct postgres_store *store = malloc(sizeof *store);

    snprintf(message, MESSAGE_SIZE, "out of memory");
    if (!store)
        return NULL;
    *store = (struct postgres_store){
        .store = {postgres_load, postgres_commit, tidy, close_store, postgres_run_errand, ""},
        .tenant = *tenant,
        .url = strdup(url),
        .may_create = may_create,
    };

    const char *fault = store->url ? postgres_store_name(url, store->name) : "out of memory";

    if (!fault && (postgres_reach(store) || store->is_absent))
        return &store->store;
    snprintf(message, MESSAGE_SIZE, "%s", fault ? fault : store->store.message);
    close_store(&store->store);
    return NULL;
}
