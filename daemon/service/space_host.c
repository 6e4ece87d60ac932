#include "daemon/service/space_host.h"

#include <stdlib.h>

#include "daemon/core/space_remove.h"
#include "daemon/core/space_run.h"
#include "daemon/core/timer/date_change.h"
#include "daemon/service/fleet/lease.h"
#include "daemon/service/service.h"

/* A clock that freezes may resume this far back after a crash, plus the time that a commit takes.
 */
#define HEARTBEAT_NS (800 * NS_PER_MILLISECOND)

enum {
    PASS_STEPS = 256
};

void space_host_withdraw(struct space_host *space_host)
{
    struct service *service = space_host->service;

    if (space_host->state == SPACE_HOST_SERVED) {
        table_remove(&service->space_host_index, &space_host->node);
        counters_add(&service->retired, &space_host->space->counters);
    }
    list_remove(&space_host->link);
    list_remove(&space_host->backlog_link);
    heap_move(&service->schedule, &space_host->alarm, TIME_NEVER);
    space_host->state = SPACE_HOST_WITHDRAWN;
}

void space_host_free(struct space_host *space_host)
{
    struct service *service = space_host->service;

    space_host_withdraw(space_host);
    list_remove(&space_host->dirty_link);
    heap_remove(&service->schedule, &space_host->alarm);
    heap_release(&service->schedule);
    journal_close(&space_host->journal);
    space_free(space_host->space);
    free(space_host);
}

static uint32_t hash_name(const struct service *service, struct bytes name)
{
    return (uint32_t)hash_bytes(service->core.hash_key, name);
}

struct space_host *space_host_new(struct service *service, struct bytes name)
{
    struct space_host *space_host = calloc(1, sizeof *space_host);
    struct space *space = space_host ? space_new(&service->core, service_now(service)) : NULL;

    if (!space || !heap_reserve(&service->schedule)) {
        if (space)
            space_free(space);
        free(space_host);
        return NULL;
    }
    space_host->service = service;
    space_host->space = space;
    space->history_key = hash_bytes(service->core.hash_key, name);
    space_host->alarm = alarm_make(ALARM_OTHER, 0, 0);
    bytes_copy(space_host->name, name);
    list_init(&space_host->dirty_link);
    list_init(&space_host->backlog_link);
    list_init(&space_host->commit_waiting);
    list_init(&space_host->members);
    list_init(&space_host->link);
    heap_push(&service->schedule, &space_host->alarm, TIME_NEVER);
    return space_host;
}

struct space_host *space_host_new_stand_in(struct service *service, struct bytes name)
{
    struct space_host *space_host = space_host_new(service, name);

    if (space_host) {
        space_host->state = SPACE_HOST_STAND_IN;
        list_append(&service->stand_ins, &space_host->link);
    }
    return space_host;
}

void space_host_serve(struct space_host *space_host)
{
    struct service *service = space_host->service;

    space_host->state = SPACE_HOST_SERVED;
    space_host->number = ++service->space_hosts_made;
    space_host->space->quotas = config_quotas(service->config, space_host->name);
    table_insert(&service->space_host_index, &space_host->node,
                 hash_name(service, bytes_of(space_host->name)));
    list_append(&service->space_hosts, &space_host->link);
}

struct space_host *space_host_find(const struct service *service, struct bytes name)
{
    struct table_node *node = table_find(&service->space_host_index, hash_name(service, name));

    while (node && !bytes_equal(name, bytes_of(container_of(node, struct space_host, node)->name)))
        node = table_find_next(node);
    return node ? container_of(node, struct space_host, node) : NULL;
}

struct space_host *space_host_get(struct service *service, struct bytes name)
{
    struct space_host *space_host = space_host_find(service, name);

    if (space_host)
        return space_host;
    space_host = space_host_new(service, name);
    if (!space_host)
        return NULL;
    if (service->committer.in_use)
        journal_open(&space_host->journal, space_host->space, &service->committer.limits,
                     &service->committer.disk_budget, 1, 1, 0);
    space_host_serve(space_host);
    return space_host;
}

void space_host_set_time(struct space_host *space_host, struct moment system_now)
{
    system_now.real_ns =
        time_min(time_add(system_now.real_ns, space_host->real_less_boottime_ns), REAL_END_NS);

    bool reset = date_was_reset(space_host->space->now, system_now);

    space_set_time(space_host->space, system_now);
    if (reset)
        date_change_review_all(space_host->space, true);
}

struct space_figures space_host_figures(const struct space_host *space_host)
{
    const struct space *space = space_host->space;

    return (struct space_figures){space->clients.by_id.count, space->totals.timers,
                                  space->totals.clocks, space->queues.tasks.count,
                                  space_host->journal.log_bytes};
}

bool space_host_is_idle(const struct space_host *space_host)
{
    return space_host->sessions == 0 && space_is_empty(space_host->space);
}

uint64_t space_host_pending_batch(const struct space_host *space_host)
{
    uint64_t latest = space_host_has_store(space_host) ? journal_latest(&space_host->journal) : 0;

    return latest > space_host->space->changes.committed ? latest : 0;
}

void space_host_need_batch(struct space_host *space_host)
{
    changes_note(&space_host->space->changes, CHANGE_PENDING, NULL);
}

static int64_t next_heartbeat(const struct space_host *space_host)
{
    return space_host->may_need_heartbeat && !space_host->journal.dirty
               ? space_host->journal.sealed_real_ns + HEARTBEAT_NS
               : TIME_NEVER;
}

static int64_t next_compaction(struct space_host *space_host)
{
    return space_host_has_store(space_host) ? journal_next_compaction(&space_host->journal)
                                            : TIME_NEVER;
}

bool space_host_run_pass(struct space_host *space_host)
{
    space_run(space_host->space, PASS_STEPS);
    if (next_compaction(space_host) <= space_host->space->now.real_ns)
        journal_compact(&space_host->journal);
    if (next_heartbeat(space_host) <= space_host->space->now.real_ns) {
        space_host->may_need_heartbeat = false;
        if (clocks_need_heartbeat(space_host->space))
            space_host_need_batch(space_host);
    }
    return time_min(space_next_run(space_host->space), next_compaction(space_host)) <=
           space_host->space->now.real_ns;
}

/* Returns whether the store still has a use for the space host. */
static bool follow_journal(struct space_host *space_host)
{
    struct journal *journal = &space_host->journal;

    if (space_host_is_idle(space_host) && journal_is_stored(journal))
        space_host_need_batch(space_host); /* to drop its log */
    if (journal->dirty && !lease_is_locked_out(space_host->lease))
        list_append_once(&space_host->service->committer.dirty, &space_host->dirty_link);
    space_set_store_behind(space_host->space, journal_is_behind(journal));
    return space_host_pending_batch(space_host) != 0;
}

void space_host_reschedule(struct space_host *space_host)
{
    if (!space_host_is_running(space_host))
        return;

    bool writing = space_host_has_store(space_host) && follow_journal(space_host);

    if (!space_host->lease && !writing && space_host_is_idle(space_host)) {
        space_host_free(space_host);
        return;
    }

    int64_t now = space_host->space->now.real_ns;
    int64_t next = time_min(space_next_run(space_host->space),
                            time_min(next_heartbeat(space_host), next_compaction(space_host)));

    /* No earlier than now, so that it does not overtake the spaces that are waiting. */
    if (next != TIME_NEVER)
        next = time_min(time_subtract(time_max(next, now), space_host->real_less_boottime_ns),
                        TIME_END);
    heap_move(&space_host->service->schedule, &space_host->alarm, next);
}
