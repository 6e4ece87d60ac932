/*
 * Prefetching of the timers and tasks that the next requests or fires will touch.
 *
 * With a million timers, most of a request's time goes to cache misses. These functions ask for the
 * memory of a whole batch in stages, so that the misses overlap (see common/prefetch.h). They
 * change nothing that a client can see, and do nothing in a small space.
 */
#include "common/prefetch.h"
#include "daemon/core/space.h"
#include "daemon/core/timer/in_flight.h"

enum {
    TIMER_BYTES = sizeof(struct timer) + 32, /* with a name and a payload of the usual size */
    TASK_BYTES = sizeof(struct task) + sizeof(struct fired_by) + 16,
    IN_FLIGHT_BYTES = sizeof(struct in_flight) + 32,
};

/* The second stage for a timer. It reads the timer, which the first stage has prefetched. */
static void prefetch_around_timer(const struct timer *timer)
{
    name_entry_prefetch_around(&timer->entry);
    if (!timer->alarm.batched)
        heap_prefetch_around(&timer_timeline(timer)->heap, &timer->alarm);
}

/* The third stage: what removing the timer touches, after `removals_before` other removals. */
static void prefetch_removal(const struct timer *timer, size_t removals_before)
{
    name_entry_prefetch_group(&timer_owner(timer)->timers, &timer->entry);
    if (!timer->alarm.batched)
        heap_prefetch_moves(&timer_timeline(timer)->heap, &timer->alarm, removals_before);
}

void prefetch_timers(const struct client *owner, const struct bytes *names, size_t count)
{
    void *timers[PREFETCH_BATCH];

    if (owner->timers.count < PREFETCH_OBJECTS_MIN)
        return;
    name_tree_guess(&owner->timers, names, timers, count);
    for (size_t i = 0; i < count; i++)
        prefetch_bytes(timers[i], TIMER_BYTES);
    for (size_t i = 0; i < count; i++) {
        if (timers[i])
            prefetch_around_timer(timers[i]);
    }
    for (size_t i = 0; i < count; i++) {
        if (timers[i])
            prefetch_removal(timers[i], i);
    }
}

/*
 * A task that is about to end, and the objects that its end will touch. Each stage reads what the
 * previous stage prefetched, and fills in more of these pointers.
 */
struct ending {
    size_t place; /* its index in the batch */
    const struct task *task;
    const struct in_flight *in_flight;
    const struct timer *timer;
    const struct task *next; /* the task that will start after it */
};

static const struct in_flight *in_flight_of_task(const struct task *task)
{
    return task && task->has_fired_by ? task->fired_by->in_flight : NULL;
}

static void prefetch_queue_and_in_flight(struct ending *ending)
{
    ending->in_flight = in_flight_of_task(ending->task);
    prefetch_bytes(ending->in_flight, IN_FLIGHT_BYTES);
    prefetch_bytes(ending->task->queue, sizeof(struct queue));
    prefetch_line(ending->task->queue_link.next);
    prefetch_line(ending->task->queue_link.prev);
    pool_prefetch_release(ending->task);
}

static void prefetch_timer_and_heap(struct ending *ending)
{
    heap_prefetch_top(&ending->task->queue->waiting);
    if (ending->in_flight) {
        ending->timer = ending->in_flight->timer;
        prefetch_bytes(ending->timer, TIMER_BYTES);
        pool_prefetch_release(ending->in_flight);
    }
}

static void prefetch_next_task(struct ending *ending)
{
    const struct alarm *next = heap_first(&ending->task->queue->waiting);

    ending->next = next ? container_of(next, struct task, alarm) : NULL;
    prefetch_bytes(ending->next, TASK_BYTES);
    if (ending->timer)
        prefetch_around_timer(ending->timer);
}

static void prefetch_next_in_flight(struct ending *ending)
{
    if (ending->next)
        prefetch_bytes(container_of(ending->next->queue_link.next, struct task, queue_link),
                       sizeof(struct task));
    prefetch_bytes(in_flight_of_task(ending->next), IN_FLIGHT_BYTES);
    if (ending->timer)
        prefetch_removal(ending->timer, ending->place);
}

void prefetch_tasks(const struct space *space, const uint64_t *ids, size_t count)
{
    static void (*const steps[])(struct ending *) = {
        prefetch_queue_and_in_flight,
        prefetch_timer_and_heap,
        prefetch_next_task,
        prefetch_next_in_flight,
    };
    uint32_t hashes[PREFETCH_BATCH] = {0};
    struct table_node *nodes[PREFETCH_BATCH];
    struct ending endings[PREFETCH_BATCH];
    size_t found = 0;

    if (space->queues.tasks.count < PREFETCH_OBJECTS_MIN)
        return;
    for (size_t i = 0; i < count; i++)
        hashes[i] = hash_id(ids[i]);
    table_find_many(&space->queues.tasks, hashes, nodes, count);
    for (size_t i = 0; i < count; i++) {
        prefetch_bytes(nodes[i], TASK_BYTES);
        if (nodes[i])
            endings[found++] =
                (struct ending){.place = i, .task = container_of(nodes[i], struct task, node)};
    }
    for (size_t step = 0; step < sizeof steps / sizeof *steps; step++) {
        for (size_t i = 0; i < found; i++)
            steps[step](&endings[i]);
    }
}

/* Returns the timer in a slot of the heap, or NULL if the slot holds another kind of alarm. */
static const struct timer *timer_at(const struct heap *heap, uint32_t index)
{
    const struct alarm *alarm = heap->slots[index].alarm;

    return alarm->kind == ALARM_TIMER ? container_of(alarm, struct timer, alarm) : NULL;
}

/*
 * Each removal moves the alarms on one path of the heap up by a level. So a timer gets one stage of
 * prefetching at each of the top three levels, and is in the cache by the time that it fires.
 */
void prefetch_next_alarms(struct space *space, const struct heap *heap)
{
    uint32_t rising[HEAP_PREFETCH_DEPTH];

    if (heap->count < PREFETCH_OBJECTS_MIN)
        return;
    heap_prefetch_path(heap, &space->prefetch_cursor, rising);

    const struct timer *near = timer_at(heap, rising[1]);

    prefetch_bytes(timer_at(heap, rising[2]), TIMER_BYTES);
    if (near)
        name_entry_prefetch_around(&near->entry);
    if ((near = timer_at(heap, rising[0])))
        name_entry_prefetch_group(&timer_owner(near)->timers, &near->entry);
}
