/*
 * Emptying a space, for the request `space rm`, and freeing a space.
 *
 * `space rm` is a job that deletes every durable object, also from the store. To clients it is one
 * change: while the space's `is_being_removed` is set, the driver makes other clients' requests
 * wait. Freeing a space takes the same steps, but tells neither the store nor the history.
 */
#include <assert.h>
#include <limits.h>
#include <stdlib.h>

#include "daemon/core/client.h"
#include "daemon/core/clock/clock.h"
#include "daemon/core/durable/job_checkpoint.h"
#include "daemon/core/durable/once_key.h"
#include "daemon/core/queue/task.h"
#include "daemon/core/space.h"
#include "daemon/core/timer/timer.h"
#include "daemon/core/timer/timer_change.h"

struct removal {
    struct job job;
    bool started; /* the two walks have been started */
    struct name_walk clocks;
    struct clock *clock; /* the clock whose descendants are being removed, or NULL */
    struct name_walk queues;
    struct queue *queue; /* the queue that is being emptied, with a reference; or NULL */
};

/* Each remove_ function below takes one step, and returns false if it had nothing left to do. */

static bool remove_timer(struct removal *removal)
{
    struct timer *timer = name_tree_any(&removal->job.space->durable.timers);

    if (!timer)
        return false;
    timer_free(timer);
    removal->job.answer.count++;
    return true;
}

static bool remove_task(struct removal *removal)
{
    struct task *task =
        removal->queue ? list_first(&removal->queue->tasks, struct task, queue_link) : NULL;

    if (task) {
        task_cancel(task, bytes_of("its space was removed"));
        removal->job.answer.count++;
        return true;
    }
    if (removal->queue)
        queue_release(removal->queue);
    removal->queue = name_walk_next(&removal->queues);
    if (removal->queue)
        removal->queue->references++;
    return removal->queue != NULL;
}

static bool remove_flag(struct removal *removal)
{
    struct space *space = removal->job.space;
    struct pause_flag *flag = name_tree_any(&space->durable.pauses);

    if (flag) {
        changes_note(&space->changes, CHANGE_FLAG_DELETE, flag);
        pause_flag_free(flag);
    }
    return flag != NULL;
}

static bool remove_clock(struct removal *removal)
{
    struct clock *leaf = removal->clock ? removal->clock : name_walk_next(&removal->clocks);

    if (!leaf || clock_is_built_in(leaf) || clock_is_removed(leaf))
        return leaf != NULL;
    removal->clock = list_is_empty(&leaf->children) ? NULL : leaf;
    while (!list_is_empty(&leaf->children))
        leaf = list_first(&leaf->children, struct clock, sibling_link);
    clock_destroy(leaf);
    removal->job.answer.count++;
    return true;
}

static enum job_progress step_removal(struct job *job)
{
    struct removal *removal = container_of(job, struct removal, job);
    struct space *space = job->space;

    if (remove_timer(removal))
        return JOB_MORE;
    /*
     * The walks start only when the timers are gone, because until then a fire can add a task to
     * any queue.
     */
    if (!removal->started) {
        name_walk_start(&removal->queues, &space->queues.by_name, bytes_of("/"));
        name_walk_start(&removal->clocks, &space->durable.clocks, bytes_of("/"));
        removal->started = true;
    }
    if (remove_task(removal) || queue_settings_remove_one(space) || remove_flag(removal) ||
        remove_clock(removal) || once_keys_remove_one(space) || verdicts_remove_one(space))
        return JOB_MORE;
    return JOB_DONE;
}

static void free_removal(struct job *job)
{
    job->space->is_being_removed = false;
    free(job);
}

static void describe_removal(const struct job *job, struct job_checkpoint *checkpoint)
{
    (void)job;
    checkpoint->kind = JOB_SPACE_REMOVE;
}

/* Starts the job. `removal` must be zeroed, and the job takes it over. */
static struct job *start_removal(struct removal *removal, struct space *space,
                                 struct client *requester)
{
    static const struct job_type type = {
        .step = step_removal, .free = free_removal, .describe = describe_removal};

    space->is_being_removed = true;
    job_start(&removal->job, &type, space, requester);
    return &removal->job;
}

struct job *space_start_removal(struct space *space)
{
    struct removal *removal = calloc(1, sizeof *removal);

    return removal ? start_removal(removal, space, NULL) : NULL;
}

/* Cuts the space off from the store and the history, and ends its jobs. Returns true when done. */
static bool wind_down(struct space *space, int budget)
{
    space->is_dismantled = true;
    space->changes.record = NULL;
    space_note_committed(space, UINT64_MAX);
    space_set_store_behind(space, false);
    return jobs_wind_down(space, budget);
}

bool space_dismantle(struct space *space, int budget)
{
    if (!wind_down(space, budget))
        return false;
    if (space->was_removed)
        return true;
    space->was_removed = true;
    return !space_start_removal(space);
}

void space_free(struct space *space)
{
    struct removal removal = {.job.space = space};

    assert(list_is_empty(&space->clients.all));
    while (!wind_down(space, INT_MAX))
        continue;
    while (step_removal(&removal.job) == JOB_MORE || client_clear_step(&space->durable))
        continue;
    space_release(space);
}

static void apply_removal(struct plan *plan)
{
    start_removal(plan->job, plan->caller->space, plan->caller);
    history_note_name(plan->caller, OBJECT_GROUP, bytes_of("/"), ACTION_REMOVED, false);
}

void space_remove_prepare(struct plan *plan, struct result *result)
{
    const struct client *caller = plan->caller;

    list_for_each(client, &caller->space->clients.all, struct client, link) {
        if (client != caller) {
            result_refuse(result, STATUS_CONFLICT, "the space is in use by client '%s'",
                          client->name);
            return;
        }
    }
    if (caller->timers.count > 0)
        result_refuse(result, STATUS_CONFLICT, "the space is in use by this client's own timers");
    else
        plan_job(plan, sizeof(struct removal), apply_removal, result);
}
