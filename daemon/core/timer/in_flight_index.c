#include "daemon/core/timer/in_flight_index.h"

#include "daemon/core/space.h"

enum stage {
    TALLY_NEW,
    TALLY_OF_TIMERS,
    TALLY_OF_TREE,
};

static struct trail *find_entered(const struct space *space, struct bytes name)
{
    list_for_each(stray, &space->trails.strays, struct trail, stray_link) {
        if (bytes_equal(trail_name(stray), name))
            return stray;
    }
    return name_tree_find(&space->trails.tree, name);
}

struct trail *trail_find(const struct space *space, struct bytes name)
{
    if (space->trails.count == 0)
        return NULL;

    const struct timer *timer = name_tree_find(&space->durable.timers, name);

    return timer ? timer_trail(timer) : find_entered(space, name);
}

static bool is_entered(const struct trail *trail)
{
    return trail->entry.group || list_is_linked(&trail->stray_link);
}

static void enter(struct space *space, struct trail *trail)
{
    while (name_tree_insert(&space->trails.tree, trail_name(trail), &trail->entry) < 0) {
        if (!headroom_draw(&space->core->headroom, DEMAND_TRAFFIC)) {
            list_append(&space->trails.strays, &trail->stray_link);
            return;
        }
    }
}

/* Every set would search them for as long as their tasks remain. */
static void enter_strays(struct space *space)
{
    list_for_each(stray, &space->trails.strays, struct trail, stray_link) {
        if (name_tree_insert(&space->trails.tree, trail_name(stray), &stray->entry) < 0)
            return;
        list_remove(&stray->stray_link);
    }
}

static void attach(struct trail *trail, struct timer *timer)
{
    trail->timer = timer;
    trail->queue = timer->queue;
    timer->trail = trail;
    timer->has_trail = true;
}

static void detach(struct trail *trail)
{
    trail->timer->queue = trail->queue;
    trail->timer->has_trail = false;
    trail->timer = NULL;
}

struct trail *trail_new(struct space *space, struct bytes name, struct timer *timer)
{
    struct trail *trail =
        name_entry_new_in(&space->trails.tree, sizeof *trail, name, name.size + 1);

    if (!trail)
        return NULL;
    trail->name_size = (uint8_t)name.size;
    bytes_copy(name_entry_tail(&trail->entry), name);
    name_entry_tail(&trail->entry)[name.size] = '\0';
    list_init(&trail->fresh);
    list_init(&trail->stray_link);
    if (timer)
        attach(trail, timer);
    else
        enter(space, trail);
    space->trails.count++;
    return trail;
}

void trail_free(struct space *space, struct trail *trail)
{
    if (trail->timer)
        detach(trail);
    if (trail->entry.group)
        name_tree_remove(&space->trails.tree, &trail->entry);
    list_remove(&trail->stray_link);
    name_entry_free(&trail->entry);
    space->trails.count--;
}

void trail_adopt(struct timer *timer, struct bytes name, struct timer *old)
{
    struct space *space = timer_owner(timer)->space;

    enter_strays(space);

    struct trail *trail = old ? timer_trail(old) : find_entered(space, name);

    if (trail && old)
        detach(trail);
    if (trail)
        attach(trail, timer);
}

void trail_leave(struct timer *timer)
{
    struct trail *trail = timer_trail(timer);

    if (!trail)
        return;
    detach(trail);
    if (trail->tasks > 0 && !is_entered(trail))
        enter(timer_owner(timer)->space, trail);
}

static uint64_t tasks_of_strays(const struct space *space, struct bytes group)
{
    uint64_t tasks = 0;

    list_for_each(stray, &space->trails.strays, struct trail, stray_link)
        tasks += name_covers(group, trail_name(stray)) ? stray->tasks : 0;
    return tasks;
}

/* Returns whether the walk has ended. */
static bool add_up(struct trail_tally *tally, uint64_t *tasks, int *budget)
{
    for (const void *next; (next = name_walk_next(&tally->walk));) {
        const struct trail *trail = tally->stage == TALLY_OF_TREE ? next : timer_trail(next);

        if (trail && (tally->stage == TALLY_OF_TREE || !is_entered(trail)))
            *tasks += trail->tasks;
        if (--*budget <= 0)
            return false;
    }
    return true;
}

/* Timers, strays, tree: a trail can move on in that order, but never back. */
bool trail_tally_run(struct trail_tally *tally, struct space *space, struct bytes group,
                     uint64_t *tasks, int *budget)
{
    if (tally->stage == TALLY_NEW) {
        tally->stage = TALLY_OF_TIMERS;
        if (space->trails.count > space->trails.tree.count)
            name_walk_start(&tally->walk, &space->durable.timers, group);
    }
    if (tally->stage == TALLY_OF_TIMERS) {
        if (!add_up(tally, tasks, budget))
            return false;
        *tasks += tasks_of_strays(space, group);
        tally->stage = TALLY_OF_TREE;
        name_walk_start(&tally->walk, &space->trails.tree, group);
    }
    return add_up(tally, tasks, budget);
}

void trail_tally_stop(struct trail_tally *tally)
{
    name_walk_stop(&tally->walk);
}
