#include "daemon/core/space_remove.h"

#include <stdlib.h>

#include "daemon/core/clock/clock_remove.h"
#include "daemon/core/durable/job_checkpoint.h"
#include "daemon/core/durable/once_key.h"
#include "daemon/core/queue/task.h"
#include "daemon/core/timer/pause.h"
#include "daemon/core/timer/timer.h"

struct wipe {
    struct job job;
    bool started;
    struct name_walk clocks;
    struct clock *clock; /* whose tree is being taken down */
    struct name_walk queues;
    struct queue *queue; /* with a reference */
};

/* Each of these takes one step, and returns false if there was nothing left to do. */

static bool wipe_timer(struct wipe *wipe)
{
    struct timer *timer = name_tree_any(&wipe->job.space->durable.timers);

    if (timer) {
        timer_free(timer);
        wipe->job.answer.count++;
    }
    return timer != NULL;
}

static bool wipe_task(struct wipe *wipe)
{
    struct task *task =
        wipe->queue ? list_first(&wipe->queue->tasks, struct task, queue_link) : NULL;

    if (task) {
        task_cancel(task, bytes_of("its space was removed"));
        wipe->job.answer.count++;
        return true;
    }
    if (wipe->queue)
        queue_release(wipe->queue);
    wipe->queue = name_walk_next(&wipe->queues);
    if (wipe->queue)
        wipe->queue->references++;
    return wipe->queue != NULL;
}

static bool wipe_flag(struct wipe *wipe)
{
    struct space *space = wipe->job.space;
    struct pause_flag *flag = name_tree_any(&space->durable.pauses);

    if (flag) {
        changes_note(&space->changes, CHANGE_FLAG_DELETE, flag);
        pause_flag_free(flag);
    }
    return flag != NULL;
}

static bool wipe_clock(struct wipe *wipe)
{
    struct clock *leaf = wipe->clock ? wipe->clock : name_walk_next(&wipe->clocks);

    if (!leaf || clock_is_built_in(leaf) || clock_is_removed(leaf))
        return leaf != NULL;
    wipe->clock = list_is_empty(&leaf->children) ? NULL : leaf;
    while (!list_is_empty(&leaf->children))
        leaf = list_first(&leaf->children, struct clock, sibling_link);
    clock_destroy(leaf);
    wipe->job.answer.count++;
    return true;
}

static enum job_progress run_wipe(struct job *job, int *budget)
{
    struct wipe *wipe = container_of(job, struct wipe, job);
    struct space *space = job->space;

    for (; *budget > 0; --*budget) {
        if (wipe_timer(wipe))
            continue;
        /* Only now can no fire make another queue. */
        if (!wipe->started) {
            name_walk_start(&wipe->queues, &space->queues, bytes_of("/"));
            name_walk_start(&wipe->clocks, &space->durable.clocks, bytes_of("/"));
            wipe->started = true;
        }
        if (!wipe_task(wipe) && !rules_remove_one(space) && !wipe_flag(wipe) && !wipe_clock(wipe) &&
            !once_remove_one(space))
            return JOB_DONE;
    }
    return JOB_MORE;
}

static void free_wipe(struct job *job)
{
    job->space->wiping = false;
    free(container_of(job, struct wipe, job));
}

static void describe_wipe(const struct job *job, struct job_image *image)
{
    (void)job;
    image->kind = JOB_WIPE;
}

/* NULL without memory. */
static struct job *start_wipe(struct space *space, struct client *requester)
{
    static const struct job_type type = {
        .run = run_wipe, .free = free_wipe, .describe = describe_wipe};
    struct wipe *wipe = calloc(1, sizeof *wipe);

    if (!wipe)
        return NULL;
    space->wiping = true;
    job_start(&wipe->job, &type, space, requester);
    return &wipe->job;
}

struct job *wipe_restore(struct space *space, const struct job_image *image)
{
    (void)image;
    return start_wipe(space, NULL);
}

bool space_dismantle(struct space *space, int budget)
{
    space->is_dismantled = true;
    space->changes.record = NULL;
    space_note_committed(space, UINT64_MAX);
    space_set_store_behind(space, false);
    if (!jobs_wind_down(space, budget))
        return false;
    if (space->was_wiped)
        return true;
    space->was_wiped = true;
    return !start_wipe(space, NULL);
}

void space_wipe(struct client *caller, struct result *result)
{
    struct space *space = caller->space;

    list_for_each(client, &space->clients, struct client, link) {
        if (client != caller) {
            result_refuse(result, STATUS_CONFLICT, "the space is in use by client '%s'",
                          client->name);
            return;
        }
    }
    if (caller->timers.count > 0)
        result_refuse(result, STATUS_CONFLICT, "the space is in use by this client's own timers");
    else if (!start_wipe(space, caller))
        (void)REFUSE_NO_MEMORY(result);
    else
        happening_note_name(caller, THING_GROUP, bytes_of("/"), ACTION_REMOVED, false);
}
