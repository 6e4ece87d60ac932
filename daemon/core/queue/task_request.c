#include "daemon/core/queue/task_request.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/core/durable/job_checkpoint.h"
#include "daemon/core/queue/worker.h"

struct queue_clear_job {
    struct job job;
    struct queue *queue;
    struct task_walk walk;
    bool walking;
    uint64_t id_ceiling;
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

struct task *task_prepare(struct client *caller, const struct push_request *request,
                          bool has_fired_by, struct result *result)
{
    bool ephemeral = request->ephemeral || request->kind == TASK_SELF;
    struct clock *clock = NULL;

    if (!check_push(request, result) || !quota_check(caller->space, QUOTA_TASKS, 1, result) ||
        !quota_check(caller->space, QUOTA_BYTES, request->payload.size, result))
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
    if (!task) {
        (void)REFUSE_NO_MEMORY(result);
        return NULL;
    }
    task->kind = (uint8_t)request->kind;
    task->ephemeral = ephemeral;
    task->report_end = request->report_end;
    task->clock = clock;
    task->sleep_ns = request->sleep_ns;
    return task;
}

void task_push(struct client *caller, const struct push_request *request, struct result *result)
{
    struct task *task = task_prepare(caller, request, false, result);

    if (!task)
        return;
    if (task->ephemeral || request->report_end)
        task_set_pusher(task, caller, request->tag);
    result->answer.id = caller->space->last_pushed_id = task->alarm.id;
    result->tracked = request->report_end || request->kind == TASK_SELF;
    history_note_task(task, caller, ACTION_PUSHED, (struct bytes){0});
    task_enter(task);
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

void task_adopt(struct client *caller, const struct push_request *request, struct result *result)
{
    if (request->report_end)
        task_track(caller, result->answer.id, request->tag, result);
}

void task_reclaim(struct client *caller, const struct report_request *token, struct bytes served,
                  uint64_t tag, struct result *result)
{
    struct task *task = task_find(caller->space, token->task);

    if (!task || !task_is_held(task) || task->fence != token->fence || task->holder) {
        result_refuse(result, STATUS_LEASE_LOST, "the task was taken back while the link was down");
        return;
    }
    if (!check_path(result, "the queue's name", served))
        return;

    struct worker *worker = worker_get(caller, served, tag, result);

    if (worker)
        task_reattach(task, worker);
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
    return check_payload(result, "the result", request->result);
}

void task_report(struct client *caller, const struct report_request *request, struct result *result)
{
    if (!check_report(request, result))
        return;

    struct task *task = task_find(caller->space, request->task);
    char reason[REASON_SIZE];

    if (!task || !task_is_held(task) || task->fence != request->fence) {
        result_refuse(result, STATUS_LEASE_LOST,
                      "the token is no longer current: task %" PRIu64 " %s", request->task,
                      task ? "was taken back" : "has ended");
        return;
    }
    if (task->holder != caller && request->verdict != VERDICT_RENEW)
        task_revoke(task, bytes_of("another client reported on it"), true);
    if (request->verdict == VERDICT_DONE)
        task_complete(task, request->result);
    else if (request->verdict == VERDICT_RENEW)
        task_renew(task);
    else if (request->verdict == VERDICT_RELEASE)
        task_release(task);
    else
        task_fail(task, name_clean_reason(request->reason, reason),
                  request->verdict == VERDICT_FINAL);
}

struct task *task_resolve(const struct space *space, uint64_t id, struct result *result)
{
    struct task *task = task_find(space, id);

    if (!task)
        result_refuse(result, STATUS_NOT_FOUND, "there is no task %" PRIu64, id);
    return task;
}

void task_cancel_by_id(struct client *caller, uint64_t id, struct bytes reason,
                       struct result *result)
{
    struct task *task = task_resolve(caller->space, id, result);
    char clean[REASON_SIZE];

    if (task)
        task_cancel(task, name_clean_reason(reason, clean));
}

void task_retry(struct client *caller, uint64_t id, struct result *result)
{
    struct task *task = task_resolve(caller->space, id, result);

    if (task && task->state == TASK_DEAD)
        task_revive(task);
    else if (task)
        result_refuse(result, STATUS_CONFLICT, "task %" PRIu64 " is not dead", id);
}

static enum job_progress run_queue_clear_job(struct job *job, int *budget)
{
    struct queue_clear_job *queue_clear_job = container_of(job, struct queue_clear_job, job);

    /* Not before now, because after a restart the job is there before its tasks. */
    if (!queue_clear_job->walking)
        task_walk_start(&queue_clear_job->walk, queue_clear_job->queue);
    queue_clear_job->walking = true;
    for (; *budget > 0; --*budget) {
        struct task *task = task_walk_next(&queue_clear_job->walk);

        if (!task || task->alarm.id >= queue_clear_job->id_ceiling)
            return JOB_DONE;
        if (task->state != TASK_DEAD) {
            job->space->actor = job->requester;
            task_cancel(task,
                        (struct bytes){queue_clear_job->reason, queue_clear_job->reason_size});
            job->space->actor = NULL;
            job->answer.count++;
        }
    }
    return JOB_MORE;
}

static void free_queue_clear_job(struct job *job)
{
    struct queue_clear_job *queue_clear_job = container_of(job, struct queue_clear_job, job);
    struct queue *queue = queue_clear_job->queue;

    task_walk_stop(&queue_clear_job->walk);
    free(queue_clear_job);
    queue->clearing--;
    queue_pass_barriers(queue);
    queue_mark_dirty(queue);
    queue_release(queue);
}

static void describe_queue_clear_job(const struct job *job, struct job_checkpoint *checkpoint)
{
    const struct queue_clear_job *queue_clear_job = container_of(job, struct queue_clear_job, job);

    checkpoint->kind = JOB_CLEAR;
    checkpoint->id = queue_clear_job->id_ceiling;
    checkpoint->name = name_entry_path(&queue_clear_job->queue->entry, checkpoint->buffer);
    checkpoint->text = (struct bytes){queue_clear_job->reason, queue_clear_job->reason_size};
}

/* NULL without memory. */
static struct job *start_queue_clear_job(struct queue *queue, struct bytes reason,
                                         uint64_t id_ceiling, struct client *requester)
{
    static const struct job_type type = {.run = run_queue_clear_job,
                                         .free = free_queue_clear_job,
                                         .describe = describe_queue_clear_job};
    struct queue_clear_job *queue_clear_job = malloc(sizeof *queue_clear_job + reason.size);

    if (!queue_clear_job)
        return NULL;
    *queue_clear_job = (struct queue_clear_job){
        .queue = queue, .id_ceiling = id_ceiling, .reason_size = reason.size};
    bytes_copy(queue_clear_job->reason, reason);
    queue->references++;
    queue->clearing++;
    job_start(&queue_clear_job->job, &type, queue->space, requester);
    return &queue_clear_job->job;
}

struct job *queue_clear_job_restore(struct space *space, const struct job_checkpoint *checkpoint)
{
    struct queue *queue = queue_acquire(space, checkpoint->name);
    struct job *job =
        queue ? start_queue_clear_job(queue, checkpoint->text, checkpoint->id, NULL) : NULL;

    if (queue)
        queue_release(queue);
    return job;
}

void queue_clear(struct client *caller, struct bytes name, struct bytes reason,
                 struct result *result)
{
    if (!check_name(result, "the queue's name", name))
        return;

    struct queue *queue = name_tree_find(&caller->space->queues, name);
    char clean[REASON_SIZE];

    reason = name_clean_reason(reason, clean);
    if (queue && !start_queue_clear_job(queue, reason, caller->space->core->next_id, caller))
        (void)REFUSE_NO_MEMORY(result);
    else if (queue)
        history_note_name(caller, OBJECT_QUEUE, name, ACTION_CLEARED, false);
}
