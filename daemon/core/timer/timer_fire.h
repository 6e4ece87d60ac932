/*
 * Firing a timer: the rules for periods that were missed, and the delivery of the fire.
 *
 * A fire is worked out in full before anything changes. It is then delivered, as an event to the
 * client of an ephemeral timer or as a task in the queue of a durable one, and the timer moves on
 * to its next period. If the client is not reading, the store is behind, or there is no memory for
 * the task, the timer stays due and its client timeline is parked. So a fire may be late, but is
 * not lost.
 */
#ifndef DAEMON_CORE_TIMER_TIMER_FIRE_H
#define DAEMON_CORE_TIMER_TIMER_FIRE_H

#include "daemon/core/timer/timer.h"

/*
 * Fires, skips or holds back a timer whose alarm is due. That may free it. Returns the timer if
 * another of its periods is due too, and otherwise NULL.
 */
struct timer *timer_on_alarm(struct timer *timer);

/*
 * Fires the timer's next period now, which may free the timer. It cannot fail. For a durable timer
 * it takes over `reserved`, as in_flight_add_fire() does; for an ephemeral one that is NULL.
 */
void timer_force(struct timer *timer, bool last, struct task *reserved);

#endif
