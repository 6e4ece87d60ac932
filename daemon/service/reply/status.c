/* The answer to GetStatus. See inspect.h. */
#include "daemon/service/access.h"
#include "daemon/service/reply/inspect.h"
#include "proto/frame.h"

Timerd__DaemonStatus *status_describe(struct session *session, struct result *result)
{
    struct service *service = session->service;
    struct space *space = session->client->space;

    arena_reset(&service->reply_arena);

    Timerd__DaemonStatus *status = arena_allocate(&service->reply_arena, sizeof *status);
    int64_t *bounds_ns = arena_allocate(&service->reply_arena, LATE_BUCKETS * sizeof *bounds_ns);

    if (!status || !bounds_ns) {
        (void)REFUSE_NO_MEMORY(result);
        return NULL;
    }
    timerd__daemon_status__init(status);
    status->version = PACKAGE_VERSION;
    PUT(*status, pid, service->process.pid);
    PUT(*status, uptime_ns, service_now(service).real_ns - service->started_ns);
    status->store = (char *)service->committer.name;
    PUT_NONZERO(*status, store_full, service->committer.low);
    PUT_NONZERO(*status, store_away, service->committer.is_away);
    PUT(*status, memory_used, memory_used(&service->core.memory));
    PUT(*status, memory_budget, service->core.memory.limit);
    PUT_NONZERO(*status, not_served, session->space_host->state == SPACE_HOST_STAND_IN);
    PUT(*status, spaces, access_count_readable(session));
    status->space = session->space_host->name;
    PUT(*status, clients, space->clients.by_id.count);
    PUT(*status, timers, space->totals.timers);
    PUT(*status, clocks, space->totals.clocks);
    PUT(*status, queues, space->totals.queues);
    PUT(*status, tasks, space->queues.tasks.count);
#define COUNTER(name, help) PUT(*status, name, space->counters.name);
#include "daemon/core/inspect/counters.def"
#undef COUNTER
    for (int i = 0; i < LATE_BUCKETS; i++)
        bounds_ns[i] = counters_late_bound(i);
    status->late_bounds_ns = bounds_ns;
    status->late_counts = space->counters.late;
    status->n_late_bounds_ns = status->n_late_counts = LATE_BUCKETS;
    PUT(*status, stored_bytes, session->space_host->journal.log_bytes);
    return status;
}
