#include "daemon/core/queue/task_import.h"

#include "daemon/core/clock/clock.h"
#include "daemon/core/timer/in_flight.h"

static bool check_import(const struct space *space, const struct import_request *request,
                         struct result *result)
{
    const struct push_request *push = &request->push;

    if (request->id == 0 || push->ephemeral || push->report_end || push->kind == TASK_SELF)
        return REFUSE(result, STATUS_INVALID, "an imported task is durable, and has an id");
    if (push->kind != TASK_WORK && (request->dead || request->timer.data))
        return REFUSE(result, STATUS_INVALID, "only work can be dead, or come from a timer");
    if (request->timer.data && (request->fire.timer_id == 0 || request->fire.n == 0))
        return REFUSE(result, STATUS_INVALID,
                      "a fire needs its timer's id, and its period's number");
    if (request->wait_ns != 0 &&
        (push->kind != TASK_WORK || request->dead || request->attempt == 0))
        return REFUSE(result, STATUS_INVALID,
                      "only work that has had an attempt, and is not dead, waits to be retried");
    return check_duration(result, "the wait", request->wait_ns) &&
           (!request->timer.data || check_name(result, "the timer's name", request->timer)) &&
           space_check_id(space, request->id, result) &&
           space_check_id(space, request->fire.timer_id, result);
}

/*
 * The task that is to follow it, or NULL. An import goes by id, so the search starts at the one
 * before; and it comes from the back too, for a queue that has only older tasks.
 */
static struct task *find_next(const struct task *task, struct task *previous)
{
    const struct list *tasks = &task->queue->tasks;
    bool leads = previous && previous->queue == task->queue && previous->alarm.id < task->alarm.id;
    struct list *ahead = leads ? previous->queue_link.next : tasks->next;
    struct list *behind = tasks->prev;

    for (; ahead != tasks; ahead = ahead->next, behind = behind->prev) {
        if (container_of(ahead, struct task, queue_link)->alarm.id > task->alarm.id)
            return container_of(ahead, struct task, queue_link);
        if (container_of(behind, struct task, queue_link)->alarm.id < task->alarm.id)
            return list_after(tasks, behind, struct task, queue_link);
    }
    return NULL;
}

/* One that had started is not overtaken: a sleep goes on, and work is the first to start again. */
static void resume_turn(struct task *task)
{
    struct queue *queue = task->queue;
    int64_t concurrency = queue_settings(queue)->value[SETTING_CONCURRENCY];

    if (task->kind == TASK_SLEEP && queue->running + queue->retrying < concurrency) {
        task->state = TASK_RUNNING;
        task->due_ns = time_add(clock_now(task->clock), task->sleep_ns);
    } else {
        task->keeps_turn = concurrency == 1;
    }
}

/* Returns false without memory. */
static bool take_past(struct task *task, const struct import_request *request)
{
    char buffer[REASON_SIZE];

    task->alarm.id = request->id;
    task->attempt = request->attempt;
    task->state = request->dead ? TASK_DEAD : TASK_WAITING;
    if (request->wait_ns > 0) {
        task->state = TASK_RETRYING;
        task->clock = queue_settings(task->queue)->lease_clock;
        task->due_ns = time_add(clock_now(task->clock), request->wait_ns);
    } else if (request->attempt > 0 && !request->dead && task->kind != TASK_BARRIER) {
        resume_turn(task);
    }
    /* A worker has seen it, so no later fire may be merged into it, and no cancel withdraws it. */
    if (task->kind == TASK_WORK && (request->seen || request->attempt > 0 || request->dead))
        task->fence = space_next_id(task->queue->space);
    if (request->reason.size > 0 &&
        !(task->reason = strdup(name_clean_reason(request->reason, buffer).data)))
        return false;
    return !task->has_fired_by || in_flight_restore_task(task, request->timer, &request->fire);
}

void task_import(struct client *caller, const struct import_request *request, struct result *result)
{
    if (!check_import(caller->space, request, result))
        return;
    if (task_find(caller->space, request->id)) {
        result->answer.id = request->id;
        return;
    }

    struct task *task = task_prepare(caller, &request->push, request->timer.data != NULL, result);

    if (!task)
        return;
    if (!take_past(task, request)) {
        task_discard(task);
        (void)REFUSE_NO_MEMORY(result);
        return;
    }
    space_reserve_id(caller->space, request->id);
    space_reserve_id(caller->space, request->fire.timer_id);
    history_note_task(task, caller, ACTION_IMPORTED, (struct bytes){0});
    task_record(task, CHANGE_TASK_PUT);
    task_enter_restored(task, find_next(task, task_find(caller->space, caller->last_import)));
    caller->last_import = request->id;
    result->answer.id = request->id;
    result->answer.created = true;
}
