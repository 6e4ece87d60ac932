#include "daemon/core/timer/in_flight_index.h"

#include "daemon/core/space.h"

enum stage {
    TALLY_NEW,
    TALLY_OF_TIMERS,
    TALLY_OF_TREE,
};

static struct in_flight *find_entered(const struct space *space, struct bytes name)
{
    list_for_each(stray, &space->in_flight_index.strays, struct in_flight, stray_link) {
        if (bytes_equal(in_flight_name(stray), name))
            return stray;
    }
    return name_tree_find(&space->in_flight_index.tree, name);
}

struct in_flight *in_flight_find(const struct space *space, struct bytes name)
{
    if (space->in_flight_index.count == 0)
        return NULL;

    const struct timer *timer = name_tree_find(&space->durable.timers, name);

    return timer ? timer_in_flight(timer) : find_entered(space, name);
}

static bool is_entered(const struct in_flight *in_flight)
{
    return in_flight->entry.group || list_is_linked(&in_flight->stray_link);
}

static void enter(struct space *space, struct in_flight *in_flight)
{
    if (name_tree_insert(&space->in_flight_index.tree, in_flight_name(in_flight),
                         &in_flight->entry) < 0)
        list_append(&space->in_flight_index.strays, &in_flight->stray_link);
}

/* Every set would search them for as long as their tasks remain. */
static void enter_strays(struct space *space)
{
    list_for_each(stray, &space->in_flight_index.strays, struct in_flight, stray_link) {
        if (name_tree_insert(&space->in_flight_index.tree, in_flight_name(stray), &stray->entry) <
            0)
            return;
        list_remove(&stray->stray_link);
    }
}

static void attach(struct in_flight *in_flight, struct timer *timer)
{
    in_flight->timer = timer;
    in_flight->queue = timer->queue;
    timer->in_flight = in_flight;
    timer->has_in_flight = true;
}

static void detach(struct in_flight *in_flight)
{
    in_flight->timer->queue = in_flight->queue;
    in_flight->timer->has_in_flight = false;
    in_flight->timer = NULL;
}

struct in_flight *in_flight_new(struct space *space, struct bytes name, struct timer *timer)
{
    struct in_flight *in_flight =
        name_entry_new_in(&space->in_flight_index.tree, sizeof *in_flight, name, name.size + 1);

    if (!in_flight)
        return NULL;
    in_flight->name_size = (uint8_t)name.size;
    bytes_copy(name_entry_tail(&in_flight->entry), name);
    name_entry_tail(&in_flight->entry)[name.size] = '\0';
    list_init(&in_flight->fresh);
    list_init(&in_flight->stray_link);
    if (timer)
        attach(in_flight, timer);
    else
        enter(space, in_flight);
    space->in_flight_index.count++;
    return in_flight;
}

void in_flight_free(struct space *space, struct in_flight *in_flight)
{
    if (in_flight->timer)
        detach(in_flight);
    if (in_flight->entry.group)
        name_tree_remove(&space->in_flight_index.tree, &in_flight->entry);
    list_remove(&in_flight->stray_link);
    name_entry_free(&in_flight->entry);
    space->in_flight_index.count--;
}

void in_flight_adopt(struct timer *timer, struct bytes name, struct timer *old)
{
    struct space *space = timer_owner(timer)->space;

    enter_strays(space);

    struct in_flight *in_flight = old ? timer_in_flight(old) : find_entered(space, name);

    if (in_flight && old)
        detach(in_flight);
    if (in_flight)
        attach(in_flight, timer);
}

void in_flight_leave(struct timer *timer)
{
    struct in_flight *in_flight = timer_in_flight(timer);

    if (!in_flight)
        return;
    detach(in_flight);
    if (in_flight->tasks > 0 && !is_entered(in_flight))
        enter(timer_owner(timer)->space, in_flight);
}

static uint64_t tasks_of_strays(const struct space *space, struct bytes group)
{
    uint64_t tasks = 0;

    list_for_each(stray, &space->in_flight_index.strays, struct in_flight, stray_link)
        tasks += name_covers(group, in_flight_name(stray)) ? stray->tasks : 0;
    return tasks;
}

/* Returns whether the walk has ended. */
static bool add_up(struct in_flight_tally *tally, uint64_t *tasks, int *budget)
{
    for (const void *next; (next = name_walk_next(&tally->walk));) {
        const struct in_flight *in_flight =
            tally->stage == TALLY_OF_TREE ? next : timer_in_flight(next);

        if (in_flight && (tally->stage == TALLY_OF_TREE || !is_entered(in_flight)))
            *tasks += in_flight->tasks;
        if (--*budget <= 0)
            return false;
    }
    return true;
}

/* Timers, strays, tree: a in-flight set can move on in that order, but never back. */
bool in_flight_tally_run(struct in_flight_tally *tally, struct space *space, struct bytes group,
                         uint64_t *tasks, int *budget)
{
    if (tally->stage == TALLY_NEW) {
        tally->stage = TALLY_OF_TIMERS;
        if (space->in_flight_index.count > space->in_flight_index.tree.count)
            name_walk_start(&tally->walk, &space->durable.timers, group);
    }
    if (tally->stage == TALLY_OF_TIMERS) {
        if (!add_up(tally, tasks, budget))
            return false;
        *tasks += tasks_of_strays(space, group);
        tally->stage = TALLY_OF_TREE;
        name_walk_start(&tally->walk, &space->in_flight_index.tree, group);
    }
    return add_up(tally, tasks, budget);
}

void in_flight_tally_stop(struct in_flight_tally *tally)
{
    name_walk_stop(&tally->walk);
}
