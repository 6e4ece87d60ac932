#include "daemon/core/timer/in_flight.h"

#include "daemon/core/space.h"
#include "daemon/core/timer/in_flight_index.h"

struct trail *trail_of(const struct timer *timer)
{
    struct trail *trail = timer_trail(timer);

    return trail && trail->timer_id == timer->alarm.id && trail->own_tasks > 0 ? trail : NULL;
}

uint64_t trail_in_flight(const struct space *space, struct bytes name)
{
    const struct trail *trail = trail_find(space, name);

    return trail ? trail->tasks : 0;
}

bool trail_has_tasks_of(const struct space *space, struct bytes name, uint64_t timer_id)
{
    const struct trail *trail = trail_find(space, name);

    return trail && trail->timer_id == timer_id && trail->own_tasks > 0;
}

bool trail_is_dead(const struct timer *timer)
{
    const struct trail *trail = trail_of(timer);

    return trail && trail->own_dead == trail->own_tasks;
}

uint64_t trail_fresh_count(const struct trail *trail)
{
    return trail ? trail->fresh_count : 0;
}

static struct task *task_of(struct origin *origin)
{
    return container_of(origin, struct task, origin);
}

uint64_t trail_withdraw(struct trail *trail, const char *reason)
{
    uint64_t count = trail_fresh_count(trail);

    for (uint64_t i = 0; i < count; i++)
        task_cancel(task_of(list_first(&trail->fresh, struct origin, fresh_link)),
                    bytes_of(reason));
    return count;
}

/*
 * Makes a task stand for a later fire too. An update may have changed the timer since, so the task
 * takes its payload and priority. Returns false, changing nothing, without memory.
 */
static bool merge(struct task *task, const struct timer *timer, const struct fire *later)
{
    struct fire merged = *later;
    bool is_outdated = task->alarm.priority != timer->alarm.priority ||
                       !bytes_equal(task_payload(task), timer_payload(timer));

    if (is_outdated && !(task = task_rewrite(task, timer->alarm.priority, timer_payload(timer))))
        return false;
    merged.missed += task->origin->fire.missed + 1;
    merged.dt_ns = time_add(task->origin->fire.dt_ns, later->dt_ns);
    task->origin->fire = merged;
    task_record(task, CHANGE_TASK_STATE);
    task->queue->space->counters.missed++;
    return true;
}

/* The tasks of earlier timers go on, and from now only count toward `tasks`. */
static void hand_over(struct trail *trail, uint64_t timer_id)
{
    list_for_each(origin, &trail->fresh, struct origin, fresh_link)
        list_remove(&origin->fresh_link);
    trail->timer_id = timer_id;
    trail->era++;
    trail->own_tasks = 0;
    trail->own_dead = 0;
    trail->fresh_count = 0;
}

static void free_if_empty(struct space *space, struct trail *trail)
{
    if (trail->tasks == 0)
        trail_free(space, trail);
}

static void join(struct trail *trail, struct task *task, const struct fire *fire)
{
    if (trail->timer_id != fire->timer_id)
        hand_over(trail, fire->timer_id);
    task->origin[0] = (struct origin){.trail = trail, .fire = *fire, .era = trail->era};
    list_append(&trail->fresh, &task->origin->fresh_link);
    trail->tasks++;
    trail->own_tasks++;
    trail->fresh_count++;
}

bool trail_restore_task(struct task *task, struct bytes name, const struct fire *fire)
{
    struct space *space = task->queue->space;
    struct timer *timer = name_tree_find(&space->durable.timers, name);
    struct trail *trail = trail_find(space, name);

    if (!trail && !(trail = trail_new(space, name, timer)))
        return false;

    bool is_heir = timer && timer->alarm.id == fire->timer_id;
    bool is_taken = timer && timer->alarm.id == trail->timer_id;

    /* In whatever order tasks come, the trail is the timer's that has the name, or the latest's. */
    if (!is_heir && (is_taken || fire->timer_id < trail->timer_id)) {
        task->origin[0] = (struct origin){.trail = trail, .fire = *fire};
        list_init(&task->origin->fresh_link);
        trail->tasks++;
        return true;
    }
    join(trail, task, fire);
    if (task->fence != 0)
        trail_note_hand_out(task);
    return true;
}

bool trail_add_fire(struct timer *timer, struct bytes name, const struct fire *fire)
{
    struct queue *queue = timer_queue(timer);
    struct space *space = queue->space;
    struct trail *trail = timer->has_trail ? timer->trail : trail_new(space, name, timer);
    uint32_t room = timer->missed == MISSED_ALL ? CATCH_UP_MAX : 1;

    if (!trail)
        return false;
    if (trail->timer_id == fire->timer_id && trail->fresh_count >= room) {
        struct task *newest = task_of(list_last(&trail->fresh, struct origin, fresh_link));

        /* A fresh task always waits, unless a stored record has claimed otherwise. */
        if (newest->state == TASK_WAITING)
            return merge(newest, timer, fire);
    }

    struct task *task = task_new(queue, timer->alarm.priority, timer_payload(timer), true);

    if (!task) {
        free_if_empty(space, trail);
        return false;
    }
    join(trail, task, fire);
    task_enter(task);
    return true;
}

static bool is_own(const struct task *task)
{
    return task->origin->trail->era == task->origin->era;
}

void trail_note_hand_out(struct task *task)
{
    if (list_is_linked(&task->origin->fresh_link)) {
        list_remove(&task->origin->fresh_link);
        task->origin->trail->fresh_count--;
    }
}

void trail_count_dead(const struct task *task, int change)
{
    if (is_own(task))
        task->origin->trail->own_dead += (uint32_t)change;
}

void trail_remove_task(struct task *task)
{
    struct space *space = task->queue->space;
    struct trail *trail = task->origin->trail;

    trail_note_hand_out(task);
    if (task->state == TASK_DEAD)
        trail_count_dead(task, -1);
    trail->tasks--;
    if (is_own(task) && --trail->own_tasks == 0 && trail->timer && trail->timer->finished &&
        trail->timer->alarm.id == trail->timer_id)
        timer_free(trail->timer);
    free_if_empty(space, trail);
}
