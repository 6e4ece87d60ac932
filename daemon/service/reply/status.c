#include "daemon/service/reply/status.h"

#include "daemon/service/access.h"
#include "proto/frame.h"

struct described {
    Timerd__DaemonStatus status;
    int64_t late_bounds_ns[LATE_BUCKETS];
    struct counters counters;
};

static void put_counters(struct described *described, const struct counters *counters)
{
    Timerd__DaemonStatus *status = &described->status;

    PUT(*status, sets, counters->sets);
    PUT(*status, cancels, counters->cancels);
    PUT(*status, fires, counters->fires);
    PUT(*status, missed, counters->missed);
    PUT(*status, tasks_started, counters->tasks_started);
    PUT(*status, tasks_done, counters->tasks_done);
    PUT(*status, tasks_failed, counters->tasks_failed);
    PUT(*status, tasks_dead, counters->tasks_dead);
    described->counters = *counters;
    for (int i = 0; i < LATE_BUCKETS; i++)
        described->late_bounds_ns[i] = counters_late_bound(i);
    status->late_bounds_ns = described->late_bounds_ns;
    status->late_counts = described->counters.late;
    status->n_late_bounds_ns = status->n_late_counts = LATE_BUCKETS;
}

Timerd__DaemonStatus *status_describe(struct session *session, struct result *result)
{
    struct service *service = session->service;
    const struct space *space = session->client->space;

    arena_reset(&service->reply_arena);

    struct described *described = arena_allocate(&service->reply_arena, sizeof *described);

    if (!described) {
        (void)REFUSE_NO_MEMORY(result);
        return NULL;
    }

    Timerd__DaemonStatus *status = &described->status;

    timerd__daemon_status__init(status);
    status->version = PACKAGE_VERSION;
    PUT(*status, pid, service->process.pid);
    PUT(*status, uptime_ns, service_now(service).real_ns - service->started_ns);
    status->store = (char *)service->committer.name;
    PUT_NONZERO(*status, store_full, service->committer.low);
    PUT_NONZERO(*status, store_away, service->committer.is_away);
    PUT_NONZERO(*status, not_served, session->space_host->state == SPACE_HOST_STAND_IN);
    PUT(*status, spaces, access_count_readable(session));
    status->space = session->space_host->name;
    PUT(*status, clients, space->clients.by_id.count);
    PUT(*status, timers, space->totals.timers);
    PUT(*status, clocks, space->totals.clocks);
    PUT(*status, queues, space->totals.queues);
    PUT(*status, tasks, space->queues.tasks.count);
    put_counters(described, &space->counters);
    PUT(*status, stored_bytes, session->space_host->journal.log_bytes);
    return status;
}
