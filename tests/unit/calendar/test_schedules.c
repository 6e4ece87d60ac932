/* `spread`, `until` and `every_days` in the core. Each test starts at 06:00. */
#include <stdio.h>

#include "common/spread.h"
#include "tests/unit/calendar/dated_world.h"

#define SPREAD(ns) .has_spread_ns = true, .spread_ns = (ns)
#define UNTIL(ns) .has_until_ns = true, .until_ns = (ns)
#define EVERY_DAYS(n) .has_every_days = true, .every_days = (n)

/* The offset of the name "b" under a spread of an hour. */
#define B_OFFSET INT64_C(874824595064)

START_TEST(offsets_are_the_same_in_every_release)
{
    ck_assert_int_eq(spread_offset(bytes_of("b"), HOURS(1)), B_OFFSET);
    ck_assert_int_eq(spread_offset(bytes_of("player/1/reset"), MINUTES(10)), 423580323621);
    ck_assert_int_eq(spread_offset(bytes_of("player/2/reset"), MINUTES(10)), 598312023994);
    ck_assert_int_eq(spread_offset(bytes_of("城市/7"), DURATION_MAX), 2119967924720579974);
    ck_assert_int_eq(spread_offset(bytes_of("player/2/reset"), 1), 0);
}
END_TEST

START_TEST(a_hundred_thousand_resets_come_evenly)
{
    char name[NAME_SIZE];

    DO(&game, clock_create,
       CLOCK("g", .manual = true, .dated = true, .has_start_ns = true, .start_ns = TODAY("03:00")));
    for (unsigned player = 1; player <= 100000; player++) {
        snprintf(name, sizeof name, "player/%u/reset", player);
        DO(&game, timer_set, TIMER(name, CRON("0 4 * * *"), ON("g"), SPREAD(MINUTES(10))));
    }
    DO(&game, clock_advance, NAMED("g"), HOURS(1) - 1, ADVANCE_WALK);
    ck_assert_uint_eq(game.heard[EVENT_FIRE], 0);
    for (int minute = 0; minute < 10; minute++) {
        unsigned before = game.heard[EVENT_FIRE];

        DO(&game, clock_advance, NAMED("g"), MINUTES(1), ADVANCE_WALK);
        printf("minute %d has %u fires\n", minute, game.heard[EVENT_FIRE] - before);
        ck_assert_uint_ge(game.heard[EVENT_FIRE] - before, 9000);
        ck_assert_uint_le(game.heard[EVENT_FIRE] - before, 11000);
        expect_fire(1, 0, TODAY("04:00"));
    }
    ck_assert_uint_eq(game.heard[EVENT_FIRE], 100000);
}
END_TEST

START_TEST(the_spread_is_not_counted_as_lateness)
{
    DO(&game, timer_set, TIMER("b", CRON("@hourly"), SPREAD(HOURS(1))));
    ck_assert_uint_eq(wake_at(TODAY("07:00") + B_OFFSET + SECONDS(2)), 1);
    ck_assert_double_eq(world.space->counters.late_seconds, 2);
}
END_TEST

START_TEST(a_corrected_date_keeps_the_spread_and_the_local_time)
{
    DO(&game, timer_set, TIMER("b", CRON("@hourly"), SPREAD(HOURS(1))));
    DO(&game, timer_set, TIMER("days", AT(TODAY("19:00")), EVERY_DAYS(2), ZONE("Europe/Berlin")));
    step_date(instant("2071-06-01 12:30Z"));
    run_until_idle();
    step_date(instant("2027-03-30 08:05Z"));
    run_until_idle();
    expect_due("b", instant("2027-03-30 08:00Z") + B_OFFSET);
    expect_due("days", instant("2027-03-31 18:00Z"));
}
END_TEST

START_TEST(a_corrected_date_leaves_the_end_where_it_is)
{
    DO(&game, timer_set, TIMER("a", EVERY(HOURS(1)), UNTIL(TODAY("20:30"))));
    wake_at(TODAY("19:00"));
    step_date(TODAY("08:30"));
    run_until_idle();
    expect_due("a", TODAY("09:00"));
    wake_at(TODAY("23:00"));
    ck_assert_int_eq(game.fire.due_ns, TODAY("20:00"));
    ck_assert(game.fire.last);
}
END_TEST

START_TEST(options_out_of_range_are_refused)
{
    REFUSED(STATUS_INVALID, "from 1 to 36500", &game, timer_set,
            TIMER("a", AT(TODAY("07:00")), EVERY_DAYS(0)));
    REFUSED(STATUS_INVALID, "from 1 to 36500", &game, timer_set,
            TIMER("a", AT(TODAY("07:00")), EVERY_DAYS(UINT32_MAX)));
    REFUSED(STATUS_INVALID, "first date", &game, timer_set, TIMER("a", IN(1), EVERY_DAYS(1)));
    REFUSED(STATUS_INVALID, "is negative", &game, timer_set, TIMER("a", IN(1), SPREAD(-1)));
    REFUSED(STATUS_INVALID, "until", &game, timer_set, TIMER("a", IN(1), UNTIL(INT64_MIN)));
    REFUSED(STATUS_INVALID, "nanoseconds", &game, timer_set,
            TIMER("a", EVERY(HOURS(1)), UNTIL(TODAY("09:00") / NS_PER_SECOND)));
}
END_TEST

START_TEST(spreads_at_the_ends_of_the_range_are_safe)
{
    DO(&game, timer_set, TIMER("far", AT(TIME_END), SPREAD(DURATION_MAX)));
    DO(&game, timer_set,
       TIMER("b", AT(INT64_MIN), EVERY_DAYS(1), UNTIL(TIME_END), SPREAD(DAYS(1))));
    run_until_idle();
    expect_story(&game, "fire b; ");
    ck_assert(!game.fire.last);
}
END_TEST

Suite *test_suite(void)
{
    return DATED_SUITE("schedules", offsets_are_the_same_in_every_release,
                       a_hundred_thousand_resets_come_evenly, the_spread_is_not_counted_as_lateness,
                       a_corrected_date_keeps_the_spread_and_the_local_time,
                       a_corrected_date_leaves_the_end_where_it_is,
                       options_out_of_range_are_refused, spreads_at_the_ends_of_the_range_are_safe);
}
