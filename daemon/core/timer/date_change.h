/* Keeps the next deadlines of repeating timers right when the date or a zone's rules change. */
#ifndef DAEMON_CORE_TIMER_DATE_CHANGE_H
#define DAEMON_CORE_TIMER_DATE_CHANGE_H

#include "daemon/core/timer/timer.h"

/* A step back by up to this much is taken for a correction, and repeats no fire. */
#define DATE_CORRECTION_MAX_NS (NS_PER_SECOND * 3 * 3600)

/* Whether the system's date went back by more than that between two moments. */
static inline bool date_was_reset(struct moment before, struct moment after)
{
    return time_subtract(time_subtract(after.real_ns, before.real_ns),
                         time_subtract(after.wall_ns, before.wall_ns)) > DATE_CORRECTION_MAX_NS;
}

/* The same, judged by an earlier reading of a clock. Only those on or below "wall" can tell. */
bool date_was_reset_since(struct clock *clock, int64_t reading_ns);

/* Takes any timer. A cron timer that came without its `after_ns` gets the likeliest one. */
void date_change_infer_start(struct timer *timer);

/* Takes any timer, and tells its owner and the store if it moves. */
void date_change_review_timer(struct timer *timer, bool after_reset);

/* Does that to all of a space's timers, in slices. Without memory, the next pass tries again. */
void date_change_review_all(struct space *space, bool after_reset);

#endif
