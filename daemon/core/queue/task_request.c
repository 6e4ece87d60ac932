#include "daemon/core/queue/task_request.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/core/clock/clock.h"
#include "daemon/core/durable/job_checkpoint.h"
#include "daemon/core/queue/task_list.h"
#include "daemon/core/queue/worker.h"
#include "daemon/core/space.h"
#include "daemon/core/timer/in_flight.h"

struct queue_clear_job {
    struct job job;
    struct queue *queue;
    struct task_walk walk;
    bool walking;        /* `walk` has been started */
    uint64_t id_ceiling; /* tasks from this id on were pushed after the request */
    size_t reason_size;
    char reason[];
};

static bool check_push(const struct push_request *request, struct result *result)
{
    if (!check_name(result, "the queue's name", request->queue) ||
        !check_payload(result, "the payload", request->payload) ||
        !check_duration(result, "the sleep", request->sleep_ns))
        return false;
    return request->kind == TASK_SLEEP || (!request->has_sleep && !request->clock.data) ||
           REFUSE(result, STATUS_INVALID, "only a task that sleeps has a length and a clock");
}

/* Makes the task for a push, which has not entered its queue. If it refuses, it returns NULL. */
static struct task *reserve_task(struct client *caller, const struct push_request *request,
                                 bool has_fired_by, struct result *result)
{
    bool ephemeral = request->ephemeral || request->kind == TASK_SELF;
    struct clock *clock = NULL;

    if (!check_push(request, result) || !quota_check(caller->space, QUOTA_TASKS, 1, result) ||
        !quota_check(caller->space, QUOTA_BYTES, (int64_t)request->payload.size, result))
        return NULL;
    if (request->kind == TASK_SLEEP) {
        clock = clock_resolve(caller, request->clock, result);
        if (!clock || (!ephemeral && !clock_check_durable(clock, "a durable task", result)))
            return NULL;
    }

    struct queue *queue = queue_acquire(caller->space, request->queue);
    struct task *task =
        queue ? task_new(queue, request->priority, request->payload, has_fired_by) : NULL;

    if (queue)
        queue_release(queue);
    if (!check_allocated(result, task))
        return NULL;
    task->kind = (uint8_t)request->kind;
    task->ephemeral = ephemeral;
    task->report_end = request->report_end;
    task->clock = clock;
    task->sleep_ns = request->sleep_ns;
    return task;
}

static void apply_push(struct plan *plan)
{
    struct task *task = plan->task.task;
    struct space *space = plan->caller->space;

    if (task->ephemeral || task->report_end)
        task_set_pusher(task, plan->caller, plan->task.tag);
    plan->result->answer.id = space->queues.last_pushed_id = task->alarm.id = space_next_id(space);
    plan->result->tracked = task->report_end || task->kind == TASK_SELF;
    history_note_task(task, plan->caller, ACTION_PUSHED, (struct bytes){0});
    task_enter(task);
}

static void abandon_task(struct plan *plan)
{
    task_discard(plan->task.task);
    in_flight_unreserve(plan->caller->space, plan->task.in_flight);
}

void task_push_prepare(struct plan *plan, const struct push_request *request, struct result *result)
{
    plan->task.task = reserve_task(plan->caller, request, false, result);
    plan->task.tag = request->tag;
    plan->task.in_flight = NULL;
    if (plan->task.task) {
        plan->apply = apply_push;
        plan->abandon = abandon_task;
    }
}

void task_track(struct client *caller, uint64_t id, uint64_t tag, struct result *result)
{
    struct task *task = task_find(caller->space, id);

    if (!task || task->ephemeral || task->state == TASK_DEAD)
        return;
    if (task->pusher && task->pusher->gone)
        task_lose_pusher(task);
    if (task->pusher)
        return;
    task_set_pusher(task, caller, tag);
    task->report_end = true;
    result->tracked = true;
}

void task_reclaim(struct client *caller, const struct report_request *token, struct bytes served,
                  uint64_t tag, struct result *result)
{
    struct task *task = task_find(caller->space, token->task);
    struct worker *worker;

    if (!task || !task_is_held(task) || task->fence != token->fence || task->holder)
        result_refuse(result, STATUS_LEASE_LOST, "the task was taken back while the link was down");
    else if (check_path(result, "the queue's name", served) &&
             (worker = worker_get(caller, served, tag, result)))
        task_set_holder(task, caller, worker);
}

static bool check_report(const struct report_request *request, struct result *result)
{
    bool fails = request->verdict == VERDICT_FAILED || request->verdict == VERDICT_FINAL;

    if (request->verdict == VERDICT_NONE)
        return REFUSE(result, STATUS_INVALID, "a report needs a verdict");
    if (request->result.size > 0 && request->verdict != VERDICT_DONE)
        return REFUSE(result, STATUS_INVALID, "only a task that is done has a result");
    if (request->reason.size > 0 && !fails)
        return REFUSE(result, STATUS_INVALID, "only a task that failed has a reason");
    if (request->after_ns != 0 && request->verdict != VERDICT_RELEASE)
        return REFUSE(result, STATUS_INVALID,
                      "only a task that is released comes back after a time");
    return check_payload(result, "the result", request->result) &&
           check_duration(result, "the time until it comes back", request->after_ns);
}

static void apply_report(struct plan *plan)
{
    struct task *task = plan->task.task;
    enum verdict verdict = (enum verdict)plan->task.verdict;
    char reason[REASON_SIZE];

    if (task->holder != plan->caller && verdict != VERDICT_RENEW)
        task_revoke(task, bytes_of("another client reported on it"), true);
    if (verdict == VERDICT_DONE)
        task_end(task, OUTCOME_DONE, plan->task.text);
    else if (verdict == VERDICT_RENEW)
        task_renew(task);
    else if (verdict == VERDICT_RELEASE)
        task_release(task, plan->task.after_ns);
    else
        task_fail(task, name_clean_reason(plan->task.text, reason), verdict == VERDICT_FINAL);
}

void task_report_prepare(struct plan *plan, const struct report_request *request,
                         struct result *result)
{
    if (!check_report(request, result))
        return;

    struct task *task =
        task_resolve_token(plan->caller->space, request->task, request->fence, result);

    if (!task)
        return;
    plan->task.task = task;
    plan->task.verdict = (int)request->verdict;
    plan->task.after_ns = request->after_ns;
    plan->task.text = request->verdict == VERDICT_DONE ? request->result : request->reason;
    plan->apply = apply_report;
}

static void apply_cancel(struct plan *plan)
{
    char reason[REASON_SIZE];

    task_cancel(plan->task.task, name_clean_reason(plan->task.text, reason));
}

void task_cancel_prepare(struct plan *plan, uint64_t id, struct bytes reason, struct result *result)
{
    plan->task.task = task_resolve(plan->caller->space, id, result);
    plan->task.text = reason;
    if (plan->task.task)
        plan->apply = apply_cancel;
}

static void apply_retry(struct plan *plan)
{
    struct task *task = plan->task.task;

    if (task->state == TASK_DEAD)
        task_revive(task);
    else
        task_end_backoff(task);
}

void task_retry_prepare(struct plan *plan, uint64_t id, struct result *result)
{
    struct task *task = task_resolve(plan->caller->space, id, result);

    plan->task.task = task;
    if (task && (task->state == TASK_DEAD || task->state == TASK_RETRYING))
        plan->apply = apply_retry;
    else if (task)
        result_refuse(result, STATUS_CONFLICT,
                      "task %" PRIu64 " is not dead, nor waiting out a back-off", id);
}

static enum job_progress step_clear(struct job *job)
{
    struct queue_clear_job *clear = container_of(job, struct queue_clear_job, job);

    /* The walk starts only now, because a replay restores the job before it restores the tasks. */
    if (!clear->walking)
        task_walk_start(&clear->walk, clear->queue);
    clear->walking = true;

    struct task *task = task_walk_next(&clear->walk);

    if (!task || task->alarm.id >= clear->id_ceiling)
        return JOB_DONE;
    if (task->state != TASK_DEAD) {
        job->space->actor = job->requester;
        task_cancel(task, (struct bytes){clear->reason, clear->reason_size});
        job->space->actor = NULL;
        job->answer.count++;
    }
    return JOB_MORE;
}

static void free_clear(struct job *job)
{
    struct queue_clear_job *clear = container_of(job, struct queue_clear_job, job);
    struct queue *queue = clear->queue;

    task_walk_stop(&clear->walk);
    free(clear);
    queue->clearing--;
    queue_pass_barriers(queue);
    queue_mark_dirty(queue);
    queue_release(queue);
}

static void describe_clear(const struct job *job, struct job_checkpoint *checkpoint)
{
    const struct queue_clear_job *clear = container_of(job, struct queue_clear_job, job);

    checkpoint->kind = JOB_CLEAR;
    checkpoint->id = clear->id_ceiling;
    checkpoint->name = name_entry_path(&clear->queue->entry, checkpoint->buffer);
    checkpoint->text = (struct bytes){clear->reason, clear->reason_size};
}

/* Makes a job that has not started, with a reference to its queue. Returns NULL without memory. */
static struct queue_clear_job *new_clear(struct space *space, struct bytes name,
                                         struct bytes reason)
{
    struct queue_clear_job *clear = malloc(sizeof *clear + reason.size);
    struct queue *queue = clear ? queue_acquire(space, name) : NULL;

    if (!queue) {
        free(clear);
        return NULL;
    }
    *clear = (struct queue_clear_job){.queue = queue, .reason_size = reason.size};
    bytes_copy(clear->reason, reason);
    return clear;
}

static struct job *start_clear(struct queue_clear_job *clear, uint64_t id_ceiling,
                               struct client *requester)
{
    static const struct job_type type = {
        .step = step_clear, .free = free_clear, .describe = describe_clear};

    clear->id_ceiling = id_ceiling;
    clear->queue->clearing++;
    job_start(&clear->job, &type, clear->queue->space, requester);
    return &clear->job;
}

struct job *queue_start_clear(struct space *space, struct bytes name, struct bytes reason,
                              uint64_t id_ceiling)
{
    struct queue_clear_job *clear = new_clear(space, name, reason);

    return clear ? start_clear(clear, id_ceiling, NULL) : NULL;
}

static void apply_clear(struct plan *plan)
{
    struct queue_clear_job *clear = plan->job;
    char name[NAME_SIZE];

    start_clear(clear, plan->caller->space->core->next_id, plan->caller);
    history_note_name(plan->caller, OBJECT_QUEUE, name_entry_path(&clear->queue->entry, name),
                      ACTION_CLEARED, false);
}

static void abandon_clear(struct plan *plan)
{
    struct queue_clear_job *clear = plan->job;

    queue_release(clear->queue);
    free(clear);
}

void queue_clear_prepare(struct plan *plan, struct bytes name, struct bytes reason,
                         struct result *result)
{
    struct space *space = plan->caller->space;
    char clean[REASON_SIZE];

    if (!check_name(result, "the queue's name", name) ||
        !name_tree_find(&space->queues.by_name, name))
        return;
    plan->job = new_clear(space, name, name_clean_reason(reason, clean));
    if (check_allocated(result, plan->job)) {
        plan->apply = apply_clear;
        plan->abandon = abandon_clear;
    }
}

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
        (push->kind != TASK_WORK || request->dead || (request->attempt == 0 && !request->seen)))
        return REFUSE(result, STATUS_INVALID,
                      "only work that has had an attempt, and is not dead, waits to be retried");
    return check_duration(result, "the wait", request->wait_ns) &&
           (!request->timer.data || check_name(result, "the timer's name", request->timer)) &&
           space_check_id(space, request->id, result) &&
           space_check_id(space, request->fire.timer_id, result);
}

/*
 * Returns the queue's task with the next higher id, or NULL. An import comes in the order of ids,
 * so the search starts after the `previous` import. It also searches from the back, which is quick
 * if the queue has only older tasks.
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

/*
 * Keeps an imported task that had started from being overtaken: a sleep goes on, and in a serial
 * queue, work is the first to start again.
 */
static void keep_turn(struct task *task)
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

/*
 * Lets an imported task go on with its back-off or its turn. That depends on its queue's settings
 * and other tasks, which may come in the same change, so it is left until the plan is applied.
 */
static void resume_imported(struct task *task)
{
    if (task->due_ns > 0) {
        task->state = TASK_RETRYING;
        task->clock = queue_settings(task->queue)->lease_clock;
        task->due_ns = time_add(clock_now(task->clock), task->due_ns);
    } else if (task->attempt > 0 && task->state != TASK_DEAD && task->kind != TASK_BARRIER) {
        keep_turn(task);
    }
}

static void fill_in_imported(struct task *task, const struct import_request *request)
{
    task->alarm.id = request->id;
    task_set_pushed(task, request->pushed_ns);
    task->attempt = request->attempt;
    task->state = request->dead ? TASK_DEAD : TASK_WAITING;
    task->due_ns = request->wait_ns; /* until resume_imported makes it a deadline */
    if (task->has_fired_by)
        task->fired_by->fire = request->fire;
}

static void apply_import(struct plan *plan)
{
    struct task *task = plan->task.task;
    struct client *caller = plan->caller;
    struct space *space = caller->space;
    uint64_t id = task->alarm.id;

    /*
     * A fence shows that a worker has seen the task, so that it is neither merged into nor
     * withdrawn.
     */
    if (plan->task.seen)
        task->fence = space_next_id(space);
    resume_imported(task);
    space_reserve_id(space, id);
    if (task->has_fired_by) {
        struct fire fire = task->fired_by->fire;

        space_reserve_id(space, fire.timer_id);
        (void)in_flight_restore_task(task, plan->task.text, &fire); /* the name is reserved */
        in_flight_unreserve(space, plan->task.in_flight);
    }
    history_note_task(task, caller, ACTION_IMPORTED, (struct bytes){0});
    task_record(task, CHANGE_TASK_PUT);
    /* Without memory for its alarm on a clock, the task waits in its queue instead. */
    (void)task_enter_restored(task, find_next(task, task_find(space, caller->last_import)));
    caller->last_import = plan->result->answer.id = id;
    plan->result->answer.created = true;
}

void task_import_prepare(struct plan *plan, const struct import_request *request,
                         struct result *result)
{
    struct client *caller = plan->caller;
    char reason[REASON_SIZE];

    if (!check_import(caller->space, request, result))
        return;
    if (task_find(caller->space, request->id)) {
        result->answer.id = request->id;
        return;
    }

    struct task *task = reserve_task(caller, &request->push, request->timer.data != NULL, result);

    if (!task)
        return;
    fill_in_imported(task, request);
    plan->task.task = task;
    plan->task.text = request->timer;
    plan->task.seen =
        task->kind == TASK_WORK && (request->seen || request->attempt > 0 || request->dead);
    plan->task.in_flight =
        task->has_fired_by ? in_flight_reserve(caller->space, request->timer) : NULL;
    if (request->reason.size > 0)
        task->reason = strdup(name_clean_reason(request->reason, reason).data);
    if ((task->has_fired_by && !plan->task.in_flight) ||
        (request->reason.size > 0 && !task->reason)) {
        abandon_task(plan);
        (void)REFUSE_NO_MEMORY(result);
        return;
    }
    plan->apply = apply_import;
    plan->abandon = abandon_task;
}
