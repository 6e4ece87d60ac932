/*
 * When the periods of a timer fall, and where they run out.
 *
 * All times here are on the scale of the timer's `due`, and so include its spread. A spread timer
 * acts as if its whole calendar, with its `until`, ran that much late.
 */
#ifndef DAEMON_CORE_TIMER_SCHEDULE_H
#define DAEMON_CORE_TIMER_SCHEDULE_H

#include "daemon/core/timer/timer.h"

/*
 * For a timer that has a `cached_cron`: counts the matches in (after_ns, until_ns], stopping at
 * `max`. If it counts any, it sets `*last_ns` to the last. The timer's `until` does not limit it.
 */
uint64_t schedule_scan(const struct timer *timer, int64_t after_ns, int64_t until_ns, uint64_t max,
                       int64_t *last_ns);

/* For a timer that has a `cached_cron`: the first match after `after_ns`, or TIME_NEVER. */
int64_t schedule_next_match(const struct timer *timer, int64_t after_ns);

/* Returns the deadline that follows one at `position`. Ask schedule_allows whether it counts. */
static inline int64_t schedule_period_after(const struct timer *timer, int64_t position)
{
    struct repeat repeat = timer_repeat(timer);

    return repeat.cached_cron ? schedule_next_match(timer, position)
                              : time_add(position, repeat.period);
}

/* Whether a period may be at `due`: that is not past `until`, and the calendar has not run out. */
static inline bool schedule_allows(const struct timer *timer, int64_t due)
{
    return due == TIME_NEVER ? !timer_repeat(timer).cached_cron && timer_latest(timer) == TIME_NEVER
                             : due <= timer_latest(timer);
}

/*
 * For a timer that repeats: counts the periods after its next one that are due by `position`, but
 * at most `max`. `*last_due` gets the deadline of the last period counted, or of the next one if
 * none is.
 */
uint64_t schedule_later_periods(const struct timer *timer, int64_t position, uint64_t max,
                                int64_t *last_due);

/* Whether a dated timer ends by its `until`, or its calendar has no match after `now_ns`. */
bool schedule_ends_by_date(const struct timer *timer, int64_t now_ns);

/* Whether a dated timer that has had no period yet has one after `now_ns`. */
bool schedule_reaches_past(const struct timer *timer, int64_t now_ns);

#endif
