/*
 * The tasks that durable timers have fired under one name, and that remain. A in-flight set
 * outlasts a timer that is cancelled or replaced, and ends with its last task.
 */
#ifndef DAEMON_CORE_TIMER_IN_FLIGHT_H
#define DAEMON_CORE_TIMER_IN_FLIGHT_H

#include "daemon/core/queue/task.h"
#include "daemon/core/timer/timer.h"

/* Its whole name follows it, with a 0 byte. */
struct in_flight {
    struct name_entry entry; /* these four: see in_flight_index.h */
    struct list unindexed_link;
    struct timer *timer; /* that has the name now, or NULL */
    struct queue *queue; /* that timer's, which has no room for both */
    uint8_t name_size;
    uint32_t tasks;
    /* The rest is about the tasks of the latest timer that fired. */
    uint32_t own_tasks;
    uint32_t own_dead;
    uint32_t unseen_count;
    uint64_t timer_id;
    uint64_t generation; /* from 1; it rises with each new timer, since an imported one may be an
                     old one again */
    struct list unseen;  /* never handed out, oldest first */
};

static inline struct bytes in_flight_name(const struct in_flight *in_flight)
{
    return (struct bytes){name_entry_tail(&in_flight->entry), in_flight->name_size};
}

/* That of its name, whichever timers fired the tasks; or NULL. */
static inline struct in_flight *timer_in_flight(const struct timer *timer)
{
    return timer->has_in_flight ? timer->in_flight : NULL;
}

/* Of a durable timer. */
static inline struct queue *timer_queue(const struct timer *timer)
{
    return timer->has_in_flight ? timer->in_flight->queue : timer->queue;
}

/* NULL unless tasks of this very timer remain. */
struct in_flight *in_flight_of_timer(const struct timer *timer);

uint64_t in_flight_count(const struct space *space, struct bytes name);

bool in_flight_has_tasks_of(const struct space *space, struct bytes name, uint64_t timer_id);

/* Whether all of the timer's remaining tasks are dead. */
bool in_flight_is_dead(const struct timer *timer);

/* These two take NULL. */
uint64_t in_flight_unseen_count(const struct in_flight *in_flight);

/* Cancels the fresh tasks, and returns how many there were. The in-flight set may end with them. */
uint64_t in_flight_withdraw(struct in_flight *in_flight, const char *reason);

/* Makes a fire a task, or merges it into one. Returns false, changing nothing, without memory. */
bool in_flight_add_fire(struct timer *timer, struct bytes name, const struct fire *fire);

/* Gives a task from the store or an import its origin. Returns false without memory. */
bool in_flight_restore_task(struct task *task, struct bytes name, const struct fire *fire);

/* What becomes of a task that has an origin. A finished timer ends with the last of its own. */
void in_flight_note_hand_out(struct task *task);
void in_flight_count_dead(const struct task *task, int change);
void in_flight_remove_task(struct task *task);

/* For a timer that has just taken its name: from `old`, or else as a durable one. */
void in_flight_adopt(struct timer *timer, struct bytes name, struct timer *old);

/* For a timer that is about to be freed. It cannot fail. */
void in_flight_leave(struct timer *timer);

/*
 * Adds up the tasks of a group's in-flight sets, in slices. None that remains is left out, but one
 * that moves meanwhile may count twice. Zeroed, it is ready to start.
 */
struct in_flight_tally {
    struct name_walk walk;
    uint8_t stage;
};

/* Adds to `*tasks`, and returns whether it is complete. One that is not must be stopped. */
bool in_flight_tally_run(struct in_flight_tally *tally, struct space *space, struct bytes group,
                         uint64_t *tasks, int *budget);
void in_flight_tally_stop(struct in_flight_tally *tally);

#endif
