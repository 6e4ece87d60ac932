#include "daemon/service/fleet/fleet.h"

#include <assert.h>
#include <stdlib.h>

#include "daemon/core/space.h"
#include "daemon/service/fleet/lease.h"
#include "daemon/service/reply/inspect.h"
#include "daemon/service/reply/reply.h"
#include "daemon/service/session.h"

enum {
    DISMANTLE_STEPS = 1024,
    RENEWALS_PER_LEASE = 4,
};

void fleet_init(struct fleet *fleet)
{
    /* The probe needs only an answer, so it asks for an empty list. */
    *fleet = (struct fleet){.review_ns = TIME_NEVER, .probe.after = INT64_MAX};
    list_init(&fleet->leases);
    list_init(&fleet->busy);
    list_init(&fleet->spaces_to_free);
    list_init(&fleet->pending_queries);
    list_init(&fleet->probe.link);
}

void fleet_free(struct service *service)
{
    struct fleet *fleet = &service->fleet;

    list_for_each(lease, &fleet->leases, struct lease, link)
        lease_free(lease);
    list_for_each(host, &fleet->spaces_to_free, struct space_host, link)
        space_host_free(host);
    if (fleet->query)
        buffer_free(&fleet->query->fetch.bodies);
    free(fleet->query);
}

bool fleet_join(struct service *service, const struct lease_holder *holder, const char *store_name)
{
    service->fleet.query = calloc(1, sizeof *service->fleet.query);
    service->fleet.holder = *holder;
    service->committer.in_use = service->fleet.query != NULL;
    service->committer.name = store_name;
    return service->committer.in_use;
}

static struct lease *find_lease(const struct fleet *fleet, struct bytes space)
{
    list_for_each(lease, &fleet->leases, struct lease, link) {
        if (bytes_equal(space, bytes_of(lease->space)))
            return lease;
    }
    return NULL;
}

static void evict(struct session *session, const struct result *why, bool in_order)
{
    bool awaits_release = session->fleet.awaits_release;
    struct result answer = {0};

    /* The output may begin in the middle of a frame, so it is sent either whole or not at all. */
    session->io.write_closed |= !in_order && buffer_size(&session->io.output) > 0;
    session_leave_space_host(session);
    if (!in_order)
        result_refuse(&answer, STATUS_UNKNOWN, "%s", why->message);
    if (awaits_release)
        reply_answer(session, session->request.seq, &answer, (struct attachments){0});
    reply_and_close(session, why->answer.status, why->message);
    session->io.muted = true;
}

void fleet_evict_sessions(struct space_host *host, const struct result *why, bool in_order)
{
    space_host_withdraw(host);
    list_for_each(session, &host->members, struct session, member_link)
        evict(session, why, in_order);
}

struct space_host *fleet_find_space_host(struct session *session, struct bytes space,
                                         struct result *result)
{
    struct service *service = session->service;
    struct space_host *host = space_host_find(service, space);

    if (session->is_read_only)
        return host ? host : space_host_new_stand_in(service, space);

    struct lease *lease = host ? host->lease : find_lease(&service->fleet, space);

    if (!lease)
        lease = lease_ask(service, space, session->fleet.tenure);
    return lease && lease_admit(lease, session, result) ? host : NULL;
}

/* ---- Queries -------------------------------------------------------------------------------- */

void fleet_queue_query(struct fleet *fleet, struct pending_query *pending,
                       enum fleet_query_kind kind)
{
    pending->kind = kind;
    if (fleet->asker != pending)
        list_append_once(&fleet->pending_queries, &pending->link);
}

void fleet_withdraw_query(struct fleet *fleet, struct pending_query *pending)
{
    list_remove(&pending->link);
    if (fleet->asker == pending)
        fleet->asker = NULL;
}

struct fleet_query *fleet_take_query(struct service *service)
{
    struct fleet *fleet = &service->fleet;
    struct fleet_query *query = fleet->query;

    if (fleet->query_is_out || list_is_empty(&fleet->pending_queries))
        return NULL;
    fleet->asker = list_first(&fleet->pending_queries, struct pending_query, link);
    fleet->query_is_out = true;
    fleet->sent_ns = service_now(service).real_ns;
    list_remove(&fleet->asker->link);
    query->kind = fleet->asker->kind;
    query->fetch = (struct fetch){0};
    if (query->kind == FLEET_QUERY_SPACE_LIST)
        query->space_list.after = fleet->asker->after;
    else
        lease_describe_query(container_of(fleet->asker, struct lease, pending_query), query);
    return query;
}

static void answer_query(struct fleet *fleet, struct pending_query *pending,
                         struct fleet_query *query)
{
    if (pending == &fleet->probe)
        return;
    if (pending->kind == FLEET_QUERY_SPACE_LIST)
        space_list_answer(container_of(pending, struct session, fleet.pending_query), query);
    else
        lease_note_query(container_of(pending, struct lease, pending_query), query);
}

void fleet_note_query(struct service *service, struct fleet_query *query)
{
    struct fleet *fleet = &service->fleet;
    struct pending_query *pending = fleet->asker;
    bool is_away = query->failed && !query->fetch.damaged;

    assert(fleet->query_is_out && query == fleet->query);
    fleet->query_is_out = false;
    fleet->asker = NULL;
    committer_note_presence(&service->committer, is_away ? query->message : NULL);
    if (pending)
        answer_query(fleet, pending, query);
    buffer_free(&query->fetch.bodies);
    /* The queries in line fail too, since each would wait as long only to learn the same. */
    while (is_away && (pending = list_first(&fleet->pending_queries, struct pending_query, link))) {
        list_remove(&pending->link);
        query->kind = pending->kind;
        answer_query(fleet, pending, query);
    }
}

/* ---- Turns ---------------------------------------------------------------------------------- */

void fleet_renew_all(struct service *service)
{
    struct fleet *fleet = &service->fleet;

    fleet->renew_ns = service_now(service).real_ns + fleet->holder.lease_ns / RENEWALS_PER_LEASE;
    list_for_each(lease, &fleet->leases, struct lease, link)
        lease_renew(lease);
}

void fleet_return_all(struct service *service)
{
    list_for_each(lease, &service->fleet.leases, struct lease, link)
        lease_end(lease, LEASE_RETURNED);
}

/* A daemon that has a lease needs no probe, since its renewals find out when the store is back. */
static int64_t next_probe(const struct service *service)
{
    return service->committer.is_away && service->fleet.lease_count == 0 ? service->fleet.probe_ns
                                                                         : TIME_NEVER;
}

void fleet_turn(struct service *service)
{
    struct fleet *fleet = &service->fleet;

    if (!fleet_is_joined(fleet))
        return;

    int64_t now_ns = service_now(service).real_ns;

    if (now_ns >= fleet->review_ns) {
        fleet->review_ns = TIME_NEVER;
        list_for_each(lease, &fleet->leases, struct lease, link)
            lease_review(lease, now_ns);
        if (fleet->lease_count > 0 && now_ns >= fleet->renew_ns)
            fleet_renew_all(service);
        if (fleet->lease_count > 0)
            fleet->review_ns = time_min(fleet->review_ns, fleet->renew_ns);
    }
    if (now_ns >= next_probe(service)) {
        fleet->probe_ns = now_ns + NS_PER_SECOND;
        fleet_queue_query(fleet, &fleet->probe, FLEET_QUERY_SPACE_LIST);
    }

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

    if (!list_is_empty(&fleet->busy) || !list_is_empty(&fleet->spaces_to_free))
        return INT64_MIN;
    return time_min(fleet->review_ns, next_probe(service));
}
