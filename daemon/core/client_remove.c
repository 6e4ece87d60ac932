/*
 * What happens when a client leaves: its ephemeral timers, clocks, pauses and tasks end, the tasks
 * that it held fail, the clocks that it held are released, and its subscriptions are dropped.
 *
 * A client may own millions of objects, so a job ends them in slices. The client is marked as
 * `gone` at once, and from then on none of its timers fires and none of its tasks starts.
 */
#include <assert.h>
#include <stdlib.h>

#include "daemon/core/client.h"
#include "daemon/core/clock/clock.h"
#include "daemon/core/durable/reply_cache.h"
#include "daemon/core/queue/task.h"
#include "daemon/core/queue/worker.h"
#include "daemon/core/sched/client_timeline.h"
#include "daemon/core/space.h"
#include "daemon/core/timer/group_op.h"
#include "daemon/core/timer/timer_change.h"

enum {
    CLEARING_PER_REQUEST = 2 /* steps; more than it takes to end what one request can make */
};

/*
 * Holds go first, because their clocks run meanwhile. Tasks are next, because other clients wait
 * for them. Clocks go last, because timers are on them.
 */
bool client_clear_step(struct client *client)
{
    struct task *task;
    struct timer *timer;
    struct pause_flag *flag;

    if (clocks_release_one(client))
        return true;
    if ((task = list_first(&client->pushed_tasks, struct task, pusher_link)))
        task_lose_pusher(task);
    else if ((task = list_first(&client->held_tasks, struct task, link)))
        task_fail(task, bytes_of("its worker disconnected"), false);
    else if (!list_is_empty(&client->workers))
        worker_free(list_first(&client->workers, struct worker, client_link));
    else if (!list_is_empty(&client->watchers))
        watcher_free(list_first(&client->watchers, struct watcher, client_link));
    else if ((timer = name_tree_any(&client->timers)))
        timer_end(timer, GONE_LOST, NULL);
    else if ((flag = name_tree_any(&client->pauses)))
        pause_flag_free(flag);
    else if (!list_is_empty(&client->timelines))
        client_timeline_free(list_first(&client->timelines, struct client_timeline, client_link));
    else
        return clocks_remove_own(client);
    return true;
}

static enum job_progress step_departure(struct job *job)
{
    return client_clear_step(container_of(job, struct client, departure)) ? JOB_MORE : JOB_DONE;
}

static void free_departed(struct job *job)
{
    struct client *client = container_of(job, struct client, departure);

    group_ops_forget_owner(client);
    queues_mark_dirty(client->space, &client->stalled_queues);
    list_remove(&client->stale_client_link);
    list_remove(&client->link);
    client_release(client);
    free(client);
}

void client_leave(struct client *client)
{
    static const struct job_type departure = {.step = step_departure, .free = free_departed};

    assert(!client->gone && !client_is_durable(client));
    client->gone = true;
    if (client->reply_cache)
        reply_cache_detach(client->reply_cache);
    list_move_to_back(&client->space->clients.departed, &client->link);
    list_remove(&client->waiting_link);
    table_remove(&client->space->clients.by_id, &client->node);
    if (client->job) {
        client->job->requester = NULL;
        job_wake(client->job);
    }
    /* A clock is to stop at this very instant. Only holds beyond a slice wait for the job. */
    for (int i = 0; i < JOB_SLICE_STEPS && clocks_release_one(client); i++)
        continue;
    job_start(&client->departure, &departure, client->space, NULL);
}

void clients_clear_departed(struct space *space, int requests)
{
    struct client *client = list_first(&space->clients.departed, struct client, link);

    space->clients.clearing_owed =
        client ? space->clients.clearing_owed + CLEARING_PER_REQUEST * requests : 0;
    while (client && space->clients.clearing_owed >= JOB_SLICE_STEPS) {
        space->clients.clearing_owed -= job_run_slice(&client->departure);
        client = list_first(&space->clients.departed, struct client, link);
    }
}
