/*
 * A schedule that fires every so many calendar days, at one local time.
 *
 * Daylight saving affects it as it does a cron expression with fixed times. A time that the zone
 * skips fires when the gap ends, and one that it repeats fires on the first pass.
 *
 * Instants are nanoseconds since 1970 UTC, and any value is allowed. A NULL zone is UTC.
 */
#ifndef COMMON_CALENDAR_DAY_CYCLE_H
#define COMMON_CALENDAR_DAY_CYCLE_H

#include "common/calendar/zone.h"

/*
 * Local time is cut into cycles of `days` days, of which one starts at midnight on 1970-01-01. The
 * schedule fires `offset_ns` into each. So schedules that fire at the same times are equal here,
 * whichever of their dates they were made from.
 */
struct day_cycle {
    int64_t offset_ns;
    uint32_t days; /* from 1 to 36,500 */
};

/* Returns the cycle that fires at a local time, which counts from that midnight. */
struct day_cycle day_cycle_from_local(uint32_t days, int64_t local_ns);

/* Returns the cycle that fires at the local time which the zone has at the instant `at_ns`. */
struct day_cycle day_cycle_through(uint32_t days, const struct zone *zone, int64_t at_ns);

/*
 * Counts the fires in (after_ns, until_ns], stopping at `max`. If it counts any, it sets `*last_ns`
 * to the last. The cost grows with the zone's changes that are crossed, and not with the fires.
 */
uint64_t day_cycle_scan(struct day_cycle cycle, const struct zone *zone, int64_t after_ns,
                        int64_t until_ns, uint64_t max, int64_t *last_ns);

/* The first fire after `after_ns`, or INT64_MAX if there is none. */
int64_t day_cycle_next(struct day_cycle cycle, const struct zone *zone, int64_t after_ns);

#endif
