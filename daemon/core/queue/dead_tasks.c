#include "daemon/core/queue/dead_tasks.h"

#include <stdlib.h>

#include "daemon/core/durable/job_checkpoint.h"
#include "daemon/core/queue/task_list.h"
#include "daemon/core/space.h"

struct dead_tasks_job {
    struct job job;
    struct name_walk queues;
    struct task_walk tasks;
    bool walking; /* `queues` has been started */
    bool forgets;
    bool dry_run;
    uint64_t limit;
    uint64_t id_ceiling; /* ids and fences from here on were given out after the request */
    char name[NAME_SIZE];
    char reason[REASON_SIZE];
};

/* Returns the next task that may be dead, or NULL after moving on to the next queue. */
static struct task *next_task(struct dead_tasks_job *dead, bool *is_at_end)
{
    struct task *task = task_walk_next(&dead->tasks);

    if (task && task->queue->dead > 0)
        return task;
    task_walk_stop(&dead->tasks);

    struct queue *queue = name_walk_next(&dead->queues);

    if (queue && queue->dead > 0)
        task_walk_start(&dead->tasks, queue);
    *is_at_end = !queue;
    return NULL;
}

static bool is_chosen(const struct dead_tasks_job *dead, const struct task *task)
{
    /* The task of a move is the only copy of its group. */
    if (dead->forgets && task_is_move(task))
        return false;
    return task->state == TASK_DEAD && task->alarm.id < dead->id_ceiling &&
           task->fence < dead->id_ceiling && task_reason_contains(task, dead->reason);
}

static enum job_progress step(struct job *job)
{
    struct dead_tasks_job *dead = container_of(job, struct dead_tasks_job, job);
    struct space *space = job->space;
    bool is_at_end = false;

    /* A retry writes each task's reason again, which a slow disk may not keep up with. */
    if (!dead->forgets && !dead->dry_run && !client_is_reading(&space->durable))
        return JOB_STALLED;
    /* The walk starts only now, because a replay restores the job before it restores the tasks. */
    if (!dead->walking)
        name_walk_start(&dead->queues, &space->queues.by_name, bytes_of(dead->name));
    dead->walking = true;

    struct task *task = next_task(dead, &is_at_end);

    if (!task || !is_chosen(dead, task))
        return is_at_end ? JOB_DONE : JOB_MORE;
    space->actor = job->requester;
    if (!dead->dry_run && dead->forgets)
        task_cancel(task, (struct bytes){0});
    else if (!dead->dry_run)
        task_revive(task);
    space->actor = NULL;
    return ++job->answer.count == dead->limit ? JOB_DONE : JOB_MORE;
}

static void free_job(struct job *job)
{
    struct dead_tasks_job *dead = container_of(job, struct dead_tasks_job, job);

    task_walk_stop(&dead->tasks);
    name_walk_stop(&dead->queues);
    free(dead);
}

static void describe(const struct job *job, struct job_checkpoint *checkpoint)
{
    const struct dead_tasks_job *dead = container_of(job, struct dead_tasks_job, job);

    if (dead->dry_run)
        return;
    checkpoint->kind = dead->forgets ? JOB_FORGET_DEAD : JOB_RETRY_DEAD;
    checkpoint->id = dead->id_ceiling;
    checkpoint->name = bytes_of(dead->name);
    checkpoint->text = bytes_of(dead->reason);
    checkpoint->left = (int64_t)dead->limit;
}

static const struct job_type job_type = {step, free_job, describe, .optional = true};

/* Fills in a zeroed job. The request's name and reason must be valid. */
static void fill_in(struct dead_tasks_job *dead, const struct dead_tasks_request *request)
{
    dead->forgets = request->forgets;
    dead->dry_run = request->dry_run;
    dead->limit = request->limit;
    bytes_copy(dead->name, request->queue);
    bytes_copy(dead->reason, request->reason);
}

struct job *dead_tasks_restore(struct space *space, const struct job_checkpoint *checkpoint)
{
    struct dead_tasks_job *dead = calloc(1, sizeof *dead);

    if (!dead)
        return NULL;
    fill_in(dead, &(struct dead_tasks_request){.queue = checkpoint->name,
                                               .reason = checkpoint->text,
                                               .limit = (uint64_t)checkpoint->left,
                                               .forgets = checkpoint->kind == JOB_FORGET_DEAD});
    dead->id_ceiling = checkpoint->id;
    job_start(&dead->job, &job_type, space, NULL);
    return &dead->job;
}

static void apply(struct plan *plan)
{
    struct dead_tasks_job *dead = plan->job;
    struct space *space = plan->caller->space;

    dead->id_ceiling = space->core->next_id;
    job_start(&dead->job, &job_type, space, plan->caller);
    if (dead->dry_run)
        return;
    history_note_name(plan->caller, OBJECT_QUEUE, bytes_of(dead->name),
                      dead->forgets ? ACTION_CLEARED : ACTION_RETRIED, false);
}

void dead_tasks_prepare(struct plan *plan, const struct dead_tasks_request *request,
                        struct result *result)
{
    if (check_path(result, "the queue's name", request->queue) &&
        check_reason(result, request->reason) &&
        plan_job(plan, sizeof(struct dead_tasks_job), apply, result))
        fill_in(plan->job, request);
}
