#include "daemon/core/prefetch.h"

#include "daemon/core/timer/in_flight.h"

enum {
    TIMER_BYTES = sizeof(struct timer) + 32, /* with a usual name and payload */
    TASK_BYTES = sizeof(struct task) + sizeof(struct origin) + 16,
    TRAIL_BYTES = sizeof(struct trail) + 32,
};

/* The timer itself must be warm. */
static void warm_around_timer(const struct timer *timer)
{
    name_entry_warm_around(&timer->entry);
    if (!timer->alarm.batched)
        heap_warm_around(&timer_timeline(timer)->heap, &timer->alarm);
}

/* A while after that. */
static void warm_removal(const struct timer *timer, size_t removals_before)
{
    name_entry_warm_group(&timer_owner(timer)->timers, &timer->entry);
    if (!timer->alarm.batched)
        heap_warm_moves(&timer_timeline(timer)->heap, &timer->alarm, removals_before);
}

void warm_timers(const struct client *owner, const struct bytes *names, size_t count)
{
    void *timers[WARM_BATCH];

    if (owner->timers.count < WARM_THINGS_MIN)
        return;
    name_tree_guess(&owner->timers, names, timers, count);
    for (size_t i = 0; i < count; i++)
        warm_bytes(timers[i], TIMER_BYTES);
    for (size_t i = 0; i < count; i++) {
        if (timers[i])
            warm_around_timer(timers[i]);
    }
    for (size_t i = 0; i < count; i++) {
        if (timers[i])
            warm_removal(timers[i], i);
    }
}

/* A task that is about to end, and what that leads to. Each step finds more of it. */
struct ending {
    size_t place; /* in the batch */
    const struct task *task;
    const struct trail *trail;
    const struct timer *timer;
    const struct task *next;
};

static const struct trail *trail_of_task(const struct task *task)
{
    return task && task->has_origin ? task->origin->trail : NULL;
}

static void warm_queue_and_trail(struct ending *ending)
{
    ending->trail = trail_of_task(ending->task);
    warm_bytes(ending->trail, TRAIL_BYTES);
    warm_bytes(ending->task->queue, sizeof(struct queue));
    warm_line(ending->task->queue_link.next);
    warm_line(ending->task->queue_link.prev);
    pool_warm_release(ending->task);
}

static void warm_timer_and_heap(struct ending *ending)
{
    heap_warm_top(&ending->task->queue->waiting);
    if (ending->trail) {
        ending->timer = ending->trail->timer;
        warm_bytes(ending->timer, TIMER_BYTES);
        pool_warm_release(ending->trail);
    }
}

static void warm_next_task(struct ending *ending)
{
    const struct alarm *next = heap_first(&ending->task->queue->waiting);

    ending->next = next ? container_of(next, struct task, alarm) : NULL;
    warm_bytes(ending->next, TASK_BYTES);
    if (ending->timer)
        warm_around_timer(ending->timer);
}

static void warm_next_trail(struct ending *ending)
{
    if (ending->next)
        warm_bytes(container_of(ending->next->queue_link.next, struct task, queue_link),
                   sizeof(struct task));
    warm_bytes(trail_of_task(ending->next), TRAIL_BYTES);
    if (ending->timer)
        warm_removal(ending->timer, ending->place);
}

void warm_tasks(const struct space *space, const uint64_t *ids, size_t count)
{
    static void (*const steps[])(struct ending *) = {
        warm_queue_and_trail,
        warm_timer_and_heap,
        warm_next_task,
        warm_next_trail,
    };
    uint32_t hashes[WARM_BATCH] = {0};
    struct table_node *nodes[WARM_BATCH];
    struct ending endings[WARM_BATCH];
    size_t found = 0;

    if (space->tasks.count < WARM_THINGS_MIN)
        return;
    for (size_t i = 0; i < count; i++)
        hashes[i] = hash_id(ids[i]);
    table_find_many(&space->tasks, hashes, nodes, count);
    for (size_t i = 0; i < count; i++) {
        warm_bytes(nodes[i], TASK_BYTES);
        if (nodes[i])
            endings[found++] =
                (struct ending){.place = i, .task = container_of(nodes[i], struct task, node)};
    }
    for (size_t step = 0; step < sizeof steps / sizeof *steps; step++) {
        for (size_t i = 0; i < found; i++)
            steps[step](&endings[i]);
    }
}

/* NULL for another kind of alarm. */
static const struct timer *timer_at(const struct heap *heap, uint32_t index)
{
    const struct alarm *alarm = heap->slots[index].alarm;

    return alarm->kind == ALARM_TIMER ? container_of(alarm, struct timer, alarm) : NULL;
}

/* An alarm rises by one level with a removal, and is warmed a step further at each. */
void warm_next_alarms(struct space *space, const struct heap *heap)
{
    uint32_t rising[HEAP_SCOUT_DEPTH];

    if (heap->count < WARM_THINGS_MIN)
        return;
    heap_scout(heap, &space->scouts, rising);

    const struct timer *near = timer_at(heap, rising[1]);

    warm_bytes(timer_at(heap, rising[2]), TIMER_BYTES);
    if (near)
        name_entry_warm_around(&near->entry);
    if ((near = timer_at(heap, rising[0])))
        name_entry_warm_group(&timer_owner(near)->timers, &near->entry);
}
