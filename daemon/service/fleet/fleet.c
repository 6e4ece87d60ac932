#include "daemon/service/fleet/fleet.h"

#include <stdlib.h>

#include "daemon/core/space_remove.h"
#include "daemon/service/fleet/lease.h"
#include "daemon/service/request/spaces.h"
#include "daemon/service/session.h"

enum {
    DISMANTLE_STEPS = 1024,
    RENEWALS_PER_LEASE = 4,
};

void fleet_init(struct fleet *fleet)
{
    *fleet = (struct fleet){.review_ns = TIME_NEVER};
    list_init(&fleet->leases);
    list_init(&fleet->busy);
    list_init(&fleet->ruins);
    list_init(&fleet->wishes);
    list_init(&fleet->probe.link);
}

void fleet_free(struct service *service)
{
    struct fleet *fleet = &service->fleet;

    list_for_each(lease, &fleet->leases, struct lease, link)
        lease_free(lease);
    list_for_each(realm, &fleet->ruins, struct realm, link)
        realm_free(realm);
    if (fleet->errand)
        buffer_free(&fleet->errand->fetch.bodies);
    free(fleet->errand);
}

bool fleet_join(struct service *service, const struct tenant *tenant, const char *store_name)
{
    service->fleet.errand = calloc(1, sizeof *service->fleet.errand);
    service->fleet.tenant = *tenant;
    service->storage.in_use = service->fleet.errand != NULL;
    service->storage.name = store_name;
    return service->storage.in_use;
}

static struct lease *find_lease(const struct fleet *fleet, struct bytes space)
{
    list_for_each(lease, &fleet->leases, struct lease, link) {
        if (bytes_equal(space, bytes_of(lease->space)))
            return lease;
    }
    return NULL;
}

struct realm *fleet_find_realm(struct session *session, struct bytes space, struct result *result)
{
    struct service *service = session->service;
    struct realm *realm = realm_find(service, space);

    if (session->is_onlooker) {
        if (!realm && !(realm = realm_new_stand_in(service, space)))
            (void)REFUSE_NO_MEMORY(result);
        return realm;
    }

    struct lease *lease = realm ? realm->lease : find_lease(&service->fleet, space);

    if (!lease && !(lease = lease_ask(service, space, session->tenure)))
        (void)REFUSE_NO_MEMORY(result);
    return lease && lease_admit(lease, session, result) ? realm : NULL;
}

/* ---- Errands -------------------------------------------------------------------------------- */

void fleet_add_wish(struct fleet *fleet, struct wish *wish, enum errand_kind kind)
{
    wish->kind = kind;
    if (fleet->wish != wish)
        list_append_once(&fleet->wishes, &wish->link);
}

void fleet_withdraw_wish(struct fleet *fleet, struct wish *wish)
{
    list_remove(&wish->link);
    if (fleet->wish == wish)
        fleet->wish = NULL;
}

struct errand *fleet_take_errand(struct service *service)
{
    struct fleet *fleet = &service->fleet;
    struct errand *errand = fleet->errand;

    if (fleet->errand_is_out || list_is_empty(&fleet->wishes))
        return NULL;
    fleet->wish = list_first(&fleet->wishes, struct wish, link);
    fleet->errand_is_out = true;
    fleet->sent_ns = service_now(service).real_ns;
    list_remove(&fleet->wish->link);
    errand->kind = fleet->wish->kind;
    errand->fetch = (struct fetch){0};
    if (fleet->wish == &fleet->probe)
        errand->roll.after = INT64_MAX;
    else if (errand->kind == ERRAND_ROLL)
        errand->roll.after = container_of(fleet->wish, struct session, wish)->roll_after;
    else
        lease_describe_errand(container_of(fleet->wish, struct lease, wish), errand);
    return errand;
}

static void answer_wish(struct fleet *fleet, struct wish *wish, struct errand *errand)
{
    if (wish == &fleet->probe)
        return;
    if (wish->kind == ERRAND_ROLL)
        answer_with_roll(container_of(wish, struct session, wish), errand);
    else
        lease_note_errand(container_of(wish, struct lease, wish), errand);
}

void fleet_note_errand(struct service *service, struct errand *errand)
{
    struct fleet *fleet = &service->fleet;
    struct wish *wish = fleet->wish;
    bool is_away = errand->failed && !errand->fetch.damaged;

    fleet->errand_is_out = false;
    fleet->wish = NULL;
    storage_note_presence(&service->storage, is_away ? errand->message : NULL);
    if (wish)
        answer_wish(fleet, wish, errand);
    buffer_free(&errand->fetch.bodies);
    /* One after the other, each of the rest would wait as long to learn the same. */
    while (is_away && (wish = list_first(&fleet->wishes, struct wish, link))) {
        list_remove(&wish->link);
        answer_wish(fleet, wish, errand);
    }
}

/* ---- Turns ---------------------------------------------------------------------------------- */

void fleet_renew_all(struct service *service)
{
    struct fleet *fleet = &service->fleet;

    fleet->renew_ns = service_now(service).real_ns + fleet->tenant.lease_ns / RENEWALS_PER_LEASE;
    list_for_each(lease, &fleet->leases, struct lease, link)
        lease_renew(lease);
}

void fleet_return_all(struct service *service)
{
    list_for_each(lease, &service->fleet.leases, struct lease, link)
        lease_end(lease, LEASE_RETURNED);
}

static void review(struct service *service, int64_t now_ns)
{
    struct fleet *fleet = &service->fleet;

    fleet->review_ns = TIME_NEVER;
    list_for_each(lease, &fleet->leases, struct lease, link)
        lease_review(lease, now_ns);
    if (list_is_empty(&fleet->leases))
        return;
    if (now_ns >= fleet->renew_ns)
        fleet_renew_all(service);
    fleet->review_ns = time_min(fleet->review_ns, fleet->renew_ns);
}

/* With a lease, its renewals find out. */
static int64_t next_probe(const struct service *service)
{
    return service->storage.is_away && service->fleet.lease_count == 0 ? service->fleet.probe_ns
                                                                       : TIME_NEVER;
}

void fleet_turn(struct service *service)
{
    struct fleet *fleet = &service->fleet;

    if (!fleet_is_joined(fleet))
        return;

    int64_t now_ns = service_now(service).real_ns;

    if (now_ns >= fleet->review_ns)
        review(service, now_ns);
    if (now_ns >= next_probe(service)) {
        fleet->probe_ns = now_ns + NS_PER_SECOND;
        fleet_add_wish(fleet, &fleet->probe, ERRAND_ROLL);
    }

    struct lease *lease = list_first(&fleet->busy, struct lease, busy_link);
    struct realm *ruin = list_first(&fleet->ruins, struct realm, link);

    if (lease)
        lease_load_slice(lease);
    if (ruin && space_dismantle(ruin->space, DISMANTLE_STEPS))
        realm_free(ruin);
}

int64_t fleet_next_turn(const struct service *service)
{
    const struct fleet *fleet = &service->fleet;

    if (!list_is_empty(&fleet->busy) || !list_is_empty(&fleet->ruins))
        return INT64_MIN;
    return time_min(fleet->review_ns, next_probe(service));
}
