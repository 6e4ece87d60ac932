/*
 * Cycles of calendar days against a model that walks through the minutes. The model takes its zones
 * from libc, so it shares no code with what it checks.
 */
#include <inttypes.h>
#include <time.h>

#include "common/calendar/day_cycle.h"
#include "tests/unit/calendar/helpers.h"

enum {
    DAY_S = 86400,
    WINDOW_DAYS = 8,
    TRIALS = 40, /* for each change of a zone */
};

/* Gaps and repeats of an hour, half an hour and a whole day, and some that cross midnight. */
static const struct {
    const char *zone;
    const char *date;
} changes[] = {
    {"Europe/Berlin", "2027-03-28 01:00Z"},       {"Europe/Berlin", "2027-10-31 01:00Z"},
    {"America/New_York", "2099-03-08 07:00Z"},    {"America/New_York", "1969-10-26 06:00Z"},
    {"Australia/Lord_Howe", "2022-04-02 15:00Z"}, {"Australia/Lord_Howe", "2022-10-01 15:30Z"},
    {"America/Sao_Paulo", "2017-10-15 03:00Z"},   {"America/Sao_Paulo", "2018-02-18 02:00Z"},
    {"Asia/Pyongyang", "2018-05-04 15:00Z"},      {"Pacific/Apia", "2011-12-30 10:00Z"},
};

static int64_t local_second(int64_t at_s)
{
    time_t at = at_s;
    struct tm fields;

    return at_s + localtime_r(&at, &fields)->tm_gmtoff;
}

/*
 * Lists the fires of the window after `first_s`, and returns their number. A fire comes whenever
 * the local clock has reached the next period's time.
 */
static size_t walk(int64_t first_s, uint32_t days, int64_t fires_ns[static WINDOW_DAYS + 2])
{
    int64_t next_local_s = local_second(first_s) + days * DAY_S;
    size_t count = 0;

    for (int64_t at_s = first_s; at_s <= first_s + WINDOW_DAYS * DAY_S; at_s += 60) {
        int64_t local_s = local_second(at_s);

        if (local_s >= next_local_s)
            fires_ns[count++] = at_s * NS_PER_SECOND;
        while (local_s >= next_local_s)
            next_local_s += days * DAY_S;
    }
    return count;
}

static void compare(const struct zone *zone, int64_t first_s, uint32_t days)
{
    int64_t first_ns = first_s * NS_PER_SECOND;
    int64_t end_ns = (first_s + WINDOW_DAYS * DAY_S) * NS_PER_SECOND;
    struct day_cycle cycle = day_cycle_through(days, zone, first_ns);
    int64_t fires_ns[WINDOW_DAYS + 2];
    size_t count = walk(first_s, days, fires_ns);
    int64_t last_ns = 0;

    ck_assert_msg(day_cycle_scan(cycle, zone, first_ns, end_ns, UINT64_MAX, &last_ns) == count,
                  "every %u days from %" PRId64, days, first_s);
    for (size_t i = 0; i < count; i++) {
        ck_assert_msg(day_cycle_next(cycle, zone, i ? fires_ns[i - 1] : first_ns) == fires_ns[i] &&
                          day_cycle_next(cycle, zone, fires_ns[i] - 1) == fires_ns[i] &&
                          day_cycle_scan(cycle, zone, first_ns, fires_ns[i] - 1, 99, &last_ns) ==
                              i &&
                          day_cycle_scan(cycle, zone, first_ns, end_ns, i + 1, &last_ns) == i + 1 &&
                          last_ns == fires_ns[i],
                      "fire %zu of every %u days from %" PRId64, i, days, first_s);
    }
}

START_TEST(cycles_agree_with_a_walk_through_the_minutes)
{
    struct zone *zone = zone_named(changes[_i].zone);
    int64_t change_s = instant(changes[_i].date) / NS_PER_SECOND;
    uint64_t seed = (uint64_t)_i + 1;

    setenv("TZ", changes[_i].zone, 1);
    tzset();
    ck_assert_int_ne(local_second(change_s) - local_second(change_s - 1), 1);
    for (int trial = 0; trial < TRIALS; trial++) {
        uint32_t days = 1 + random_below(&seed, 3);
        /* Most trials come upon the change, give or take a few quarters of an hour. */
        int64_t miss_s = trial % 4 ? 900 * ((int64_t)random_below(&seed, 13) - 6)
                                   : 60 * (int64_t)random_below(&seed, 1440);

        compare(zone, change_s - 2 * (int64_t)days * DAY_S + miss_s, days);
    }
    zone_free(zone);
}
END_TEST

START_TEST(a_cycle_is_the_same_from_each_of_its_dates)
{
    struct zone *zone = zone_named("Europe/Berlin");

    ck_assert_int_eq(day_cycle_through(14, zone, instant("2027-03-20 20:00+01:00")).offset_ns,
                     day_cycle_through(14, zone, instant("2027-04-03 20:00+02:00")).offset_ns);
    ck_assert_int_eq(day_cycle_through(2, NULL, instant("1969-12-31 20:00Z")).offset_ns,
                     44 * HOUR_NS);
    zone_free(zone);
}
END_TEST

START_TEST(the_ends_of_the_range_are_safe)
{
    struct zone *zone = zone_named("Europe/Berlin");
    struct day_cycle daily = day_cycle_from_local(1, 12 * HOUR_NS);
    int64_t last_ns = 0;

    ck_assert_uint_eq(day_cycle_scan(daily, zone, INT64_MIN, INT64_MAX, UINT64_MAX, &last_ns),
                      213504);
    ck_assert_int_eq(day_cycle_next(daily, zone, last_ns), INT64_MAX);
    ck_assert_int_eq(day_cycle_next(daily, zone, INT64_MAX), INT64_MAX);
    ck_assert_int_eq(day_cycle_next(day_cycle_through(36500, zone, TIME_END), zone, TIME_END - 1),
                     TIME_END);
    ck_assert_int_eq(day_cycle_next(day_cycle_through(1, zone, -INT64_MAX), zone, INT64_MIN),
                     -INT64_MAX);
    zone_free(zone);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = SUITE("day cycle", a_cycle_is_the_same_from_each_of_its_dates,
                         the_ends_of_the_range_are_safe);
    TCase *each_change = tcase_create("each change");

    tcase_add_loop_test(each_change, cycles_agree_with_a_walk_through_the_minutes, 0,
                        sizeof changes / sizeof *changes);
    suite_add_tcase(suite, each_change);
    return suite;
}
