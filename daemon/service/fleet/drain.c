/*
 * Draining a daemon: it releases each of its spaces as a ReleaseSpace would, and takes no more.
 * lookup.c then refuses its owners and sends its guests to other daemons.
 *
 * The Drain is answered when the last commit of each space is done. It fails if a lease runs out
 * first, because the store is away, or if it is undone meanwhile.
 */
#include "daemon/service/fleet/lease.h"
#include "daemon/service/log.h"
#include "daemon/service/reply/reply.h"
#include "daemon/service/session.h"

/*
 * The answer does not wait for a commit of the session's space. It could be lost with that space's
 * lease, and the client would send its Drain again after an undo.
 */
static void answer_drainers(struct fleet *fleet, const struct result *result)
{
    list_for_each(session, &fleet->drainers, struct session, fleet.waiting_link) {
        list_remove(&session->fleet.waiting_link);
        session->fleet.awaits_drain = false;
        reply_answer(session, session->request.seq, result, (struct attachments){0});
        if (session->client) {
            session->awaits_store = false;
            session_wake(session);
        } else {
            reply_and_close(session, STATUS_UNAVAILABLE, "this daemon has released its spaces");
        }
    }
}

static void set_draining(struct service *service, bool is_draining)
{
    if (service->fleet.is_draining == is_draining)
        return;
    log_info("%s", is_draining ? "draining: releasing every space, and taking no more"
                               : "no longer draining");
    service->fleet.is_draining = is_draining;
    fleet_publish(service);
}

void fleet_drain(struct session *session)
{
    struct fleet *fleet = &session->service->fleet;

    if (list_is_empty(&fleet->drainers))
        fleet->has_lost_lease = false;
    session->awaits_store = session->fleet.awaits_drain = true;
    list_append(&fleet->drainers, &session->fleet.waiting_link);
    set_draining(session->service, true);
    list_for_each(lease, &fleet->leases, struct lease, link)
        lease_end(lease, LEASE_FORFEITED, "because its daemon is draining");
    fleet->review_ns = 0;
}

void fleet_undo_drain(struct service *service)
{
    struct result refusal = {0};

    result_refuse(&refusal, STATUS_CONFLICT, "the drain was undone before it was complete");
    answer_drainers(&service->fleet, &refusal);
    set_draining(service, false);
}

void drain_review(struct service *service)
{
    struct fleet *fleet = &service->fleet;
    struct result result = {0};

    if (list_is_empty(&fleet->drainers))
        return;
    list_for_each(lease, &fleet->leases, struct lease, link) {
        if (lease->state != LEASE_BARRED)
            return;
    }
    if (fleet->has_lost_lease)
        result_refuse(&result, STATUS_UNKNOWN,
                      "this daemon serves no space any more, but the store has not confirmed the "
                      "release of each; such a space is free when its lease has run out");
    answer_drainers(fleet, &result);
}
