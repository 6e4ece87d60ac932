#include "daemon/core/client.h"

#include <stdlib.h>

#include "daemon/core/clock/clock.h"
#include "daemon/core/clock/clock_remove.h"
#include "daemon/core/durable/reply_cache.h"
#include "daemon/core/queue/queue.h"
#include "daemon/core/queue/task.h"
#include "daemon/core/queue/worker.h"
#include "daemon/core/sched/client_timeline.h"
#include "daemon/core/space.h"
#include "daemon/core/timer/group_op.h"
#include "daemon/core/timer/pause.h"
#include "daemon/core/timer/timer.h"

enum {
    CLEARING_PER_REQUEST = 2 /* steps: more than it takes to end what a request makes */
};

void client_init(struct client *client, struct space *space)
{
    struct list *lists[] = {
        &client->link,
        &client->group_ops,
        &client->client_timelines,
        &client->parked_client_timelines,
        &client->stale_client_timelines,
        &client->behind_link,
        &client->workers,
        &client->stalled_workers,
        &client->held_tasks,
        &client->stalled_queues,
        &client->pushed_tasks,
        &client->watchers,
        &client->waiting_link,
    };

    *client = (struct client){.space = space};
    for (size_t i = 0; i < sizeof lists / sizeof(struct list *); i++)
        list_init(lists[i]);
    name_tree_init(&client->timers, space->core->hash_key);
    client->timers.pool = space->core->pool;
    name_tree_init(&client->clocks, space->core->hash_key);
    client->clocks.pool = space->core->pool;
    name_tree_init(&client->pauses, space->core->hash_key);
}

struct client *client_join(struct space *space, struct bytes name, void *context)
{
    struct client *client = malloc(sizeof *client);

    if (!client)
        return NULL;
    client_init(client, space);
    client->id = space_next_id(space);
    client->context = context;
    bytes_copy(client->name, name);
    list_append(&space->clients, &client->link);
    table_insert(&space->client_index, &client->node, hash_id(client->id));
    return client;
}

struct client *client_find(const struct space *space, uint64_t id)
{
    struct table_node *node = table_find(&space->client_index, hash_id(id));

    while (node && container_of(node, struct client, node)->id != id)
        node = table_find_next(node);
    return node ? container_of(node, struct client, node) : NULL;
}

void client_catch_up(struct client *client)
{
    list_for_each(client_timeline, &client->stale_client_timelines, struct client_timeline,
                  stale_link) {
        struct event event = {.type = EVENT_CLOCK_STATE,
                              .clock_state.clock = client_timeline->clock};

        list_remove(&client_timeline->stale_link);
        if (!client->gone && !clock_is_removed(client_timeline->clock))
            client->space->core->emit(client, &event);
    }
}

void client_emit(struct client *client, const struct event *event)
{
    if (client->gone || client_is_durable(client))
        return;
    client_catch_up(client);
    client->space->core->emit(client, event);
}

void client_resume(struct client *client)
{
    client->backlog = BACKLOG_NONE;
    client_catch_up(client);
    if (client->lost_events > 0) {
        client_emit(client, &(struct event){.type = EVENT_OVERRUN, .overrun = client->lost_events});
        client->lost_events = 0;
    }
    client_timelines_unpark(client);
    workers_resume(client);
    queues_mark_dirty(client->space, &client->stalled_queues);
    if (client->job)
        job_wake(client->job);
}

void client_note_responsive(struct client *client)
{
    if (!client->unresponsive)
        return;
    client->unresponsive = false;
    workers_resume(client);
    queues_mark_dirty(client->space, &client->stalled_queues);
}

/* Tasks go first, because other clients wait for them. Returns false if there was nothing left. */
static bool end_one_object(struct client *client, int *budget)
{
    struct task *task;
    struct timer *timer;
    struct pause_flag *flag;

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
    else if (!list_is_empty(&client->client_timelines))
        client_timeline_free(
            list_first(&client->client_timelines, struct client_timeline, client_link));
    else
        return clocks_remove_own(client, budget);
    return true;
}

bool client_clear(struct client *client, int *budget)
{
    while (end_one_object(client, budget)) {
        if (--*budget <= 0)
            return false;
    }
    group_ops_forget_owner(client);
    queues_mark_dirty(client->space, &client->stalled_queues);
    list_remove(&client->behind_link);
    name_tree_free(&client->timers);
    name_tree_free(&client->clocks);
    name_tree_free(&client->pauses);
    table_free(&client->client_timeline_index);
    return true;
}

static enum job_progress run_departure(struct job *job, int *budget)
{
    return client_clear(container_of(job, struct client, departure), budget) ? JOB_DONE : JOB_MORE;
}

static void free_departed(struct job *job)
{
    struct client *client = container_of(job, struct client, departure);

    list_remove(&client->link);
    free(client);
}

void client_leave(struct client *client)
{
    static const struct job_type departure = {.run = run_departure, .free = free_departed};

    client->gone = true;
    if (client->reply_cache)
        reply_cache_detach(client->reply_cache);
    list_move_to_back(&client->space->departed, &client->link);
    list_remove(&client->waiting_link);
    table_remove(&client->space->client_index, &client->node);
    if (client->job) {
        client->job->requester = NULL;
        job_wake(client->job);
    }
    job_start(&client->departure, &departure, client->space, NULL);
}

void clients_clear_departed(struct space *space, int requests)
{
    struct client *client = list_first(&space->departed, struct client, link);

    space->clearing_owed = client ? space->clearing_owed + CLEARING_PER_REQUEST * requests : 0;
    while (client && space->clearing_owed >= JOB_SLICE_STEPS) {
        space->clearing_owed -= job_run_slice(&client->departure);
        client = list_first(&space->departed, struct client, link);
    }
}
