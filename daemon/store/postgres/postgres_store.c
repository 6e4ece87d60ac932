/* Opening and closing the store. */
#include <stdio.h>
#include <stdlib.h>

#include "daemon/store/postgres/postgres_state.h"

/*
 * Without the first, a statement that was given up would wait on for a locked table. The others
 * have a commit planned once, in a way that still suits when the tables have grown.
 */
static const char session_settings[] =
    "SELECT set_config('lock_timeout', '1s', false), set_config('jit', 'off', false),"
    " set_config('plan_cache_mode', 'force_generic_plan', false),"
    " set_config('enable_seqscan', 'off', false)";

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
    if (postgres_connect(store) && postgres_open_tables(store) &&
        postgres_execute(store, session_settings))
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

struct store *postgres_store_open(const char *url, const struct lease_holder *lease_holder,
                                  bool may_create, char message[static MESSAGE_SIZE])
{
    struct postgres_store *store = malloc(sizeof *store);

    snprintf(message, MESSAGE_SIZE, "out of memory");
    if (!store)
        return NULL;
    *store = (struct postgres_store){
        .store = {.load = postgres_load,
                  .commit = postgres_commit,
                  .tidy = tidy,
                  .close = close_store,
                  .run_fleet_query = postgres_run_fleet_query,
                  .reads_ahead = true,
                  .place = store->name},
        .lease_holder = *lease_holder,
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
