/* Firing a timer. */
#ifndef DAEMON_CORE_TIMER_TIMER_FIRE_H
#define DAEMON_CORE_TIMER_TIMER_FIRE_H

#include "daemon/core/timer/timer.h"

/* Its deadline has come. Returns it if another of its periods is due too, and otherwise NULL. */
struct timer *timer_on_alarm(struct timer *timer);

/* Fires its next period now. Returns false, having changed nothing, without memory. */
bool timer_force(struct timer *timer, bool last);

#endif
