/*
 * In-flight sets: the tasks that durable timers have fired under one name, and that still exist.
 *
 * A durable timer fires by adding a task to its queue. The set lets a later fire merge into a task
 * that no worker has seen (an "unseen" task), lets a cancel withdraw such tasks and count the
 * others, and frees a finished timer with its last task. A set belongs to a name and not to a
 * timer: it outlasts a timer that is cancelled or replaced, and ends with its last task.
 *
 * The timer that has the name points to the set, so a fire needs no lookup. Only a set that
 * outlives its timer is added to the space's index, where it stays until it ends. That must not
 * fail, so without memory the set goes on the list `unindexed` instead.
 */
#ifndef DAEMON_CORE_TIMER_IN_FLIGHT_H
#define DAEMON_CORE_TIMER_IN_FLIGHT_H

#include "daemon/core/queue/task.h"
#include "daemon/core/timer/timer.h"

/* The whole name follows the struct, with a 0 byte; see in_flight_name. */
struct in_flight {
    struct name_entry entry;    /* in the space's index, once it has been without a timer */
    struct list unindexed_link; /* in the list `unindexed`, if the index had no memory for it */
    struct timer *timer;        /* the durable timer that has the name now, or NULL */
    struct queue *queue; /* that timer's queue, since the timer has one field for both pointers */
    uint8_t name_size;
    uint32_t tasks; /* how many tasks remain, whichever timers fired them */
    /* The other fields are about the set's "own" tasks: those of the latest timer that fired. */
    uint32_t own_tasks;
    uint32_t own_dead; /* how many of the own tasks are dead */
    uint32_t unseen_count;
    uint64_t timer_id; /* of that latest timer */
    /*
     * Rises from 1 each time that `timer_id` changes; a task is an own task if it has this value.
     * The id alone would not do, because an import can bring an old id back.
     */
    uint64_t generation;
    /*
     * All the tasks, by their `fired_by`. The last `unseen_count` are the own tasks that no worker
     * has been given, oldest first.
     */
    struct list fired;
};

static inline struct bytes in_flight_name(const struct in_flight *in_flight)
{
    return (struct bytes){name_entry_tail(&in_flight->entry), in_flight->name_size};
}

/* Returns the set of the timer's name, whichever timers fired its tasks, or NULL. */
static inline struct in_flight *timer_in_flight(const struct timer *timer)
{
    return timer->has_in_flight ? timer->in_flight : NULL;
}

/* Returns the queue that a durable timer fires into. */
static inline struct queue *timer_queue(const struct timer *timer)
{
    return timer->has_in_flight ? timer->in_flight->queue : timer->queue;
}

/* Whether a fired task is one of its set's own tasks. */
static inline bool in_flight_is_own(const struct task *task)
{
    return task->fired_by->in_flight->generation == task->fired_by->generation;
}

/* Returns the timer's set if tasks that this very timer fired remain, and otherwise NULL. */
struct in_flight *in_flight_of_timer(const struct timer *timer);

/* Returns how many fired tasks remain under a name. */
uint64_t in_flight_count(const struct space *space, struct bytes name);

/* Whether the timer with this id is the latest that fired under the name, and has tasks left. */
bool in_flight_has_tasks_of(const struct space *space, struct bytes name, uint64_t timer_id);

/* Whether the timer has tasks left, and all of them are dead. */
bool in_flight_is_dead(const struct timer *timer);

/* Returns the number of unseen tasks, or 0 for NULL. */
uint64_t in_flight_unseen_count(const struct in_flight *in_flight);

/* Returns the oldest unseen task, or NULL if there is none or the set is NULL. */
struct task *in_flight_oldest_unseen(const struct in_flight *in_flight);

/* Returns the unseen task that is next after this unseen one, or NULL. */
struct task *in_flight_next_unseen(const struct task *task);

/* Cancels the unseen tasks, which may free the set, and returns their number. NULL gives 0. */
uint64_t in_flight_withdraw(struct in_flight *in_flight, const char *reason);

/*
 * Makes a fire a task, or merges it into a task that no worker has seen. Returns false, changing
 * nothing, without memory. `reserved` is NULL, or a task from in_flight_new_task(), which this uses
 * or frees. With such a task, and a name that is reserved, it cannot fail.
 */
bool in_flight_add_fire(struct timer *timer, struct bytes name, const struct fire *fire,
                        struct task *reserved);

/* A task for a durable timer's next fire, as task_new() makes it. NULL without memory. */
struct task *in_flight_new_task(const struct timer *timer);

/*
 * Makes sure that a name has an in-flight set until it is unreserved, by counting a task that is
 * still to come. So adding that task needs no memory. NULL without memory.
 */
struct in_flight *in_flight_reserve(struct space *space, struct bytes name);

/* Undoes in_flight_reserve, which may free the set. NULL is ignored. */
void in_flight_unreserve(struct space *space, struct in_flight *in_flight);

/*
 * Adds a task from the store or an import to the set of `name`, and fills in its `fired_by`.
 * Returns false without memory.
 */
bool in_flight_restore_task(struct task *task, struct bytes name, const struct fire *fire);

/*
 * Notes that a worker has been given a fired task, so that it can no longer be merged or withdrawn.
 */
void in_flight_note_hand_out(struct task *task);

/* Notes that a fired task has died (`change` is 1), or is no longer dead (-1). */
void in_flight_count_dead(const struct task *task, int change);

/*
 * Call it before a fired task is freed. A finished timer is freed with its last task, and so is the
 * set.
 */
void in_flight_remove_task(struct task *task);

/*
 * Gives a timer that has just taken its name the set of that name, if there is one. `old` is the
 * timer that it replaces; if that is NULL, the timer must be durable.
 */
void in_flight_adopt(struct timer *timer, struct bytes name, struct timer *old);

/* Parts a timer that is about to be freed from its set, if it has one. This cannot fail. */
void in_flight_leave(struct timer *timer);

/*
 * Counts the fired tasks that remain in a group, a step at a time. It misses no task that remains
 * throughout, but a set that loses its timer meanwhile may be counted twice. Zero it to start, and
 * stop its `walk` to abandon it.
 */
struct in_flight_tally {
    struct name_walk walk;
    enum {
        TALLY_NEW,
        TALLY_OF_TIMERS,
        TALLY_OF_TREE
    } stage; /* what `walk` goes over */
};

/* Adds the tasks of the next set to `*tasks`. Returns false once the count is complete. */
bool in_flight_tally_step(struct in_flight_tally *tally, struct space *space, struct bytes group,
                          uint64_t *tasks);

#endif
