#include "daemon/service/health.h"

#include "daemon/service/session.h"

#define PROBE_LASTS_NS NS_PER_SECOND

const char *health_not_ready(const struct service *service, bool may_name)
{
    const char *upstream_fault = service->relays.upstream.fault;

    if (service->committer.is_away)
        return "the store is away";
    if (service->committer.low)
        return "the store is full";
    if (service->fleet.is_draining)
        return "the daemon is draining";
    if (*upstream_fault)
        return may_name ? upstream_fault : "the upstream cannot be reached";
    return NULL;
}

bool health_is_known(struct service *service)
{
    struct relay_upstream *upstream = &service->relays.upstream;

    /* An upstream that is away is probed all the time. */
    if (*upstream->fault || service_now(service).real_ns < upstream->known_until_ns)
        return true;
    upstream->wants_probe = true;
    return false;
}

void health_note_probe(struct service *service, const char *fault)
{
    struct relay_upstream *upstream = &service->relays.upstream;

    relay_note_upstream(service, fault);
    upstream->known_until_ns = service_now(service).real_ns + PROBE_LASTS_NS;
    if (!upstream->wants_probe)
        return;
    upstream->wants_probe = false;
    list_for_each(session, &service->admitted, struct session, admitted_link) {
        if (!session->client && !session->relay)
            session_retry(session);
    }
}
