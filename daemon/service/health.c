#include "daemon/service/health.h"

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
