/*
 * The replay of tasks. They are stored in any order, but must enter their queues in the order of
 * their ids, and only once all clocks and timers are back. Until then the replay holds them.
 *
 * A task is made at once in the form that it will keep, so that loading a store takes no more
 * memory than serving it did. While the replay holds it, its node and its alarm are in the replay's
 * table and heap, and it refers to its clock by id and to its timer by name.
 */
#include <stdlib.h>

#include "daemon/core/timer/in_flight.h"
#include "daemon/store/replay_state.h"

static struct task *find_task(const struct replay *replay, uint64_t id)
{
    struct table_node *node = table_find(&replay->tasks, hash_id(id));

    while (node && container_of(node, struct task, node)->alarm.id != id)
        node = table_find_next(node);
    return node ? container_of(node, struct task, node) : NULL;
}

/* Ends the replay's hold on a task. Returns its timer's name, for the caller to free; or NULL. */
static char *let_go(struct replay *replay, struct task *task)
{
    table_remove(&replay->tasks, &task->node);
    heap_remove(&replay->task_order, &task->alarm);
    heap_release(&replay->task_order);
    return task->has_fired_by ? task->fired_by->stored_timer_name : NULL;
}

void replay_task_delete(struct replay *replay, uint64_t id)
{
    struct task *task = find_task(replay, id);

    if (task) {
        free(let_go(replay, task));
        task_discard(task);
    }
}

void replay_free_tasks(struct replay *replay)
{
    for (struct alarm *alarm; (alarm = heap_any(&replay->task_order));)
        replay_task_delete(replay, alarm->id);
    table_free(&replay->tasks);
}

static bool take_state(struct replay *replay, struct task *task, const Stored__Task *record)
{
    const Stored__Fire *fire = record->fire;
    uint32_t last_state = task->kind == TASK_BARRIER ? TASK_WAITING
                          : task->kind == TASK_SLEEP ? TASK_RUNNING
                                                     : TASK_DEAD;

    if (record->state < TASK_WAITING || record->state > last_state ||
        name_check_reason(GET_BYTES(*record, reason)))
        return REFUSE_RECORD(replay, "a task's state is malformed");
    task->state = (uint8_t)record->state;
    task->attempt = record->attempt;
    task->stored_clock_id = record->clock;
    task->due_ns = record->due_ns;
    task->keeps_turn = record->keeps_turn;
    if (task->kind != TASK_SLEEP)
        task->fence = record->fence;
    if (task->has_fired_by && fire)
        task->fired_by->fire = (struct fire){fire->timer_id,      fire->n,      fire->missed,
                                             fire->due_ns,        fire->now_ns, fire->dt_ns,
                                             fire->frame,         fire->last,   fire->forced,
                                             fire->counts_frames, fire->dated};
    free(task->reason);
    task->reason = record->reason.len > 0 ? strdup((const char *)record->reason.data) : NULL;
    return task->reason || record->reason.len == 0 || REFUSE_NO_MEMORY(&replay->result);
}

bool replay_task_state(struct replay *replay, const Stored__Task *record)
{
    struct task *task = find_task(replay, record->id);

    return !task || take_state(replay, task, record);
}

/* Makes a task that is in no queue yet. Returns NULL without memory. */
static struct task *make_task(struct space *space, const Stored__Task *record)
{
    struct queue *queue = queue_acquire(space, GET_BYTES(*record, queue));

    if (!queue)
        return NULL;

    struct task *task =
        task_new(queue, record->priority, GET_BYTES(*record, payload), record->has_timer);

    queue_release(queue);
    if (!task)
        return NULL;
    task->alarm.id = record->id;
    task->kind = (uint8_t)record->kind;
    task_set_pushed(task, time_narrow((wide_int)record->pushed_ms * NS_PER_MILLISECOND));
    if (task->kind == TASK_SLEEP)
        task->sleep_ns = record->sleep_ns;
    return task;
}

bool replay_task(struct replay *replay, const Stored__Task *record)
{
    struct result *result = &replay->result;

    if (record->id >= ID_CEILING || record->payload.len > STORED_PAYLOAD_BYTES_MAX ||
        record->kind == TASK_SELF || record->kind > TASK_BARRIER ||
        record->has_timer != (record->fire != NULL) || (record->fire && record->kind != TASK_WORK))
        return REFUSE_RECORD(replay, "a task is malformed");
    if (!check_name(result, "a task's queue", GET_BYTES(*record, queue)) ||
        (record->has_timer && !check_name(result, "a task's timer", GET_BYTES(*record, timer))))
        return false;
    replay_task_delete(replay, record->id);
    if (!heap_reserve(&replay->task_order))
        return REFUSE_NO_MEMORY(&replay->result);

    struct task *task = make_task(replay->space, record);

    if (!task) {
        heap_release(&replay->task_order);
        return REFUSE_NO_MEMORY(&replay->result);
    }
    table_insert(&replay->tasks, &task->node, hash_id(record->id));
    heap_push(&replay->task_order, &task->alarm, (int64_t)record->id);
    if (task->has_fired_by && !(task->fired_by->stored_timer_name =
                                    strndup((const char *)record->timer.data, record->timer.len)))
        return REFUSE_NO_MEMORY(&replay->result);
    return take_state(replay, task, record);
}

static bool enter_task(struct replay *replay, struct task *task)
{
    char *timer_name = let_go(replay, task);
    struct clock *clock = replay_clock(replay, task->stored_clock_id);
    /* A sleep whose clock has been removed is cancelled, as the removal would have done. */
    bool is_orphan = task->kind == TASK_SLEEP && !clock;

    task->clock = is_orphan ? replay->space->clocks.real : clock;
    /* Its lease clock was removed, and the back-off with it. */
    if (task->state == TASK_RETRYING && !clock)
        task->state = TASK_WAITING;

    struct fire fire = timer_name ? task->fired_by->fire : (struct fire){0};
    bool is_ready = !timer_name || in_flight_restore_task(task, bytes_of(timer_name), &fire);

    free(timer_name);
    if (!is_ready)
        task_discard(task);
    if (!is_ready || !task_enter_restored(task, NULL))
        return REFUSE_NO_MEMORY(&replay->result);
    if (is_orphan)
        task_cancel(task, (struct bytes){0});
    return true;
}

bool replay_enter_tasks(struct replay *replay, int *budget)
{
    for (; *budget > 0 && replay->tasks.count > 0; --*budget) {
        if (!enter_task(replay, container_of(heap_first(&replay->task_order), struct task, alarm)))
            return false;
    }
    return true;
}
