#include "daemon/offline/offline.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "daemon/store/fleet_query.h"

struct store *offline_open_store(const struct service *service, const char *location,
                                 bool may_create, const char **name)
{
    /* A second run on this host need not wait for the lease of one that was cut short. */
    struct lease_holder lease_holder = {.name = "timerd --move-space",
                                        .instance_id = service->time.boot,
                                        .lease_ns = 60 * NS_PER_SECOND};
    char message[MESSAGE_SIZE];
    bool is_url = config_is_url(location);
    struct store *store = is_url ? postgres_store_open(location, &lease_holder, may_create, message)
                                 : sqlite_store_open(location, may_create, NULL, message);

    if (!store)
        log_error("%s", message);
    *name = store && is_url ? store->place : location;
    return store;
}

void offline_print_space(const struct space_host *space_host)
{
    const struct space_totals *totals = &space_host->space->totals;

    printf("space %s: %" PRIu64 " timers, %" PRIu64 " clocks, %" PRIu64 " tasks", space_host->name,
           totals->timers, totals->clocks, totals->durable_tasks);
}

static void print_spaces(const struct service *service)
{
    list_for_each(space_host, &service->space_hosts, struct space_host, link) {
        offline_print_space(space_host);
        putchar('\n');
    }
}

bool offline_check_store(struct service *service, const char *location)
{
    const char *name;
    struct store *store = offline_open_store(service, location, false, &name);
    bool whole =
        store && (space_load_all(service, store, name) || FAIL("%s", service->committer.failure));

    if (whole) {
        print_spaces(service);
        printf("%s is whole (format %d)\n", name, store->format);
    }
    if (store)
        store->close(store);
    return whole;
}

static void print_loss(const struct committer *committer, const struct wal_loss *loss)
{
    time_t seconds = committer->last_stored_ns / NS_PER_SECOND;
    char date[32];

    printf("%s\n", loss->fault);
    if (loss->commits > 0)
        printf("commits lost: at least %" PRIu32 "\n", loss->commits);
    else
        puts("commits lost: not known");
    if (seconds > 0 && strftime(date, sizeof date, "%FT%TZ", gmtime(&seconds)) > 0)
        printf("the last change that is left was stored at %s\n", date);
    if (loss->is_kept)
        printf("the log is kept as %s/" DAMAGED_WAL_FILE "\n", committer->name);
}

/* Makes the loss final, by the one commit that a daemon would make if it started and stopped. */
static bool accept_loss(struct service *service, struct store *store, const struct wal_loss *loss)
{
    /*
     * As after restoring a backup, the next start makes a new id for the store. That tells clients
     * that the store has gone back in time.
     */
    service->committer.meta.store_id = 0;
    service->committer.stopping = true;

    struct commit *commit = committer_take_commit(service);

    if (commit)
        store->commit(store, commit);
    if (!commit || commit->outcome != COMMIT_DONE)
        return FAIL("%s", commit ? commit->message : NO_MEMORY_MESSAGE);
    print_loss(&service->committer, loss);
    print_spaces(service);
    printf("%s is salvaged\n", service->committer.name);
    return true;
}

bool offline_salvage_store(struct service *service, const char *location)
{
    struct wal_loss loss = {0};

    if (config_is_url(location))
        return FAIL("--salvage is for a store in a folder");

    struct store *store = sqlite_store_open(location, false, &loss, service->committer.failure);
    bool is_usable = store && space_load_all(service, store, location);

    if (!is_usable)
        log_error("%s", service->committer.failure);
    else if (loss.fault[0])
        is_usable = accept_loss(service, store, &loss);
    else
        printf("%s is whole, and needs no salvage\n", location);
    if (store)
        store->close(store);
    return is_usable;
}
