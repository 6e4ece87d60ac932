#include "daemon/core/space.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/core/clock/clock.h"
#include "daemon/core/durable/once_key.h"
#include "daemon/core/durable/reply_cache.h"
#include "daemon/core/queue/queue.h"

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

void space_release(struct space *space)
{
    client_release(&space->durable);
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
        if (space->real)
            clock_free(space->real);
        if (space->wall)
            clock_free(space->wall);
        space_release(space);
        return NULL;
    }
    space_set_time(space, now);
    return space;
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

void space_set_time(struct space *space, struct moment now)
{
    int64_t behind_ns = time_max(clock_overdue(space->real), clock_overdue(space->wall));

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
