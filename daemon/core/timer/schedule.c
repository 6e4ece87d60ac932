#include "daemon/core/timer/schedule.h"

uint64_t schedule_scan(const struct timer *timer, int64_t after_ns, int64_t until_ns, uint64_t max,
                       int64_t *last_ns)
{
    int64_t offset_ns = timer_extras(timer).spread_offset_ns;
    uint64_t count =
        cached_cron_scan(timer->repeat->cached_cron, time_subtract(after_ns, offset_ns),
                         time_subtract(until_ns, offset_ns), max, last_ns);

    if (count > 0)
        *last_ns += offset_ns;
    return count;
}

int64_t schedule_next_match(const struct timer *timer, int64_t after_ns)
{
    int64_t next_ns = TIME_NEVER;

    schedule_scan(timer, after_ns, TIME_END, 1, &next_ns);
    return next_ns;
}

uint64_t schedule_later_periods(const struct timer *timer, int64_t position, uint64_t max,
                                int64_t *last_due)
{
    int64_t period = timer->repeat->period;
    uint64_t count;

    *last_due = timer->due;
    position = time_min(position, timer_latest(timer));
    if (position <= timer->due)
        return 0;
    if (period == 0)
        return schedule_scan(timer, timer->due, position, max, last_due);
    count = ((uint64_t)position - (uint64_t)timer->due) / (uint64_t)period;
    count = count < max ? count : max;
    *last_due = time_narrow(timer->due + (wide_int)count * period);
    return count;
}

bool schedule_ends_by_date(const struct timer *timer, int64_t now_ns)
{
    return timer_latest(timer) != TIME_NEVER ||
           (timer_repeat(timer).cached_cron && schedule_next_match(timer, now_ns) == TIME_NEVER);
}

bool schedule_reaches_past(const struct timer *timer, int64_t now_ns)
{
    struct repeat repeat = timer_repeat(timer);
    uint64_t later = repeat_last(repeat) - 1;
    int64_t last_due = now_ns;

    if (timer->due > now_ns)
        return true;
    if (later == 0)
        return false;
    /* A calendar needs no search through the past, unless its matches are counted. */
    if ((repeat.period || repeat.count) &&
        schedule_later_periods(timer, now_ns, later, &last_due) == later)
        return false;
    return schedule_allows(timer, schedule_period_after(timer, last_due));
}
