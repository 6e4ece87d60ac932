/*
 * Keeps the deadlines of repeating timers right when the system's date is set back, or a time
 * zone's rules change.
 *
 * A step forward needs nothing: timers just come due. A small step back is taken for a correction,
 * and deadlines stay, so that no fire is repeated. A larger one is a "reset": the old date was
 * wrong, and repeating timers under "wall" go on from the new date. When a zone's rules change, the
 * next deadline of each of its cron timers is worked out again.
 */
#ifndef DAEMON_CORE_TIMER_DATE_CHANGE_H
#define DAEMON_CORE_TIMER_DATE_CHANGE_H

#include "daemon/core/timer/timer.h"

/* The longest step back that is a correction, and not a reset. */
#define DATE_CORRECTION_MAX_NS (NS_PER_SECOND * 3 * 3600)

/* Whether the system's date was reset between two moments. */
static inline bool date_was_reset(struct moment before, struct moment after)
{
    return time_subtract(time_subtract(after.real_ns, before.real_ns),
                         time_subtract(after.wall_ns, before.wall_ns)) > DATE_CORRECTION_MAX_NS;
}

/*
 * Whether the date was reset since `clock` read `reading_ns`. Always false for a clock that is not
 * on or below "wall".
 */
bool date_was_reset_since(struct clock *clock, int64_t reading_ns);

/*
 * If this is a cron timer whose `after_ns` is not known, as after an import, sets that to the
 * likeliest value. Does nothing to other timers.
 */
void date_change_infer_start(struct timer *timer);

/*
 * Corrects the deadline of any timer that needs it, and then tells its owner and the store.
 * `after_reset` says that the caller knows of a reset; otherwise the timer's own times must show
 * one.
 */
void date_change_review_timer(struct timer *timer, bool after_reset);

/*
 * Starts a job that reviews every timer of the space. Without memory for the job, the next pass
 * tries again.
 */
void date_change_review_all(struct space *space, bool after_reset);

#endif
