/*
 * Finds and counts the instants at which a cron expression fires. See cron.h.
 *
 * A second of a month is a number of four digits (day, hour, minute, second), and it matches if
 * each digit is in its set. So the matches before any second can be counted, and the Nth match can
 * be found, digit by digit, without visiting the others. A search is cut into pieces that lie in
 * one month and have one offset from UTC, and each piece is counted that way.
 */
#include "common/calendar/cron.h"

#include <stdbool.h>

#include "common/scale.h"

enum {
    PLACES = 4,
    SUNDAY = 0,
    SATURDAY = 6,
    CALENDAR_CYCLE_YEARS = 28, /* after which the weekdays and leap days repeat, within a century */
};

static const uint32_t place_seconds[PLACES] = {SECONDS_PER_DAY, SECONDS_PER_HOUR,
                                               SECONDS_PER_MINUTE, 1};

/* The digits that match in one place. */
struct place {
    uint64_t set;
    uint32_t size;
};

struct tally {
    uint64_t count;
    int64_t last_s; /* if `count` is not 0 */
};

static uint64_t bits_below(uint32_t bit)
{
    return (UINT64_C(1) << bit) - 1;
}

static uint32_t count_bits(uint64_t set)
{
    return (uint32_t)__builtin_popcountll(set);
}

/* The position of the set's `n`th member, counting from 0. The set must have that many. */
static uint32_t nth_bit(uint64_t set, uint32_t n)
{
    for (; n > 0; n--)
        set &= set - 1;
    return (uint32_t)__builtin_ctzll(set);
}

static struct place place_of(uint64_t set)
{
    return (struct place){set, count_bits(set)};
}

/* In the sets of a month's days that follow, bit 0 is the month's first day. */

static uint64_t days_of_dates(struct cron_dates dates, uint32_t length)
{
    uint64_t days = dates.from_start >> 1;

    for (uint64_t rest = dates.from_end & bits_below(length); rest; rest &= rest - 1)
        days |= UINT64_C(1) << (length - 1 - nth_bit(rest, 0));
    return days & bits_below(length);
}

/* Moves each Saturday and Sunday of `days` to the nearest workday of the same month. */
static uint64_t nearest_workdays(uint64_t days, uint32_t first_weekday, uint32_t length)
{
    uint64_t workdays = 0;

    for (; days; days &= days - 1) {
        uint32_t day = nth_bit(days, 0);
        uint32_t weekday = (first_weekday + day) % 7;

        if (weekday == SATURDAY)
            day = day > 0 ? day - 1 : day + 2;
        else if (weekday == SUNDAY)
            day = day + 1 < length ? day + 1 : day - 2;
        workdays |= UINT64_C(1) << day;
    }
    return workdays;
}

/* Which of the seven days from `day` on have their weekday in the low seven bits of `weekdays`. */
static uint64_t days_of_week(uint64_t weekdays, uint32_t day, uint32_t first_weekday)
{
    uint64_t week = weekdays & bits_below(7);

    return ((week | week << 7) >> (first_weekday + day) % 7 & bits_below(7)) << day;
}

static uint64_t matching_days(const struct cron_days *rules, int64_t first_day, uint32_t length)
{
    uint32_t first_weekday = (uint32_t)civil_weekday(first_day);
    uint64_t days =
        days_of_dates(rules->dates, length) |
        nearest_workdays(days_of_dates(rules->workdays, length), first_weekday, length) |
        days_of_week(rules->last_weekdays, length - 7, first_weekday);

    for (uint32_t day = 0; rules->weekdays >> day != 0; day += 7)
        days |= days_of_week(rules->weekdays >> day, day, first_weekday);
    return days & bits_below(length);
}

static bool has_year(const struct cron *cron, int year)
{
    int bit = year - CRON_YEAR_MIN;

    return cron->last_year == 0 ||
           (bit >= 0 && year <= (int)cron->last_year && (cron->years[bit / 64] >> bit % 64 & 1));
}

static int64_t start_of_year_s(int year)
{
    return civil_day_of((struct civil_date){year, 1, 1}) * SECONDS_PER_DAY;
}

/* Counts the matches before `second`, which counts from the month's start and may be its end. */
static uint32_t matches_before(const struct place places[PLACES], uint32_t second)
{
    uint32_t count = 0;
    bool matches_so_far = true;

    for (size_t i = 0; i < PLACES; i++) {
        uint32_t digit = second / place_seconds[i];

        second %= place_seconds[i];
        count *= places[i].size;
        if (matches_so_far)
            count += count_bits(places[i].set & bits_below(digit));
        matches_so_far = matches_so_far && (places[i].set >> digit & 1);
    }
    return count;
}

/* The second of the month that matches and has `n` matches before it. */
static uint32_t nth_match(const struct place places[PLACES], uint32_t n)
{
    uint32_t second = 0;

    for (size_t i = PLACES; i-- > 0; n /= places[i].size)
        second += nth_bit(places[i].set, n % places[i].size) * place_seconds[i];
    return second;
}

/* Counts up to `max` of the local times in [from_s, to_s) that match. */
static struct tally scan_local(const struct cron *cron, int64_t from_s, int64_t to_s, uint64_t max)
{
    struct place places[PLACES] = {
        {0}, place_of(cron->hours), place_of(cron->minutes), place_of(cron->seconds)};
    struct tally tally = {0};

    while (from_s < to_s && tally.count < max) {
        int32_t day = (int32_t)floor_divide(from_s, SECONDS_PER_DAY);
        struct civil_date date = civil_date_of(day);
        int64_t first_day = day - date.day + 1;
        uint32_t length = (uint32_t)civil_month_length(date.year, date.month);
        int64_t month_s = first_day * SECONDS_PER_DAY;
        int64_t end_s = time_min(to_s, (first_day + length) * SECONDS_PER_DAY);

        if (!has_year(cron, date.year)) {
            end_s = start_of_year_s(date.year + 1);
        } else if (cron->months >> date.month & 1) {
            places[0] = place_of(matching_days(&cron->days, first_day, length));

            uint32_t passed = matches_before(places, (uint32_t)(from_s - month_s));
            uint32_t found = matches_before(places, (uint32_t)(end_s - month_s)) - passed;

            if (found > max - tally.count)
                found = (uint32_t)(max - tally.count);
            if (found > 0)
                tally.last_s = month_s + nth_match(places, passed + found - 1);
            tally.count += found;
        }
        from_s = end_s;
    }
    return tally;
}

/* Adds the fires in [from_s, to_s), which is within `span`. The tally has not reached `max`. */
static void scan_span(const struct cron *cron, struct zone_span span, int64_t from_s, int64_t to_s,
                      uint64_t max, struct tally *tally)
{
    int64_t start_s = floor_divide(span.start_ns, NS_PER_SECOND);

    if (cron->fixed_time && span.jump_s < 0) {
        from_s = time_max(from_s, start_s - span.jump_s);
    } else if (cron->fixed_time && span.jump_s > 0 && from_s == start_s) {
        /* The span's first second stands for the whole gap, as well as for itself. */
        int64_t local_s = start_s + span.offset_s;

        if (scan_local(cron, local_s - span.jump_s, local_s + 1, 1).count > 0)
            *tally = (struct tally){tally->count + 1, start_s};
        from_s++;
    }

    struct tally local =
        scan_local(cron, from_s + span.offset_s, to_s + span.offset_s, max - tally->count);

    if (local.count > 0)
        *tally = (struct tally){tally->count + local.count, local.last_s - span.offset_s};
}

static int64_t second_after(int64_t ns)
{
    return floor_divide(ns, NS_PER_SECOND) + 1;
}

uint64_t cron_scan(const struct cron *cron, const struct zone *zone, int64_t after_ns,
                   int64_t until_ns, uint64_t max, int64_t *last_ns)
{
    int64_t from_s = second_after(after_ns);
    int64_t to_s = second_after(until_ns);
    struct tally tally = {0};

    /* No zone is a whole day behind UTC. */
    if (cron->last_year)
        to_s = time_min(to_s, start_of_year_s((int)cron->last_year + 1) + SECONDS_PER_DAY);
    while (from_s < to_s && tally.count < max) {
        struct zone_span span = zone_span_at(zone, from_s * NS_PER_SECOND);
        int64_t end_s = time_min(to_s, second_after(span.end_ns - 1));

        scan_span(cron, span, from_s, end_s, max, &tally);
        from_s = end_s;
    }
    if (tally.count > 0)
        *last_ns = tally.last_s * NS_PER_SECOND;
    return tally.count;
}

int64_t cron_next(const struct cron *cron, const struct zone *zone, int64_t after_ns)
{
    int64_t next_ns = INT64_MAX;

    cron_scan(cron, zone, after_ns, INT64_MAX, 1, &next_ns);
    return next_ns;
}

/* The least difference between two members of a set, or INT32_MAX if it has fewer than two. */
static int64_t least_gap(uint64_t set)
{
    int64_t gap = INT32_MAX;

    for (; set & (set - 1); set &= set - 1)
        gap = time_min(gap, nth_bit(set, 1) - nth_bit(set, 0));
    return gap;
}

static int64_t last_bit(uint64_t set)
{
    return 63 - __builtin_clzll(set);
}

/* The fewest days from one day that matches to the next, or INT32_MAX if only one day does. */
static int64_t least_gap_of_days(const struct cron *cron)
{
    int64_t gap = INT32_MAX;
    int64_t previous_day = INT32_MIN;

    for (int year = CRON_YEAR_MIN; year <= CIVIL_YEAR_MAX && gap > 1; year++) {
        /* One cycle has every pair of successive years, and so every gap of up to a year. */
        if (cron->last_year == 0 && year > CRON_YEAR_MIN + CALENDAR_CYCLE_YEARS && gap <= 366)
            break;
        for (uint64_t months = has_year(cron, year) ? cron->months : 0; months && gap > 1;
             months &= months - 1) {
            int month = (int)nth_bit(months, 0);
            int64_t first_day = civil_day_of((struct civil_date){year, month, 1});
            uint64_t days =
                matching_days(&cron->days, first_day, (uint32_t)civil_month_length(year, month));

            if (days == 0)
                continue;
            gap = time_min(gap, least_gap(days));
            gap = time_min(gap, first_day + nth_bit(days, 0) - previous_day);
            previous_day = first_day + last_bit(days);
        }
    }
    return gap;
}

/* Where a digit steps to its next value, the lower digits go back from their last to their first.
 */
int64_t cron_shortest_period(const struct cron *cron)
{
    const uint64_t sets[PLACES] = {0, cron->hours, cron->minutes, cron->seconds};
    int64_t shortest_s = INT64_MAX;
    int64_t back_s = 0;

    for (size_t i = PLACES; i-- > 0;) {
        int64_t gap = i > 0 ? least_gap(sets[i]) : least_gap_of_days(cron);

        if (gap < INT32_MAX)
            shortest_s = time_min(shortest_s, gap * place_seconds[i] - back_s);
        if (i > 0)
            back_s += (last_bit(sets[i]) - nth_bit(sets[i], 0)) * place_seconds[i];
    }
    return time_narrow((wide_int)shortest_s * NS_PER_SECOND);
}
