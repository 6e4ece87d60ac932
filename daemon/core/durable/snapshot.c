#include "daemon/core/durable/snapshot.h"

#include "daemon/core/durable/once_key.h"
#include "daemon/core/durable/reply_cache.h"
#include "daemon/core/space.h"
#include "daemon/core/timer/timer.h"

enum phase {
    CLOCKS,
    FLAGS,
    QUEUE_SETTINGS,
    TIMERS,
    TASKS,
    ONCE_KEYS,
    REPLY_CACHES,
    PHASES,
};

enum {
    RECORD_BYTES = 64, /* these two without a payload */
    TASK_BYTES = 104,
};

static void begin_phase(struct snapshot *snapshot)
{
    struct space *space = snapshot->space;
    struct name_tree *trees[PHASES] = {
        [CLOCKS] = &space->durable.clocks,          [FLAGS] = &space->durable.pauses,
        [QUEUE_SETTINGS] = &space->queues.settings, [TIMERS] = &space->durable.timers,
        [TASKS] = &space->queues.by_name,
    };

    if (trees[snapshot->phase])
        name_walk_start(&snapshot->names, trees[snapshot->phase], bytes_of("/"));
    if (snapshot->phase == ONCE_KEYS)
        once_keys_start_walk(space);
}

void snapshot_start(struct snapshot *snapshot, struct space *space)
{
    *snapshot = (struct snapshot){.space = space};
    zone_uses_touch(space);
    begin_phase(snapshot);
}

enum change_type snapshot_kind(const struct snapshot *snapshot)
{
    static const enum change_type kinds[PHASES] = {
        CHANGE_CLOCK_PUT, CHANGE_FLAG_PUT, CHANGE_SETTINGS_PUT,    CHANGE_TIMER_PUT,
        CHANGE_TASK_PUT,  CHANGE_ONCE_PUT, CHANGE_REPLY_CACHE_PUT,
    };

    return kinds[snapshot->phase < PHASES ? snapshot->phase : PHASES - 1];
}

void snapshot_start_at(struct snapshot *snapshot, struct space *space, enum change_type kind)
{
    snapshot_start(snapshot, space);
    snapshot_stop(snapshot);
    for (snapshot->phase = CLOCKS; snapshot_kind(snapshot) != kind;)
        snapshot->phase++;
    begin_phase(snapshot);
}

void snapshot_stop(struct snapshot *snapshot)
{
    name_walk_stop(&snapshot->names);
    task_walk_stop(&snapshot->tasks);
}

/* Each of these records at most one thing, and returns false at the end of its phase. */

static bool step_named(struct snapshot *snapshot)
{
    const struct changes *changes = &snapshot->space->changes;
    void *object = name_walk_next(&snapshot->names);

    if (!object)
        return false;
    if (snapshot->phase == FLAGS)
        changes_note(changes, CHANGE_FLAG_PUT, object);
    else if (snapshot->phase == QUEUE_SETTINGS)
        changes_note(changes, CHANGE_SETTINGS_PUT, object);
    else if (snapshot->phase == TIMERS && timer_apply_pending(object))
        changes_note(changes, CHANGE_TIMER_PUT, object);
    else if (snapshot->phase == CLOCKS && !clock_is_removed(object))
        clock_record_with_ancestors(object);
    return true;
}

static bool step_tasks(struct snapshot *snapshot)
{
    const struct task *task = task_walk_next(&snapshot->tasks);
    struct queue *queue = task ? NULL : name_walk_next(&snapshot->names);

    if (task && !task->ephemeral)
        changes_note(&snapshot->space->changes, CHANGE_TASK_PUT, task);
    if (queue)
        task_walk_start(&snapshot->tasks, queue);
    return task || queue;
}

static bool step_once_keys(struct snapshot *snapshot)
{
    const struct once_key *once = once_keys_walk_next(snapshot->space);

    if (once && once_key_is_answered(once))
        changes_note(&snapshot->space->changes, CHANGE_ONCE_PUT, once);
    return once != NULL;
}

/* There is one for each client, and they hold only what is in flight, so this is one step. */
static bool step_reply_caches(struct snapshot *snapshot)
{
    list_for_each(cache, &snapshot->space->reply_caches.all, struct reply_cache, link) {
        cache->unwritten = cache->first;
        reply_cache_record(cache);
    }
    return false;
}

bool snapshot_run(struct snapshot *snapshot, int budget)
{
    static bool (*const steps[PHASES])(struct snapshot *) = {
        step_named, step_named,     step_named,        step_named,
        step_tasks, step_once_keys, step_reply_caches,
    };

    for (; budget > 0 && snapshot->phase < PHASES; budget--) {
        if (!steps[snapshot->phase](snapshot) && ++snapshot->phase < PHASES)
            begin_phase(snapshot);
    }
    return snapshot->phase == PHASES;
}

uint64_t snapshot_estimate_change(enum change_type type, const void *object)
{
    switch (type) {
    case CHANGE_TIMER_PUT:
        return RECORD_BYTES + timer_payload(object).size;
    case CHANGE_TASK_PUT:
        return TASK_BYTES + task_payload(object).size;
    case CHANGE_CLOCK_PUT:
    case CHANGE_FLAG_PUT:
    case CHANGE_SETTINGS_PUT:
    case CHANGE_ONCE_PUT:
        return RECORD_BYTES;
    default:
        return 0;
    }
}

uint64_t snapshot_estimate_bytes(const struct space *space)
{
    const struct client *durable = &space->durable;
    uint64_t objects = durable->timers.count + durable->clocks.count + durable->pauses.count +
                       space->queues.settings.count + space->once_keys.by_key.count;

    return objects * RECORD_BYTES + space->totals.durable_tasks * TASK_BYTES +
           space->totals.durable_payload_bytes + space->changes.zone_bytes;
}
