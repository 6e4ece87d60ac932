#include "daemon/core/durable/snapshot.h"

#include "daemon/core/durable/once_key.h"
#include "daemon/core/durable/reply_cache.h"
#include "daemon/core/space.h"
#include "daemon/core/timer/timer.h"

enum {
    RECORD_BYTES = 64, /* the usual size of a record, without its payload */
    STEP_BYTES = 24,   /* the answer to one step of a transaction */
    TASK_BYTES = 104,  /* the same for a task, whose record is larger */
};

static void begin_kind(struct snapshot *snapshot, enum change_type kind)
{
    struct space *space = snapshot->space;
    struct name_tree *trees[CHANGE_REPLY_CACHE_PUT + 1] = {
        [CHANGE_CLOCK_PUT] = &space->durable.clocks,
        [CHANGE_FLAG_PUT] = &space->durable.pauses,
        [CHANGE_SETTINGS_PUT] = &space->queues.settings,
        [CHANGE_SOURCE_PUT] = &space->moves.sources,
        [CHANGE_VERDICT_PUT] = &space->moves.verdicts,
        [CHANGE_TIMER_PUT] = &space->durable.timers,
        [CHANGE_TASK_PUT] = &space->queues.by_name,
    };

    snapshot->kind = kind;
    if (trees[kind])
        name_walk_start(&snapshot->names, trees[kind], bytes_of("/"));
    if (kind == CHANGE_ONCE_PUT)
        once_keys_start_walk(space);
}

void snapshot_start(struct snapshot *snapshot, struct space *space, enum change_type kind)
{
    *snapshot = (struct snapshot){.space = space};
    zone_uses_touch(space);
    begin_kind(snapshot, kind);
}

void snapshot_stop(struct snapshot *snapshot)
{
    name_walk_stop(&snapshot->names);
    task_walk_stop(&snapshot->tasks);
}

/* Each step_ function records at most one object, and returns false at the end of its kind. */

static bool step_named(struct snapshot *snapshot)
{
    void *object = name_walk_next(&snapshot->names);

    if (!object)
        return false;
    if (snapshot->kind == CHANGE_CLOCK_PUT) {
        if (!clock_is_removed(object))
            clock_record_with_ancestors(object);
    } else if (snapshot->kind != CHANGE_TIMER_PUT || timer_apply_pending(object)) {
        changes_note(&snapshot->space->changes, snapshot->kind, object);
    }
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

bool snapshot_run(struct snapshot *snapshot, int budget)
{
    static const struct {
        bool (*step)(struct snapshot *snapshot);
        enum change_type next;
    } kinds[] = {
        [CHANGE_CLOCK_PUT] = {step_named, CHANGE_FLAG_PUT},
        [CHANGE_FLAG_PUT] = {step_named, CHANGE_SETTINGS_PUT},
        [CHANGE_SETTINGS_PUT] = {step_named, CHANGE_SOURCE_PUT},
        [CHANGE_SOURCE_PUT] = {step_named, CHANGE_VERDICT_PUT},
        [CHANGE_VERDICT_PUT] = {step_named, CHANGE_TIMER_PUT},
        [CHANGE_TIMER_PUT] = {step_named, CHANGE_TASK_PUT},
        [CHANGE_TASK_PUT] = {step_tasks, CHANGE_ONCE_PUT},
        [CHANGE_ONCE_PUT] = {step_once_keys, CHANGE_REPLY_CACHE_PUT},
    };

    for (; budget > 0 && snapshot->kind != CHANGE_REPLY_CACHE_PUT; budget--) {
        if (!kinds[snapshot->kind].step(snapshot))
            begin_kind(snapshot, kinds[snapshot->kind].next);
    }
    if (budget <= 0)
        return false;
    /*
     * A client has one reply cache, which holds only unacknowledged answers, so all are one step.
     */
    list_for_each(cache, &snapshot->space->reply_caches.all, struct reply_cache, link) {
        cache->unwritten = cache->first;
        reply_cache_record(cache);
    }
    return true;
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
    case CHANGE_SOURCE_PUT:
    case CHANGE_VERDICT_PUT:
        return RECORD_BYTES;
    case CHANGE_ONCE_PUT:
        return RECORD_BYTES + once_key_steps(object) * (uint64_t)STEP_BYTES;
    default:
        return 0;
    }
}

uint64_t snapshot_estimate_bytes(const struct space *space)
{
    const struct client *durable = &space->durable;
    uint64_t objects = durable->timers.count + durable->clocks.count + durable->pauses.count +
                       space->queues.settings.count + space->once_keys.by_key.count +
                       verdicts_count(&space->moves);

    return objects * RECORD_BYTES + space->totals.durable_tasks * TASK_BYTES +
           space->once_keys.steps * STEP_BYTES + space->totals.durable_payload_bytes +
           space->changes.zone_bytes;
}
