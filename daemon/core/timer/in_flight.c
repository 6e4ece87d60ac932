#include "daemon/core/timer/in_flight.h"

#include "daemon/core/space.h"

static struct in_flight *find_indexed(const struct space *space, struct bytes name)
{
    list_for_each(unindexed, &space->timers.in_flight.unindexed, struct in_flight, unindexed_link) {
        if (bytes_equal(in_flight_name(unindexed), name))
            return unindexed;
    }
    return name_tree_find(&space->timers.in_flight.tree, name);
}

/* Returns the set of a name, or NULL if no task remains under that name. */
static struct in_flight *in_flight_find(const struct space *space, struct bytes name)
{
    if (space->timers.in_flight.count == 0)
        return NULL;

    const struct timer *timer = name_tree_find(&space->durable.timers, name);

    /* A timer whose set request is only prepared has not adopted the set of its name yet. */
    return timer && timer->has_in_flight ? timer->in_flight : find_indexed(space, name);
}

static bool is_indexed(const struct in_flight *in_flight)
{
    return in_flight->entry.group || list_is_linked(&in_flight->unindexed_link);
}

static void add_to_index(struct space *space, struct in_flight *in_flight)
{
    if (name_tree_insert(&space->timers.in_flight.tree, in_flight_name(in_flight),
                         &in_flight->entry) < 0)
        list_append(&space->timers.in_flight.unindexed, &in_flight->unindexed_link);
}

/*
 * Moves unindexed sets into the index, if there is memory by now. Otherwise every lookup would
 * search their list for as long as their tasks remain.
 */
static void retry_unindexed(struct space *space)
{
    list_for_each(unindexed, &space->timers.in_flight.unindexed, struct in_flight, unindexed_link) {
        if (name_tree_insert(&space->timers.in_flight.tree, in_flight_name(unindexed),
                             &unindexed->entry) < 0)
            return;
        list_remove(&unindexed->unindexed_link);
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

/*
 * Makes an empty set for a name that has none. `timer` has that name, or is NULL. Returns NULL
 * without memory.
 */
static struct in_flight *in_flight_new(struct space *space, struct bytes name, struct timer *timer)
{
    struct in_flight *in_flight =
        name_entry_new_in(&space->timers.in_flight.tree, sizeof *in_flight, name, name.size + 1);

    if (!in_flight)
        return NULL;
    in_flight->name_size = (uint8_t)name.size;
    bytes_copy(name_entry_tail(&in_flight->entry), name);
    name_entry_tail(&in_flight->entry)[name.size] = '\0';
    list_init(&in_flight->fired);
    list_init(&in_flight->unindexed_link);
    if (timer)
        attach(in_flight, timer);
    else
        add_to_index(space, in_flight);
    space->timers.in_flight.count++;
    return in_flight;
}

static void free_if_empty(struct space *space, struct in_flight *in_flight)
{
    if (in_flight->tasks > 0)
        return;
    if (in_flight->timer)
        detach(in_flight);
    if (in_flight->entry.group)
        name_tree_remove(&space->timers.in_flight.tree, &in_flight->entry);
    list_remove(&in_flight->unindexed_link);
    name_entry_free(&in_flight->entry);
    space->timers.in_flight.count--;
}

void in_flight_adopt(struct timer *timer, struct bytes name, struct timer *old)
{
    struct space *space = timer_owner(timer)->space;

    retry_unindexed(space);

    struct in_flight *in_flight = old ? timer_in_flight(old) : find_indexed(space, name);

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
    if (in_flight->tasks > 0 && !is_indexed(in_flight))
        add_to_index(timer_owner(timer)->space, in_flight);
}

/*
 * A set is first reached through its timer, then perhaps in the list `unindexed`, and last in the
 * index. It never moves the other way, so counting in that order misses none.
 */
bool in_flight_tally_step(struct in_flight_tally *tally, struct space *space, struct bytes group,
                          uint64_t *tasks)
{
    struct in_flight_index *index = &space->timers.in_flight;
    const void *next = name_walk_next(&tally->walk);

    if (next) {
        const struct in_flight *in_flight =
            tally->stage == TALLY_OF_TREE ? next : timer_in_flight(next);

        if (in_flight && (tally->stage == TALLY_OF_TREE || !is_indexed(in_flight)))
            *tasks += in_flight->tasks;
    } else if (tally->stage == TALLY_NEW) {
        tally->stage = TALLY_OF_TIMERS;
        if (index->count > index->tree.count)
            name_walk_start(&tally->walk, &space->durable.timers, group);
    } else if (tally->stage == TALLY_OF_TIMERS) {
        list_for_each(unindexed, &index->unindexed, struct in_flight, unindexed_link)
            *tasks += name_covers(group, in_flight_name(unindexed)) ? unindexed->tasks : 0;
        tally->stage = TALLY_OF_TREE;
        name_walk_start(&tally->walk, &index->tree, group);
    } else {
        return false;
    }
    return true;
}

struct in_flight *in_flight_of_timer(const struct timer *timer)
{
    struct in_flight *in_flight = timer_in_flight(timer);

    return in_flight && in_flight->timer_id == timer->alarm.id && in_flight->own_tasks > 0
               ? in_flight
               : NULL;
}

uint64_t in_flight_count(const struct space *space, struct bytes name)
{
    const struct in_flight *in_flight = in_flight_find(space, name);

    return in_flight ? in_flight->tasks : 0;
}

bool in_flight_has_tasks_of(const struct space *space, struct bytes name, uint64_t timer_id)
{
    const struct in_flight *in_flight = in_flight_find(space, name);

    return in_flight && in_flight->timer_id == timer_id && in_flight->own_tasks > 0;
}

bool in_flight_is_dead(const struct timer *timer)
{
    const struct in_flight *in_flight = in_flight_of_timer(timer);

    return in_flight && in_flight->own_dead == in_flight->own_tasks;
}

uint64_t in_flight_unseen_count(const struct in_flight *in_flight)
{
    return in_flight ? in_flight->unseen_count : 0;
}

static struct task *task_of(struct fired_by *fired_by)
{
    return container_of(fired_by, struct task, fired_by);
}

struct task *in_flight_oldest_unseen(const struct in_flight *in_flight)
{
    if (in_flight_unseen_count(in_flight) == 0)
        return NULL;

    struct list *link = in_flight->fired.prev;

    for (uint32_t i = 1; i < in_flight->unseen_count; i++)
        link = link->prev;
    return task_of(container_of(link, struct fired_by, link));
}

struct task *in_flight_next_unseen(const struct task *task)
{
    struct fired_by *next =
        list_after(&task->fired_by->in_flight->fired, &task->fired_by->link, struct fired_by, link);

    return next ? task_of(next) : NULL;
}

uint64_t in_flight_withdraw(struct in_flight *in_flight, const char *reason)
{
    uint64_t count = in_flight_unseen_count(in_flight);

    for (struct task *next, *task = in_flight_oldest_unseen(in_flight); task; task = next) {
        next = in_flight_next_unseen(task);
        task_cancel(task, bytes_of(reason));
    }
    return count;
}

/* Whether an update has given the timer another payload or priority since it fired the task. */
static bool is_outdated(const struct task *task, const struct timer *timer)
{
    return task->alarm.priority != timer->alarm.priority ||
           !bytes_equal(task_payload(task), timer_payload(timer));
}

/* Merges a later fire into a waiting task, which then stands for both. */
static void merge(struct task *task, const struct fire *later)
{
    struct fire merged = *later;

    merged.missed += task->fired_by->fire.missed + 1;
    merged.dt_ns = time_add(task->fired_by->fire.dt_ns, later->dt_ns);
    task->fired_by->fire = merged;
    task_record(task, CHANGE_TASK_STATE);
    task->queue->space->counters.missed++;
}

/*
 * Makes another timer the set's latest. The earlier timers' tasks go on, but count only in `tasks`.
 */
static void start_generation(struct in_flight *in_flight, uint64_t timer_id)
{
    struct list *link = &in_flight->fired;

    for (; in_flight->unseen_count > 0; in_flight->unseen_count--) {
        link = link->prev;
        container_of(link, struct fired_by, link)->unseen = false;
    }
    in_flight->timer_id = timer_id;
    in_flight->generation++;
    in_flight->own_tasks = 0;
    in_flight->own_dead = 0;
}

static void add_task(struct in_flight *in_flight, struct task *task, const struct fire *fire)
{
    if (in_flight->timer_id != fire->timer_id)
        start_generation(in_flight, fire->timer_id);
    task->fired_by[0] = (struct fired_by){.in_flight = in_flight,
                                          .fire = *fire,
                                          .generation = in_flight->generation & INT64_MAX,
                                          .unseen = true};
    list_append(&in_flight->fired, &task->fired_by->link);
    in_flight->tasks++;
    in_flight->own_tasks++;
    in_flight->unseen_count++;
}

bool in_flight_restore_task(struct task *task, struct bytes name, const struct fire *fire)
{
    struct space *space = task->queue->space;
    struct timer *timer = name_tree_find(&space->durable.timers, name);
    struct in_flight *in_flight = in_flight_find(space, name);

    if (!in_flight && !(in_flight = in_flight_new(space, name, timer)))
        return false;

    bool is_of_this_timer = timer && timer->alarm.id == fire->timer_id;
    bool is_taken = timer && timer->alarm.id == in_flight->timer_id;

    /*
     * Tasks may be restored in any order. The set's own tasks must end up being those of the timer
     * that has the name, or if it has none, those of the newest timer. This task is neither.
     */
    if (!is_of_this_timer && (is_taken || fire->timer_id < in_flight->timer_id)) {
        task->fired_by[0] = (struct fired_by){.in_flight = in_flight, .fire = *fire};
        list_insert_before(in_flight->fired.next, &task->fired_by->link);
        in_flight->tasks++;
        return true;
    }
    add_task(in_flight, task, fire);
    if (task->fence != 0)
        in_flight_note_hand_out(task);
    return true;
}

struct in_flight *in_flight_reserve(struct space *space, struct bytes name)
{
    struct in_flight *in_flight = in_flight_find(space, name);

    if (!in_flight)
        in_flight = in_flight_new(space, name, name_tree_find(&space->durable.timers, name));
    if (in_flight)
        in_flight->tasks++;
    return in_flight;
}

void in_flight_unreserve(struct space *space, struct in_flight *in_flight)
{
    if (!in_flight)
        return;
    in_flight->tasks--;
    free_if_empty(space, in_flight);
}

struct task *in_flight_new_task(const struct timer *timer)
{
    return task_new(timer_queue(timer), timer->alarm.priority, timer_payload(timer), true);
}

/* The task that the timer's next fire is to be merged into, or NULL if it gets one of its own. */
static struct task *task_to_merge_into(struct in_flight *in_flight, const struct timer *timer)
{
    uint32_t room = timer->missed == MISSED_ALL ? CATCH_UP_MAX : 1;

    if (in_flight->timer_id != timer->alarm.id || in_flight->unseen_count < room)
        return NULL;

    struct task *newest = task_of(list_last(&in_flight->fired, struct fired_by, link));

    /* An unseen task waits in its timer's queue, unless a record or an import says otherwise. */
    return newest->state == TASK_WAITING && newest->queue == in_flight->queue ? newest : NULL;
}

bool in_flight_add_fire(struct timer *timer, struct bytes name, const struct fire *fire,
                        struct task *reserved)
{
    struct space *space = timer_owner(timer)->space;
    struct in_flight *in_flight =
        timer->has_in_flight ? timer->in_flight : in_flight_new(space, name, timer);

    if (!in_flight)
        return false;

    struct task *earlier = task_to_merge_into(in_flight, timer);

    if (earlier && !is_outdated(earlier, timer)) {
        if (reserved)
            task_discard(reserved);
        merge(earlier, fire);
        return true;
    }

    struct task *task = reserved ? reserved : in_flight_new_task(timer);

    if (!task) {
        free_if_empty(space, in_flight);
        return false;
    }
    if (earlier) {
        task_replace(earlier, task);
        merge(task, fire);
    } else {
        task->alarm.id = space_next_id(space);
        add_task(in_flight, task, fire);
        task_enter(task);
    }
    return true;
}

void in_flight_note_hand_out(struct task *task)
{
    struct fired_by *fired_by = task->fired_by;

    if (!fired_by->unseen)
        return;
    fired_by->unseen = false;
    fired_by->in_flight->unseen_count--;
    list_remove(&fired_by->link);
    list_insert_before(fired_by->in_flight->fired.next, &fired_by->link);
}

void in_flight_count_dead(const struct task *task, int change)
{
    if (in_flight_is_own(task))
        task->fired_by->in_flight->own_dead += (uint32_t)change;
}

void in_flight_remove_task(struct task *task)
{
    struct space *space = task->queue->space;
    struct in_flight *in_flight = task->fired_by->in_flight;

    in_flight->unseen_count -= task->fired_by->unseen;
    list_remove(&task->fired_by->link);
    if (task->state == TASK_DEAD)
        in_flight_count_dead(task, -1);
    in_flight->tasks--;
    if (in_flight_is_own(task) && --in_flight->own_tasks == 0 && in_flight->timer &&
        in_flight->timer->finished && in_flight->timer->alarm.id == in_flight->timer_id)
        timer_free(in_flight->timer);
    free_if_empty(space, in_flight);
}
