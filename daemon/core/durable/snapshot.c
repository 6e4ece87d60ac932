#include "daemon/core/durable/snapshot.h"

#include "daemon/core/durable/once_key.h"
#include "daemon/core/durable/reply_cache.h"
#include "daemon/core/space.h"
#include "daemon/core/timer/timer.h"

enum phase {
    CLOCKS,
    FLAGS,
    RULES,
    TIMERS,
    TASKS,
    ONCE_KEYS,
    LEDGERS,
    PHASES,
};

enum {
    RECORD_BYTES = 64, /* these two without a payload */
    TASK_BYTES = 104,
};

static void begin_phase(struct census *census)
{
    struct space *space = census->space;
    struct name_tree *trees[PHASES] = {
        [CLOCKS] = &space->durable.clocks, [FLAGS] = &space->durable.pauses,
        [RULES] = &space->rules,           [TIMERS] = &space->durable.timers,
        [TASKS] = &space->queues,
    };

    if (trees[census->phase])
        name_walk_start(&census->names, trees[census->phase], bytes_of("/"));
    if (census->phase == ONCE_KEYS)
        once_start_walk(space);
}

void census_start(struct census *census, struct space *space)
{
    *census = (struct census){.space = space};
    zone_uses_touch(space);
    begin_phase(census);
}

enum change_type census_kind(const struct census *census)
{
    static const enum change_type kinds[PHASES] = {
        CHANGE_CLOCK_PUT, CHANGE_FLAG_PUT, CHANGE_RULE_PUT,   CHANGE_TIMER_PUT,
        CHANGE_TASK_PUT,  CHANGE_ONCE_PUT, CHANGE_LEDGER_PUT,
    };

    return kinds[census->phase < PHASES ? census->phase : PHASES - 1];
}

void census_start_at(struct census *census, struct space *space, enum change_type kind)
{
    census_start(census, space);
    census_stop(census);
    for (census->phase = CLOCKS; census_kind(census) != kind;)
        census->phase++;
    begin_phase(census);
}

void census_stop(struct census *census)
{
    name_walk_stop(&census->names);
    task_walk_stop(&census->tasks);
}

/* Each of these records at most one thing, and returns false at the end of its phase. */

static bool step_named(struct census *census)
{
    const struct changes *changes = &census->space->changes;
    void *thing = name_walk_next(&census->names);

    if (!thing)
        return false;
    if (census->phase == FLAGS)
        changes_note(changes, CHANGE_FLAG_PUT, thing);
    else if (census->phase == RULES)
        changes_note(changes, CHANGE_RULE_PUT, thing);
    else if (census->phase == TIMERS && timer_settle(thing))
        changes_note(changes, CHANGE_TIMER_PUT, thing);
    else if (census->phase == CLOCKS && !clock_is_removed(thing))
        clock_record_with_ancestors(thing);
    return true;
}

static bool step_tasks(struct census *census)
{
    const struct task *task = task_walk_next(&census->tasks);
    struct queue *queue = task ? NULL : name_walk_next(&census->names);

    if (task && !task->ephemeral)
        changes_note(&census->space->changes, CHANGE_TASK_PUT, task);
    if (queue)
        task_walk_start(&census->tasks, queue);
    return task || queue;
}

static bool step_once_keys(struct census *census)
{
    const struct once *once = once_walk_next(census->space);

    if (once && once_is_answered(once))
        changes_note(&census->space->changes, CHANGE_ONCE_PUT, once);
    return once != NULL;
}

/* There is one for each client, and they hold only what is in flight, so this is one step. */
static bool step_ledgers(struct census *census)
{
    list_for_each(ledger, &census->space->ledgers, struct ledger, link) {
        ledger->unwritten = ledger->first;
        ledger_record(ledger);
    }
    return false;
}

bool census_run(struct census *census, int budget)
{
    static bool (*const steps[PHASES])(struct census *) = {
        step_named, step_named, step_named, step_named, step_tasks, step_once_keys, step_ledgers,
    };

    for (; budget > 0 && census->phase < PHASES; budget--) {
        if (!steps[census->phase](census) && ++census->phase < PHASES)
            begin_phase(census);
    }
    return census->phase == PHASES;
}

uint64_t census_estimate_change(enum change_type type, const void *thing)
{
    switch (type) {
    case CHANGE_TIMER_PUT:
        return RECORD_BYTES + timer_payload(thing).size;
    case CHANGE_TASK_PUT:
        return TASK_BYTES + task_payload(thing).size;
    case CHANGE_CLOCK_PUT:
    case CHANGE_FLAG_PUT:
    case CHANGE_RULE_PUT:
    case CHANGE_ONCE_PUT:
        return RECORD_BYTES;
    default:
        return 0;
    }
}

uint64_t census_estimate_bytes(const struct space *space)
{
    const struct client *durable = &space->durable;
    uint64_t things = durable->timers.count + durable->clocks.count + durable->pauses.count +
                      space->rules.count + space->once_keys.count;

    return things * RECORD_BYTES + space->totals.durable_tasks * TASK_BYTES +
           space->totals.durable_payload_bytes + space->changes.zone_bytes;
}
