#include "daemon/offline/common.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>

#include "daemon/service/log.h"
#include "daemon/store/sqlite/sqlite_store.h"

void offline_init(struct offline *offline)
{
    struct hash_key key = {0};

    if (getrandom(&key, sizeof key, 0) != sizeof key)
        log_warning("the system has no random numbers");
    service_init(&offline->service, system_time_source(&offline->time), key,
                 (struct process_identity){0});
}

struct store *offline_open_store(const struct offline *offline, const char *location,
                                 bool may_create, char name[static STORE_NAME_SIZE])
{
    /* A second run on this host need not wait for the lease of one that was cut short. */
    struct lease_holder lease_holder = {.name = "timerd --move-space",
                                        .instance_id = offline->service.time.boot,
                                        .lease_ns = 60 * NS_PER_SECOND};
    char message[MESSAGE_SIZE];
    bool is_url = config_is_url(location);
    struct store *store = is_url ? postgres_store_open(location, &lease_holder, may_create, message)
                                 : sqlite_store_open(location, may_create, message);

    if (!store)
        log_error("%s", message);
    else if (is_url)
        postgres_store_name(location, name);
    else
        snprintf(name, STORE_NAME_SIZE, "%s", location);
    return store;
}

void offline_print_space(const struct space_host *space_host)
{
    const struct space_totals *totals = &space_host->space->totals;

    printf("space %s: %" PRIu64 " timers, %" PRIu64 " clocks, %" PRIu64 " tasks", space_host->name,
           totals->timers, totals->clocks, totals->durable_tasks);
}

void offline_print_spaces(const struct service *service)
{
    list_for_each(space_host, &service->space_hosts, struct space_host, link) {
        offline_print_space(space_host);
        putchar('\n');
    }
}
