#include "daemon/service/fleet/fleet.h"

#include <assert.h>
#include <stdlib.h>

#include "daemon/core/space.h"
#include "daemon/service/fleet/lease.h"
#include "daemon/service/reply/inspect.h"
#include "daemon/service/session.h"

enum {
    DISMANTLE_STEPS = 1024
};

void fleet_init(struct fleet *fleet)
{
    *fleet = (struct fleet){.review_ns = TIME_NEVER};
    query_queue_init(&fleet->queries);
    list_init(&fleet->lookups);
    list_init(&fleet->leases);
    list_init(&fleet->busy);
    list_init(&fleet->spaces_to_free);
    list_init(&fleet->drainers);
    list_init(&fleet->directory.publish_query.link);
    list_init(&fleet->directory.keys_query.link);
    list_init(&fleet->directory.review_query.link);
    list_init(&fleet->directory.waiting);
    list_init(&fleet->directory.asking);
    list_init(&fleet->wanted_query.link);
    list_init(&fleet->stand_in_query.link);
    list_init(&fleet->probe.link);
}

static void clear_query(struct fleet_query *query)
{
    buffer_free(&query->fetch.bodies);
    buffer_free(&query->keys);
    query->fetch.damaged = false;
}

void fleet_free(struct service *service)
{
    struct fleet *fleet = &service->fleet;

    lookups_free(service);
    list_for_each(lease, &fleet->leases, struct lease, link)
        lease_free(lease);
    list_for_each(host, &fleet->spaces_to_free, struct space_host, link)
        space_host_free(host);
    table_free(&fleet->lookup_index);
    table_free(&fleet->lease_index);
    buffer_free(&fleet->directory.keys);
    if (fleet->query)
        clear_query(fleet->query);
    free(fleet->query);
}

bool fleet_join(struct service *service, const struct lease_holder *holder, const char *store_name)
{
    service->fleet.query = calloc(1, sizeof *service->fleet.query);
    service->fleet.holder = *holder;
    service->committer.in_use = service->fleet.query != NULL;
    service->committer.name = store_name;
    fleet_publish(service);
    return service->committer.in_use;
}

bool fleet_is_loading(const struct service *service)
{
    list_for_each(lease, &service->fleet.leases, struct lease, link) {
        if (lease->state == LEASE_LOADING)
            return true;
    }
    return false;
}

void fleet_return_all(struct service *service)
{
    list_for_each(lease, &service->fleet.leases, struct lease, link)
        lease_end(lease, LEASE_RETURNED, "because its daemon is stopping");
}

/* ---- Queries -------------------------------------------------------------------------------- */

static bool describe_list(struct service *service, struct pending_query *pending,
                          struct fleet_query *query)
{
    /* The probe needs only an answer, so it asks for an empty list. */
    query->space_list.after =
        pending == &service->fleet.probe
            ? INT64_MAX
            : container_of(pending, struct fleet_state, list_query)->list_cursor;
    return true;
}

static void answer_list(struct service *service, struct pending_query *pending,
                        struct fleet_query *query)
{
    if (pending != &service->fleet.probe)
        space_list_answer(container_of(pending, struct session, fleet.list_query), query);
}

static const struct query_type list_type = {FLEET_QUERY_SPACE_LIST, describe_list, answer_list};

void fleet_list_spaces(struct session *session, uint64_t cursor)
{
    session->awaits_store = true;
    session->fleet.list_cursor = cursor;
    query_queue_add(&session->service->fleet.queries, &session->fleet.list_query, &list_type);
}

struct fleet_query *fleet_take_query(struct service *service)
{
    struct query_queue *queue = &service->fleet.queries;
    struct fleet_query *query = service->fleet.query;

    for (struct pending_query *pending; !queue->is_out && (pending = query_queue_pop(queue));) {
        query->kind = pending->type->kind;
        if (pending->type->describe(service, pending, query)) {
            queue->is_out = true;
            queue->asker = pending;
            queue->sent_ns = service_now(service).real_ns;
            return query;
        }
    }
    return NULL;
}

static void answer(struct service *service, struct pending_query *pending,
                   struct fleet_query *query)
{
    if (pending->type->answer)
        pending->type->answer(service, pending, query);
}

void fleet_note_query(struct service *service, struct fleet_query *query)
{
    struct query_queue *queue = &service->fleet.queries;
    struct pending_query *pending = queue->asker;
    bool is_away = query->failed && !query->fetch.damaged;

    assert(queue->is_out && query == service->fleet.query);
    queue->is_out = false;
    queue->asker = NULL;
    /* A store may answer queries and yet take no commit, so a daemon with a lease goes by those. */
    if (is_away || service->fleet.lease_index.count == 0)
        committer_note_presence(&service->committer, is_away ? query->message : NULL);
    if (pending)
        answer(service, pending, query);
    clear_query(query);
    /* The queries in line fail too, since each would wait as long only to learn the same. */
    while (is_away && (pending = query_queue_pop(queue)))
        answer(service, pending, query);
}

/* ---- Turns ---------------------------------------------------------------------------------- */

static void review_leases(struct service *service, int64_t now_ns)
{
    struct fleet *fleet = &service->fleet;

    fleet->review_ns = TIME_NEVER;
    list_for_each(lease, &fleet->leases, struct lease, link)
        lease_review(lease, now_ns);
    if (fleet->lease_index.count > 0 && now_ns >= fleet->renew_ns)
        leases_renew_all(service);
    if (fleet->lease_index.count > 0)
        fleet->review_ns = time_min(fleet->review_ns, fleet->renew_ns);
    drain_review(service);
}

/* A daemon that has a lease needs no probe, since its renewals show whether the store answers. */
static bool needs_probe(const struct fleet *fleet)
{
    return fleet_is_joined(fleet) && fleet->lease_index.count == 0 &&
           !list_is_linked(&fleet->probe.link) && fleet->queries.asker != &fleet->probe;
}

void fleet_turn(struct service *service)
{
    struct fleet *fleet = &service->fleet;

    if (!fleet_is_joined(fleet))
        return;

    int64_t now_ns = service_now(service).real_ns;

    if (now_ns >= fleet->review_ns)
        review_leases(service, now_ns);
    if (needs_probe(fleet))
        query_queue_plan(&fleet->queries, &fleet->probe, &list_type, now_ns + NS_PER_SECOND);
    query_queue_advance(&fleet->queries, now_ns);

    struct lease *lease = list_first(&fleet->busy, struct lease, busy_link);
    struct space_host *space_to_free = list_first(&fleet->spaces_to_free, struct space_host, link);

    if (lease)
        lease_load_slice(lease);
    if (space_to_free && space_dismantle(space_to_free->space, DISMANTLE_STEPS))
        space_host_free(space_to_free);
}

int64_t fleet_next_turn(const struct service *service)
{
    const struct fleet *fleet = &service->fleet;

    if (!list_is_empty(&fleet->busy) || !list_is_empty(&fleet->spaces_to_free) ||
        needs_probe(fleet))
        return INT64_MIN;
    return time_min(fleet->review_ns, fleet->queries.next_ns);
}
