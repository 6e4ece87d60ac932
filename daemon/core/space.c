#include "daemon/core/space.h"

#include <assert.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "daemon/core/clock/clock.h"
#include "daemon/core/durable/once_key.h"
#include "daemon/core/durable/reply_cache.h"
#include "daemon/core/queue/dispatch.h"
#include "daemon/core/queue/queue.h"
#include "daemon/core/queue/queue_settings.h"
#include "daemon/core/queue/task.h"
#include "daemon/core/sched/alarm.h"
#include "daemon/core/sched/client_timeline.h"
#include "daemon/core/timer/date_change.h"

/* How soon to try again what could not be done for lack of memory. */
#define NO_MEMORY_RETRY_NS (10 * NS_PER_MILLISECOND)

static void init_members(struct space *space)
{
    struct list *lists[] = {&space->clients,
                            &space->behind,
                            &space->waiting,
                            &space->jobs,
                            &space->group_ops,
                            &space->task_walks,
                            &space->ready,
                            &space->dirty_queues,
                            &space->no_memory_queues,
                            &space->ready_routes,
                            &space->all_jobs,
                            &space->freezing,
                            &space->once_list,
                            &space->once_walk,
                            &space->reply_caches,
                            &space->away_reply_caches,
                            &space->changes.clocks,
                            &space->changes.reply_caches,
                            &space->changes.queues,
                            &space->departed,
                            &space->in_flight_index.strays};
    struct name_tree *trees[] = {&space->queues,
                                 &space->rules,
                                 &space->routes,
                                 &space->in_flight_index.tree,
                                 &space->watches[WATCH_QUEUES],
                                 &space->watches[WATCH_TIMERS],
                                 &space->watches[WATCH_HISTORY],
                                 &space->watches[WATCH_PAUSES]};

    for (size_t i = 0; i < sizeof lists / sizeof(struct list *); i++)
        list_init(lists[i]);
    for (size_t i = 0; i < sizeof trees / sizeof(struct name_tree *); i++)
        name_tree_init(trees[i], space->core->hash_key);
    name_tree_set_group_size(&space->queues, sizeof(struct queue_group));
    space->queues.pool = space->core->pool;
    space->in_flight_index.tree.pool = space->core->pool;
    client_init(&space->durable, space);
}

struct space *space_new(struct core *core, struct moment now)
{
    struct space *space = calloc(1, sizeof *space);

    if (!space)
        return NULL;
    space->core = core;
    space->settings_version = 1;
    space->quotas = quotas_default();
    init_members(space);
    space->real = clock_new_built_in(space, "real", CLOCK_ID_REAL);
    space->wall = clock_new_built_in(space, "wall", CLOCK_ID_WALL);
    if (!space->real || !space->wall) {
        space_free(space);
        return NULL;
    }
    space_set_time(space, now);
    return space;
}

void space_free(struct space *space)
{
    assert(list_is_empty(&space->clients));
    space->changes.record = NULL;
    space_note_committed(space, UINT64_MAX);
    space_set_store_behind(space, false);
    while (!jobs_wind_down(space, INT_MAX))
        continue;
    list_for_each(reply_cache, &space->reply_caches, struct reply_cache, link)
        reply_cache_free(reply_cache);
    tasks_forget_all(space);
    queue_settings_forget_all(space);
    once_keys_forget_all(space);
    for (int budget = INT_MAX; !client_clear(&space->durable, &budget);)
        budget = INT_MAX;
    name_tree_free(&space->queues);
    name_tree_free(&space->rules);
    name_tree_free(&space->routes);
    name_tree_free(&space->in_flight_index.tree);
    for (int subject = 0; subject < WATCH_SUBJECTS; subject++)
        name_tree_free(&space->watches[subject]);
    table_free(&space->client_index);
    table_free(&space->tasks);
    table_free(&space->once_keys);
    table_free(&space->reply_cache_index);
    free(space);
}

bool space_holds_nothing(const struct space *space)
{
    return space->totals.timers == 0 && space->totals.clocks == 0 &&
           space->durable.pauses.count == 0 && space->tasks.count == 0 && space->rules.count == 0 &&
           space->once_keys.count == 0;
}

bool space_is_empty(const struct space *space)
{
    return list_is_empty(&space->clients) && list_is_empty(&space->all_jobs) &&
           list_is_empty(&space->reply_caches) && space_holds_nothing(space);
}

/* How long ago the root's first alarm was due. Negative if it is still ahead. */
static int64_t overdue(const struct clock *root)
{
    int64_t due = timeline_next_due(root->time);

    return due == TIME_NEVER ? -TIME_NEVER : time_subtract(root->time->slope.anchor, due);
}

void space_set_time(struct space *space, struct moment now)
{
    int64_t behind_ns = time_max(overdue(space->real), overdue(space->wall));

    if (behind_ns < 0)
        space->on_time_until_ns =
            time_min(now.real_ns, time_subtract(space->now.real_ns, behind_ns));
    space->now = now;
    space->real->time->slope.anchor = now.real_ns;
    space->wall->time->slope.anchor = now.wall_ns;
}

bool space_check_id(const struct space *space, uint64_t id, struct result *result)
{
    /* Ids follow the date in microseconds. This leaves a century or more of them. */
    uint64_t most = (uint64_t)time_max(space->now.wall_ns / 1000, 0) + ID_CEILING / 16;

    return id < space->core->next_id || (id <= most && id < ID_CEILING - ID_CEILING / 16) ||
           REFUSE(result, STATUS_INVALID, "no daemon can have given out the id %" PRIu64, id);
}

bool space_conclude(struct client *client, const struct result *result)
{
    struct space *space = client->space;

    space->actor = NULL;
    if (result->answer.status == STATUS_WAIT) {
        list_append_once(&space->waiting, &client->waiting_link);
        return false;
    }
    if (client->job) {
        job_run_slice(client->job);
        return false;
    }
    dispatch_tasks(space);
    client_catch_up(client);
    return true;
}

static void dispatch_due_alarms(struct space *space, int budget)
{
    for (; budget > 0; budget--) {
        struct clock *root =
            overdue(space->wall) > overdue(space->real) ? space->wall : space->real;

        if (overdue(root) < 0)
            return;
        /* A step of the date, a resume or a past date makes a deadline older than the wait. */
        counters_note_lateness(
            &space->counters,
            time_min(overdue(root), time_subtract(space->now.real_ns, space->on_time_until_ns)));
        alarm_dispatch_first(space, root->time);
        budget -= space_take_extra_steps(space);
    }
}

void space_run(struct space *space, int budget)
{
    if (client_is_reading(&space->durable))
        client_timelines_unpark(&space->durable);
    if (space->review_owed)
        date_change_review_all(space, false);
    queues_mark_dirty(space, &space->no_memory_queues);
    dispatch_tasks(space);
    dispatch_due_alarms(space, budget);
    jobs_run(space, budget);
    once_keys_expire(space, budget);
    reply_caches_expire(space, budget);
    list_for_each(client, &space->behind, struct client, behind_link) {
        list_remove(&client->behind_link);
        if (client_is_reading(client))
            client_catch_up(client);
    }
}

int64_t space_next_run(const struct space *space)
{
    int64_t now = space->now.real_ns;

    if (!list_is_empty(&space->jobs) || !list_is_empty(&space->behind) || dispatch_has_work(space))
        return now;

    int64_t next = time_min(timeline_next_due(space->real->time), once_keys_next_expiry(space));

    next = time_min(next, reply_caches_next_expiry(space));
    if (timeline_next_due(space->wall->time) != TIME_NEVER)
        next = time_min(next, time_subtract(now, overdue(space->wall)));
    if (client_is_reading(&space->durable) &&
        !list_is_empty(&space->durable.parked_client_timelines))
        next = time_min(next, now + NO_MEMORY_RETRY_NS);
    if (!list_is_empty(&space->no_memory_queues) || space->review_owed)
        next = time_min(next, now + NO_MEMORY_RETRY_NS);
    return next;
}
