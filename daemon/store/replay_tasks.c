/* Tasks are stored in any order, and have to enter their queues in the order of their ids. */
#include <stdlib.h>

#include "daemon/core/timer/in_flight.h"
#include "daemon/store/replay_state.h"

struct stored_task {
    struct table_node node;
    struct alarm alarm;  /* in the replay's task_order */
    Stored__Task fields; /* its bytes are in `bytes`, but for the reason */
    struct fire fire;
    char *reason;
    char bytes[];
};

static struct stored_task *find_task(const struct replay *replay, uint64_t id)
{
    struct table_node *node = table_find(&replay->tasks, hash_id(id));

    while (node && ((struct stored_task *)node)->fields.id != id)
        node = table_find_next(node);
    return (struct stored_task *)node;
}

static void free_task(struct replay *replay, struct stored_task *task)
{
    table_remove(&replay->tasks, &task->node);
    heap_remove(&replay->task_order, &task->alarm);
    heap_release(&replay->task_order);
    free(task->reason);
    free(task);
}

void replay_task_delete(struct replay *replay, uint64_t id)
{
    struct stored_task *task = find_task(replay, id);

    if (task)
        free_task(replay, task);
}

void replay_free_tasks(struct replay *replay)
{
    for (struct alarm *alarm; (alarm = heap_any(&replay->task_order));)
        free_task(replay, container_of(alarm, struct stored_task, alarm));
    table_free(&replay->tasks);
}

static struct fire read_fire(const Stored__Fire *fire)
{
    return (struct fire){
        fire->timer_id, fire->n,    fire->missed, fire->due_ns,        fire->now_ns, fire->dt_ns,
        fire->frame,    fire->last, fire->forced, fire->counts_frames, fire->dated};
}

static bool state_makes_sense(uint32_t kind, const Stored__Task *record)
{
    uint32_t last = kind == TASK_BARRIER ? TASK_WAITING
                    : kind == TASK_SLEEP ? TASK_RUNNING
                                         : TASK_DEAD;

    return record->state >= TASK_WAITING && record->state <= last &&
           !name_check_reason(GET_BYTES(*record, reason));
}

static bool take_state(struct replay *replay, struct stored_task *task, const Stored__Task *record)
{
    if (!state_makes_sense(task->fields.kind, record))
        return REFUSE_RECORD(replay, "a task's state is malformed");
    task->fields.state = record->state;
    task->fields.attempt = record->attempt;
    task->fields.fence = record->fence;
    task->fields.clock = record->clock;
    task->fields.due_ns = record->due_ns;
    task->fields.keeps_turn = record->keeps_turn;
    if (record->fire)
        task->fire = read_fire(record->fire);
    free(task->reason);
    task->reason = record->reason.len > 0 ? strdup((const char *)record->reason.data) : NULL;
    return task->reason || record->reason.len == 0 || REFUSE_NO_MEMORY(&replay->result);
}

bool replay_task_state(struct replay *replay, const Stored__Task *record)
{
    struct stored_task *task = find_task(replay, record->id);

    return !task || take_state(replay, task, record);
}

static char *keep_bytes(char *place, ProtobufCBinaryData *field)
{
    bytes_copy(place, frame_bytes(true, *field));
    field->data = (uint8_t *)place;
    return place + field->len;
}

static bool check_task(struct replay *replay, const Stored__Task *record)
{
    struct result *result = &replay->result;

    if (record->id >= ID_CEILING || record->kind == TASK_SELF || record->kind > TASK_BARRIER ||
        record->has_timer != (record->fire != NULL) || (record->fire && record->kind != TASK_WORK))
        return REFUSE_RECORD(replay, "a task is malformed");
    return check_name(result, "a task's queue", GET_BYTES(*record, queue)) &&
           check_payload(result, "a task's payload", GET_BYTES(*record, payload)) &&
           (!record->has_timer || check_name(result, "a task's timer", GET_BYTES(*record, timer)));
}

bool replay_task(struct replay *replay, const Stored__Task *record)
{
    if (!check_task(replay, record))
        return false;

    struct stored_task *task =
        malloc(sizeof *task + record->queue.len + record->payload.len + record->timer.len);

    if (!task || !heap_reserve(&replay->task_order)) {
        free(task);
        return REFUSE_NO_MEMORY(&replay->result);
    }
    replay_task_delete(replay, record->id);
    *task = (struct stored_task){.alarm = alarm_make(ALARM_OTHER, 0, 0), .fields = *record};
    keep_bytes(keep_bytes(keep_bytes(task->bytes, &task->fields.queue), &task->fields.payload),
               &task->fields.timer);
    table_insert(&replay->tasks, &task->node, hash_id(record->id));
    heap_push(&replay->task_order, &task->alarm, (int64_t)record->id);
    return take_state(replay, task, record);
}

static void fill_in(struct task *task, struct stored_task *stored, struct clock *clock)
{
    const Stored__Task *fields = &stored->fields;

    task->alarm.id = fields->id;
    task->kind = (uint8_t)fields->kind;
    task->state = (uint8_t)fields->state;
    task->attempt = fields->attempt;
    task->keeps_turn = fields->keeps_turn;
    task->clock = clock;
    task->due_ns = fields->due_ns;
    task->reason = stored->reason;
    stored->reason = NULL;
    if (task->kind == TASK_SLEEP)
        task->sleep_ns = fields->sleep_ns;
    else
        task->fence = fields->fence;
    /* Its lease clock was removed, and the back-off with it. */
    if (task->state == TASK_RETRYING && !clock)
        task->state = TASK_WAITING;
}

static bool enter_task(struct replay *replay, struct stored_task *stored)
{
    const Stored__Task *fields = &stored->fields;
    struct clock *clock = replay_clock(replay, fields->clock);
    struct queue *queue = queue_acquire(replay->space, GET_BYTES(*fields, queue));
    struct task *task =
        queue ? task_new(queue, fields->priority, GET_BYTES(*fields, payload), fields->has_timer)
              : NULL;
    /* A sleep whose clock was being removed during a compaction is cancelled, as it would have
     * been. */
    bool orphaned = fields->kind == TASK_SLEEP && !clock;

    if (queue)
        queue_release(queue);
    if (!task)
        return REFUSE_NO_MEMORY(&replay->result);
    fill_in(task, stored, orphaned ? replay->space->clocks.real : clock);
    if (fields->has_timer &&
        !in_flight_restore_task(task, GET_BYTES(*fields, timer), &stored->fire)) {
        task_discard(task);
        return REFUSE_NO_MEMORY(&replay->result);
    }
    if (!task_enter_restored(task, NULL))
        return REFUSE_NO_MEMORY(&replay->result);
    if (orphaned)
        task_cancel(task, (struct bytes){0});
    return true;
}

bool replay_enter_tasks(struct replay *replay, int *budget)
{
    for (; *budget > 0 && replay->tasks.count > 0; --*budget) {
        struct stored_task *task =
            container_of(heap_first(&replay->task_order), struct stored_task, alarm);

        if (!enter_task(replay, task))
            return false;
        free_task(replay, task);
    }
    return true;
}
