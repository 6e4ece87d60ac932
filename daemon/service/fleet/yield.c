/*
 * Gives a space that has no owner here to an owner on another daemon.
 *
 * 1. A commit tells the store that this daemon holds the space only for guests.
 * 2. The owner's daemon sees that, and marks the space as wanted (lookup.c).
 * 3. This daemon asks five times a second which of its spaces are wanted, and gives those back,
 *    whether they are served or still loading. The guests connect again.
 * 4. The mark keeps the guests' daemons from taking the space, so the owner's daemon gets it.
 *
 * All of that goes through the store, so it needs no port, and no connection that lasts. If an
 * owner has come here meanwhile, it keeps the space. So does one that may only have lost its
 * connection: see lease_note_owner_left.
 */
#include "daemon/service/fleet/lease.h"
#include "daemon/service/log.h"
#include "daemon/service/service.h"

#define ASK_EVERY_NS (200 * NS_PER_MILLISECOND)

static bool may_yield(const struct lease *lease)
{
    return lease_is_held(lease) && lease_is_for_guests(lease);
}

static bool describe(struct service *service, struct pending_query *pending,
                     struct fleet_query *query)
{
    (void)pending;
    (void)query;
    list_for_each(lease, &service->fleet.leases, struct lease, link) {
        if (lease_is_held(lease) && lease->for_guests)
            return true;
    }
    return false;
}

static void answer(struct service *service, struct pending_query *pending,
                   struct fleet_query *query)
{
    (void)pending;
    for (size_t i = 0; !query->failed && i < query->space_list.count; i++) {
        struct lease *lease = lease_find(service, bytes_of(query->space_list.entries[i].name));

        if (lease && may_yield(lease)) {
            log_info("yielding the space '%s' to an owner on another daemon", lease->space);
            lease_end(lease, LEASE_RETURNED, "to an owner on another daemon");
        }
    }
    yield_watch(service);
}

void yield_watch(struct service *service)
{
    static const struct query_type type = {FLEET_QUERY_WANTED_LIST, describe, answer};

    query_queue_plan(&service->fleet.queries, &service->fleet.wanted_query, &type,
                     service_now(service).real_ns + ASK_EVERY_NS);
}
