#include "common/calendar/day_cycle.h"

#include "common/calendar/civil.h"
#include "common/scale.h"

struct tally {
    uint64_t count;
    int64_t last_ns; /* if `count` is not 0 */
};

static int64_t length_of(uint32_t days)
{
    return NS_PER_SECOND * SECONDS_PER_DAY * days;
}

struct day_cycle day_cycle_from_local(uint32_t days, int64_t local_ns)
{
    return (struct day_cycle){floor_remainder(local_ns, length_of(days)), days};
}

struct day_cycle day_cycle_through(uint32_t days, const struct zone *zone, int64_t at_ns)
{
    /* Whole cycles are taken off first, so that the sum cannot overflow. */
    return day_cycle_from_local(days, at_ns % length_of(days) +
                                          zone_span_at(zone, at_ns).offset_s * NS_PER_SECOND);
}

/* Adds the fires in (after_ns, until_ns], which is within `span`. The tally is below `max`. */
static void scan_span(struct day_cycle cycle, struct zone_span span, int64_t after_ns,
                      int64_t until_ns, uint64_t max, struct tally *tally)
{
    int64_t length_ns = length_of(cycle.days);
    /* If the span's offset held for ever, fire K would come at `origin_ns` + K * `length_ns`. */
    wide_int origin_ns = cycle.offset_ns - span.offset_s * NS_PER_SECOND;
    /* By this offset, a gap lies between here and the span's start, as does a repeated time. */
    int64_t jump_ns = time_subtract(span.start_ns, span.jump_s * NS_PER_SECOND);

    if (span.jump_s < 0) {
        after_ns = time_max(after_ns, jump_ns - 1);
    } else if (span.jump_s > 0 && after_ns < span.start_ns) {
        /* The span's first instant stands for the whole gap, as well as for itself. */
        if (divide_up(jump_ns - origin_ns, length_ns) <=
            divide_down(span.start_ns - origin_ns, length_ns))
            *tally = (struct tally){tally->count + 1, span.start_ns};
        after_ns = span.start_ns;
    }

    wide_int passed = divide_down(after_ns - origin_ns, length_ns);
    wide_int found = divide_down(until_ns - origin_ns, length_ns) - passed;

    if (found > max - tally->count)
        found = max - tally->count;
    if (found > 0)
        *tally = (struct tally){tally->count + (uint64_t)found,
                                (int64_t)(origin_ns + (passed + found) * length_ns)};
}

uint64_t day_cycle_scan(struct day_cycle cycle, const struct zone *zone, int64_t after_ns,
                        int64_t until_ns, uint64_t max, int64_t *last_ns)
{
    struct tally tally = {0};

    until_ns = time_min(until_ns, TIME_END);
    while (after_ns < until_ns && tally.count < max) {
        struct zone_span span = zone_span_at(zone, after_ns + 1);
        int64_t end_ns = time_min(until_ns, span.end_ns - 1);

        scan_span(cycle, span, after_ns, end_ns, max, &tally);
        after_ns = end_ns;
    }
    if (tally.count > 0)
        *last_ns = tally.last_ns;
    return tally.count;
}

int64_t day_cycle_next(struct day_cycle cycle, const struct zone *zone, int64_t after_ns)
{
    int64_t next_ns = INT64_MAX;

    day_cycle_scan(cycle, zone, after_ns, INT64_MAX, 1, &next_ns);
    return next_ns;
}
