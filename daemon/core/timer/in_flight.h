/*
 * The tasks that durable timers have fired under one name, and that remain. A trail outlasts a
 * timer that is cancelled or replaced, and ends with its last task.
 */
#ifndef DAEMON_CORE_TIMER_IN_FLIGHT_H
#define DAEMON_CORE_TIMER_IN_FLIGHT_H

#include "daemon/core/queue/task.h"
#include "daemon/core/timer/timer.h"

/* Its whole name follows it, with a 0 byte. */
struct trail {
    struct name_entry entry; /* these four: see in_flight_index.h */
    struct list stray_link;
    struct timer *timer; /* that has the name now, or NULL */
    struct queue *queue; /* that timer's, which has no room for both */
    uint8_t name_size;
    uint32_t tasks;
    /* The rest is about the tasks of the latest timer that fired. */
    uint32_t own_tasks;
    uint32_t own_dead;
    uint32_t fresh_count;
    uint64_t timer_id;
    uint64_t era; /* from 1; it rises with each new timer, since an imported one may be an old one
                     again */
    struct list fresh; /* never handed out, oldest first */
};

static inline struct bytes trail_name(const struct trail *trail)
{
    return (struct bytes){name_entry_tail(&trail->entry), trail->name_size};
}

/* That of its name, whichever timers fired the tasks; or NULL. */
static inline struct trail *timer_trail(const struct timer *timer)
{
    return timer->has_trail ? timer->trail : NULL;
}

/* Of a durable timer. */
static inline struct queue *timer_queue(const struct timer *timer)
{
    return timer->has_trail ? timer->trail->queue : timer->queue;
}

/* NULL unless tasks of this very timer remain. */
struct trail *trail_of(const struct timer *timer);

uint64_t trail_in_flight(const struct space *space, struct bytes name);

bool trail_has_tasks_of(const struct space *space, struct bytes name, uint64_t timer_id);

/* Whether all of the timer's remaining tasks are dead. */
bool trail_is_dead(const struct timer *timer);

/* These two take NULL. */
uint64_t trail_fresh_count(const struct trail *trail);

/* Cancels the fresh tasks, and returns how many there were. The trail may end with them. */
uint64_t trail_withdraw(struct trail *trail, const char *reason);

/* Makes a fire a task, or merges it into one. Returns false, changing nothing, without memory. */
bool trail_add_fire(struct timer *timer, struct bytes name, const struct fire *fire);

/* Gives a task from the store or an import its origin. Returns false without memory. */
bool trail_restore_task(struct task *task, struct bytes name, const struct fire *fire);

/* What becomes of a task that has an origin. A finished timer ends with the last of its own. */
void trail_note_hand_out(struct task *task);
void trail_count_dead(const struct task *task, int change);
void trail_remove_task(struct task *task);

#endif
