#include "daemon/service/space_host.h"

#include <assert.h>
#include <stdlib.h>

#include "daemon/core/space.h"
#include "daemon/core/space_run.h"
#include "daemon/core/timer/date_change.h"
#include "daemon/service/fleet/lease.h"
#include "daemon/service/service.h"

/*
 * While a clock that freezes is running, an empty batch records the time this often. After a crash
 * such a clock may resume this far back, plus the time that a commit takes.
 */
#define HEARTBEAT_NS (800 * NS_PER_MILLISECOND)

enum {
    PASS_STEPS = 256
};

void space_host_withdraw(struct space_host *host)
{
    struct service *service = host->service;

    if (host->state == SPACE_HOST_SERVED) {
        table_remove(&service->space_host_index, &host->node);
        counters_add(&service->retired, &host->space->counters);
    }
    list_remove(&host->link);
    list_remove(&host->backlog_link);
    heap_move(&service->schedule, &host->alarm, TIME_NEVER);
    host->state = SPACE_HOST_WITHDRAWN;
}

void space_host_free(struct space_host *host)
{
    struct service *service = host->service;

    assert(host->sessions == 0);
    space_host_withdraw(host);
    list_remove(&host->dirty_link);
    heap_remove(&service->schedule, &host->alarm);
    heap_release(&service->schedule);
    journal_close(&host->journal);
    space_free(host->space);
    free(host);
}

uint32_t space_name_hash(const struct service *service, struct bytes name)
{
    return (uint32_t)hash_bytes(service->core.hash_key, name);
}

struct space_host *space_host_new(struct service *service, struct bytes name)
{
    struct space_host *host = calloc(1, sizeof *host);
    struct space *space = host ? space_new(&service->core, service_now(service)) : NULL;

    if (!space || !heap_reserve(&service->schedule)) {
        if (space)
            space_free(space);
        free(host);
        return NULL;
    }
    host->service = service;
    host->space = space;
    space->history_key = hash_bytes(service->core.hash_key, name);
    host->alarm = alarm_make(ALARM_OTHER, 0, 0);
    bytes_copy(host->name, name);
    list_init(&host->dirty_link);
    list_init(&host->backlog_link);
    list_init(&host->commit_waiting);
    list_init(&host->members);
    list_init(&host->link);
    heap_push(&service->schedule, &host->alarm, TIME_NEVER);
    return host;
}

struct space_host *space_host_new_stand_in(struct service *service, struct bytes name)
{
    struct space_host *host = space_host_new(service, name);

    if (host) {
        host->state = SPACE_HOST_STAND_IN;
        list_append(&service->stand_ins, &host->link);
    }
    return host;
}

void space_host_serve(struct space_host *host)
{
    struct service *service = host->service;

    assert(host->state == SPACE_HOST_LOADING);
    host->state = SPACE_HOST_SERVED;
    host->number = ++service->space_hosts_made;
    host->space->quotas = config_quotas(service->config, host->name);
    table_insert(&service->space_host_index, &host->node,
                 space_name_hash(service, bytes_of(host->name)));
    list_append(&service->space_hosts, &host->link);
}

struct space_host *space_host_find(const struct service *service, struct bytes name)
{
    struct table_node *node =
        table_find(&service->space_host_index, space_name_hash(service, name));

    while (node && !bytes_equal(name, bytes_of(container_of(node, struct space_host, node)->name)))
        node = table_find_next(node);
    return node ? container_of(node, struct space_host, node) : NULL;
}

struct space_host *space_host_get(struct service *service, struct bytes name)
{
    struct space_host *host = space_host_find(service, name);

    if (host)
        return host;
    host = space_host_new(service, name);
    if (!host)
        return NULL;
    if (service->committer.in_use)
        journal_open(&host->journal, host->space, &service->committer.limits,
                     &service->committer.disk_budget, 1, 1, 0);
    space_host_serve(host);
    return host;
}

void space_host_set_time(struct space_host *host, struct moment system_now)
{
    system_now.real_ns =
        time_min(time_add(system_now.real_ns, host->real_less_boottime_ns), REAL_END_NS);

    bool reset = date_was_reset(host->space->now, system_now);

    space_set_time(host->space, system_now);
    if (reset)
        date_change_review_all(host->space, true);
}

struct space_figures space_host_figures(const struct space_host *host)
{
    const struct space *space = host->space;

    return (struct space_figures){space->clients.by_id.count, space->totals.timers,
                                  space->totals.clocks, space->queues.tasks.count,
                                  host->journal.log_bytes};
}

bool space_host_is_idle(const struct space_host *host)
{
    return host->sessions == 0 && space_is_empty(host->space);
}

uint64_t space_host_pending_batch(const struct space_host *host)
{
    uint64_t latest = space_host_has_store(host) ? journal_latest(&host->journal) : 0;

    return latest > host->space->changes.committed ? latest : 0;
}

void space_host_need_batch(struct space_host *host)
{
    changes_note(&host->space->changes, CHANGE_PENDING, NULL);
}

static int64_t next_heartbeat(const struct space_host *host)
{
    return host->may_need_heartbeat && !host->journal.dirty
               ? host->journal.sealed_real_ns + HEARTBEAT_NS
               : TIME_NEVER;
}

static int64_t next_compaction(struct space_host *host)
{
    return space_host_has_store(host) ? journal_next_compaction(&host->journal) : TIME_NEVER;
}

bool space_host_run_pass(struct space_host *host)
{
    space_run(host->space, PASS_STEPS);
    if (next_compaction(host) <= host->space->now.real_ns)
        journal_compact(&host->journal);
    if (next_heartbeat(host) <= host->space->now.real_ns) {
        host->may_need_heartbeat = false;
        if (clocks_need_heartbeat(host->space))
            space_host_need_batch(host);
    }
    return time_min(space_next_run(host->space), next_compaction(host)) <= host->space->now.real_ns;
}

/* Acts on the state of the journal. Returns whether the space has changes that are not on disk. */
static bool follow_journal(struct space_host *host)
{
    struct journal *journal = &host->journal;

    if (space_host_is_idle(host) && journal_is_stored(journal))
        space_host_need_batch(host); /* to drop its log */
    if (journal->dirty && !lease_is_locked_out(host->lease))
        list_append_once(&host->service->committer.dirty, &host->dirty_link);
    space_set_store_behind(host->space, journal_is_behind(journal));
    return space_host_pending_batch(host) != 0;
}

void space_host_reschedule(struct space_host *host)
{
    if (!space_host_is_running(host))
        return;

    bool writing = space_host_has_store(host) && follow_journal(host);

    if (!host->lease && !writing && space_host_is_idle(host)) {
        space_host_free(host);
        return;
    }

    int64_t now = host->space->now.real_ns;
    int64_t next = time_min(space_next_run(host->space),
                            time_min(next_heartbeat(host), next_compaction(host)));

    /* No earlier than now, so that this space does not overtake the spaces that are waiting. */
    if (next != TIME_NEVER)
        next = time_min(time_subtract(time_max(next, now), host->real_less_boottime_ns), TIME_END);
    heap_move(&host->service->schedule, &host->alarm, next);
}
