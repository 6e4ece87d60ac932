/* What happens when an alarm's time has come. */
#ifndef DAEMON_CORE_SCHED_ALARM_H
#define DAEMON_CORE_SCHED_ALARM_H

#include "daemon/core/sched/timeline.h"

struct space;

/*
 * Fires a timer or ends a task's wait, and hands out the tasks that this made ready. Returns the
 * timer if it is still due, with another period to fire; otherwise NULL.
 */
struct timer *alarm_dispatch(struct space *space, struct alarm *alarm);

/* The same for the first alarm on or below `timeline`, which must be due. */
void alarm_dispatch_first(struct space *space, struct timeline *timeline);

#endif
