/*
 * What happens when an alarm is due: a timer fires, or a task's lease, back-off or sleep ends.
 * Passes and moves of clocks both go through here.
 */
#ifndef DAEMON_CORE_SCHED_ALARM_H
#define DAEMON_CORE_SCHED_ALARM_H

#include "daemon/core/sched/timeline.h"

struct space;

/*
 * Acts on the due alarm of a timer or task, which may free that object, and then starts the tasks
 * that have become ready. Returns the timer if another of its periods is due too, and otherwise
 * NULL.
 */
struct timer *alarm_dispatch(struct space *space, struct alarm *alarm);

/* Dispatches the first alarm on or below `timeline`. That alarm must be due. */
void alarm_dispatch_first(struct space *space, struct timeline *timeline);

#endif
