/* Opening and closing the store, keeping it connected, and naming it without its password. */
#include <stdio.h>
#include <stdlib.h>

#include "daemon/store/postgres/postgres_state.h"

/*
 * An idle connection has nothing to read, unless the server has ended it. The first read may then
 * get the server's closing message, and only the second the end of the stream.
 */
static bool is_alive(PGconn *connection)
{
    if (!PQconsumeInput(connection))
        return false;
    return PQconsumeInput(connection);
}

bool postgres_reach(struct postgres_store *store)
{
    if (store->connection && is_alive(store->connection))
        return true;
    postgres_disconnect(store);
    if (postgres_connect(store) && postgres_open_tables(store) && postgres_apply_settings(store))
        return true;
    postgres_disconnect(store);
    return false;
}

static const char *option_of(const PQconninfoOption *options, const char *keyword)
{
    while (options->keyword && strcmp(options->keyword, keyword) != 0)
        options++;
    return options->keyword && options->val ? options->val : "";
}

/*
 * After a slip in a URL's punctuation, libpq takes the password for a part of something else:
 * "/db&password=x" is a database's name to it. Both libpq and the server quote such values in their
 * messages, so a URL like that must not be used at all.
 */
static bool has_stray_password(const PQconninfoOption *options)
{
    const char *port = option_of(options, "port");

    for (const PQconninfoOption *option = options; option->keyword; option++) {
        if (option->val && strcasestr(option->val, "password="))
            return true;
    }
    return strpbrk(option_of(options, "user"), "?&;=:") ||
           strpbrk(option_of(options, "host"), "?&;=@") ||
           strpbrk(option_of(options, "dbname"), "?&;=@") ||
           port[strspn(port, "0123456789,")] != '\0';
}

const char *postgres_store_name(const char *url, char name[static STORE_NAME_SIZE])
{
    /* libpq's own account of a fault would quote the URL. */
    static const char malformed[] =
        "the store's URL is malformed, or has an unknown option. The first option follows a ?, and "
        "the others an &. In a password, write @ as %40, / as %2F, & as %26 and % as %25";
    PQconninfoOption *options = PQconninfoParse(url, NULL);
    bool is_sound = options && !has_stray_password(options);

    name[0] = '\0';
    if (is_sound) {
        const char *user = option_of(options, "user");
        const char *port = option_of(options, "port");

        snprintf(name, STORE_NAME_SIZE, "postgresql://%s%s%s%s%s/%s", user, *user ? "@" : "",
                 option_of(options, "host"), *port ? ":" : "", port, option_of(options, "dbname"));
    }
    PQconninfoFree(options);
    return is_sound ? NULL : malformed;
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
                  .close = close_store,
                  .run_fleet_query = postgres_run_fleet_query,
                  .reads_ahead = true,
                  .place = store->name},
        .lease_holder = *lease_holder,
        .url = strdup(url),
        .may_create = may_create,
        .has_strays = true,
    };

    const char *fault = store->url ? postgres_store_name(url, store->name) : "out of memory";

    if (!fault && (postgres_reach(store) || store->is_absent))
        return &store->store;
    snprintf(message, MESSAGE_SIZE, "%s", fault ? fault : store->store.message);
    close_store(&store->store);
    return NULL;
}
