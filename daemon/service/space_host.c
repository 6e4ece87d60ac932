#include "daemon/service/space_host.h"

#include <stdlib.h>

#include "daemon/core/timer/date_change.h"
#include "daemon/service/fleet/lease.h"
#include "daemon/service/service.h"

/* A clock that freezes may resume this far back after a crash, plus the time that a commit takes.
 */
#define HEARTBEAT_NS (800 * NS_PER_MILLISECOND)

enum {
    PASS_STEPS = 256
};

void realm_withdraw(struct realm *realm)
{
    struct service *service = realm->service;

    if (realm->state == REALM_SERVED) {
        table_remove(&service->realm_index, &realm->node);
        counters_add(&service->retired, &realm->space->counters);
    }
    list_remove(&realm->link);
    list_remove(&realm->backlog_link);
    heap_move(&service->schedule, &realm->alarm, TIME_NEVER);
    realm->state = REALM_WITHDRAWN;
}

void realm_free(struct realm *realm)
{
    struct service *service = realm->service;

    realm_withdraw(realm);
    list_remove(&realm->dirty_link);
    heap_remove(&service->schedule, &realm->alarm);
    heap_release(&service->schedule);
    journal_close(&realm->journal);
    space_free(realm->space);
    free(realm);
}

static uint32_t hash_name(const struct service *service, struct bytes name)
{
    return (uint32_t)hash_bytes(service->core.hash_key, name);
}

struct realm *realm_new(struct service *service, struct bytes name)
{
    struct realm *realm = calloc(1, sizeof *realm);
    struct space *space = realm ? space_new(&service->core, service_now(service)) : NULL;

    if (!space || !heap_reserve(&service->schedule)) {
        if (space)
            space_free(space);
        free(realm);
        return NULL;
    }
    realm->service = service;
    realm->space = space;
    space->history_key = hash_bytes(service->core.hash_key, name);
    realm->alarm = alarm_make(ALARM_OTHER, 0, 0);
    bytes_copy(realm->name, name);
    list_init(&realm->dirty_link);
    list_init(&realm->backlog_link);
    list_init(&realm->gated);
    list_init(&realm->members);
    list_init(&realm->link);
    heap_push(&service->schedule, &realm->alarm, TIME_NEVER);
    return realm;
}

struct realm *realm_new_stand_in(struct service *service, struct bytes name)
{
    struct realm *realm = realm_new(service, name);

    if (realm) {
        realm->state = REALM_STAND_IN;
        list_append(&service->stand_ins, &realm->link);
    }
    return realm;
}

void realm_serve(struct realm *realm)
{
    struct service *service = realm->service;

    realm->state = REALM_SERVED;
    realm->number = ++service->realms_made;
    realm->space->quotas = config_quotas(service->config, realm->name);
    table_insert(&service->realm_index, &realm->node, hash_name(service, bytes_of(realm->name)));
    list_append(&service->realms, &realm->link);
}

struct realm *realm_find(const struct service *service, struct bytes name)
{
    struct table_node *node = table_find(&service->realm_index, hash_name(service, name));

    while (node && !bytes_equal(name, bytes_of(container_of(node, struct realm, node)->name)))
        node = table_find_next(node);
    return node ? container_of(node, struct realm, node) : NULL;
}

struct realm *realm_get(struct service *service, struct bytes name)
{
    struct realm *realm = realm_find(service, name);

    if (realm)
        return realm;
    while (!(realm = realm_new(service, name))) {
        if (!headroom_draw(&service->core.headroom, DEMAND_TRAFFIC))
            return NULL;
    }
    if (service->storage.in_use)
        journal_open(&realm->journal, realm->space, &service->storage.limits,
                     &service->storage.room, 1, 1, 0);
    realm_serve(realm);
    return realm;
}

void realm_set_time(struct realm *realm, struct moment system_now)
{
    system_now.real_ns =
        time_min(time_add(system_now.real_ns, realm->real_less_boottime_ns), REAL_END_NS);

    bool reset = date_was_reset(realm->space->now, system_now);

    space_set_time(realm->space, system_now);
    if (reset)
        appointments_review(realm->space, true);
}

struct space_figures realm_figures(const struct realm *realm)
{
    const struct space *space = realm->space;

    return (struct space_figures){space->client_index.count, space->totals.timers,
                                  space->totals.clocks, space->tasks.count,
                                  realm->journal.log_bytes};
}

bool realm_is_idle(const struct realm *realm)
{
    return realm->sessions == 0 && space_is_empty(realm->space);
}

uint64_t realm_pending_batch(const struct realm *realm)
{
    uint64_t latest = realm_has_store(realm) ? journal_latest(&realm->journal) : 0;

    return latest > realm->space->changes.committed ? latest : 0;
}

void realm_need_batch(struct realm *realm)
{
    changes_note(&realm->space->changes, CHANGE_PENDING, NULL);
}

static int64_t next_heartbeat(const struct realm *realm)
{
    return realm->may_need_heartbeat && !realm->journal.dirty
               ? realm->journal.sealed_real_ns + HEARTBEAT_NS
               : TIME_NEVER;
}

static int64_t next_compaction(struct realm *realm)
{
    return realm_has_store(realm) ? journal_next_compaction(&realm->journal) : TIME_NEVER;
}

bool realm_run_pass(struct realm *realm)
{
    space_run(realm->space, PASS_STEPS);
    if (next_compaction(realm) <= realm->space->now.real_ns)
        journal_compact(&realm->journal);
    if (next_heartbeat(realm) <= realm->space->now.real_ns) {
        realm->may_need_heartbeat = false;
        if (clocks_need_heartbeat(realm->space))
            realm_need_batch(realm);
    }
    return time_min(space_next_run(realm->space), next_compaction(realm)) <=
           realm->space->now.real_ns;
}

/* Returns whether the store still has a use for the realm. */
static bool follow_journal(struct realm *realm)
{
    struct journal *journal = &realm->journal;

    if (realm_is_idle(realm) && journal_is_stored(journal))
        realm_need_batch(realm); /* to drop its log */
    if (journal->dirty && !lease_is_locked_out(realm->lease))
        list_append_once(&realm->service->storage.dirty, &realm->dirty_link);
    space_set_store_behind(realm->space, journal_is_behind(journal));
    return realm_pending_batch(realm) != 0;
}

void realm_reschedule(struct realm *realm)
{
    if (!realm_is_running(realm))
        return;

    bool writing = realm_has_store(realm) && follow_journal(realm);

    if (realm->lease) {
        lease_note_use(realm->lease);
    } else if (!writing && realm_is_idle(realm)) {
        realm_free(realm);
        return;
    }

    int64_t now = realm->space->now.real_ns;
    int64_t next = time_min(space_next_run(realm->space),
                            time_min(next_heartbeat(realm), next_compaction(realm)));

    /* No earlier than now, so that it does not overtake the spaces that are waiting. */
    if (next != TIME_NEVER)
        next = time_min(time_subtract(time_max(next, now), realm->real_less_boottime_ns), TIME_END);
    heap_move(&realm->service->schedule, &realm->alarm, next);
}
