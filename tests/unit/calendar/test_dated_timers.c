/* Timers with a date or a cron expression, and dated clocks. Each test starts at 06:00. */
#include "daemon/core/clock/clock.h"
#include "tests/unit/calendar/dated_world.h"

#define HOURLY(...) TIMER("a", CRON("0 * * * *"), __VA_ARGS__)
#define UPDATE .if_exists = IF_EXISTS_UPDATE
#define COUNTED(n) .has_count = true, .count = (n)
#define FROM(date_ns) .dated = true, .has_start_ns = true, .start_ns = (date_ns)

START_TEST(a_date_fires_then_and_a_past_one_at_once)
{
    DO(&game, timer_set, TIMER("past", AT(TODAY("01:00"))));
    DO(&game, timer_set, TIMER("a", AT(TODAY("07:00"))));
    expect_story(&game, "");
    ck_assert_uint_eq(wake_at(TODAY("07:00") - 1), 1);
    expect_fire(1, 0, TODAY("01:00"));
    ck_assert_uint_eq(wake_at(TODAY("07:00")), 1);
    expect_story(&game, "fire past; fire a; ");
    ck_assert(game.fire.last);
}
END_TEST

START_TEST(a_first_deadline_goes_before_the_repetition)
{
    DO(&game, timer_set, TIMER("every", AT(TODAY("03:10")), EVERY(HOURS(1))));
    ck_assert_uint_eq(wake_at(TODAY("06:00")), 1);
    expect_fire(3, 2, TODAY("05:10"));
    expect_due("every", TODAY("06:10"));
    DO(&game, timer_set, TIMER("in", IN(MINUTES(5)), CRON("@hourly")));
    expect_due("in", TODAY("06:05"));
    wake_at(TODAY("08:29"));
    expect_due("in", TODAY("09:00"));
}
END_TEST

START_TEST(a_date_beside_cron_says_when_the_schedule_starts)
{
    DO(&game, timer_set, TIMER("between", AT(TODAY("08:30")), CRON("@hourly")));
    DO(&game, timer_set, TIMER("match", AT(TODAY("09:00")), CRON("@hourly")));
    ck_assert_uint_eq(wake_at(TODAY("09:00") - 1), 0);
    ck_assert_uint_eq(wake_at(TODAY("09:00")), 2);
    expect_fire(1, 0, TODAY("09:00"));
    DO(&game, timer_set,
       HOURLY(AT(TODAY("11:30")), INTO("q"), .past = &(struct timer_past){.id = 7}));
    expect_due("a", TODAY("11:30"));
}
END_TEST

START_TEST(an_update_keeps_the_start_date_or_takes_a_new_one)
{
    DO(&game, timer_set, HOURLY(AT(TODAY("08:20")), UPDATE));
    DO(&game, timer_set, TIMER("a", CRON("30 * * * *"), UPDATE));
    expect_due("a", TODAY("08:30"));
    DO(&game, timer_set, HOURLY(AT(TODAY("10:20")), UPDATE));
    expect_due("a", TODAY("11:00"));
}
END_TEST

START_TEST(cron_keeps_local_time_across_daylight_saving)
{
    DO(&game, timer_set, TIMER("a", CRON("0 4 * * *"), ZONE("America/New_York")));
    expect_due("a", TODAY("09:00"));
    wake_at(instant("2027-03-13 09:00Z"));
    expect_due("a", instant("2027-03-14 08:00Z"));
}
END_TEST

START_TEST(late_periods_merge)
{
    DO(&game, timer_set, HOURLY());
    ck_assert_uint_eq(wake_at(TODAY("09:30")), 1);
    expect_fire(3, 2, TODAY("09:00"));
    expect_due("a", TODAY("10:00"));
}
END_TEST

START_TEST(all_late_periods_fire_up_to_a_thousand)
{
    DO(&game, timer_set, HOURLY(.missed = MISSED_ALL));
    ck_assert_uint_eq(wake_at(TODAY("09:30")), 3);
    expect_fire(3, 0, TODAY("09:00"));
    ck_assert_uint_eq(wake_at(TODAY("09:00") + HOURS(1500)), 1000);
    expect_fire(1503, 0, TODAY("09:00") + HOURS(1500));
    ck_assert_uint_eq(world.space->counters.missed, 500);
}
END_TEST

START_TEST(periods_later_than_the_grace_are_skipped)
{
    DO(&game, timer_set, HOURLY(.missed = MISSED_SKIP));
    ck_assert_uint_eq(wake_at(TODAY("09:00:02")), 0);
    ck_assert_uint_eq(wake_at(TODAY("10:00:01")), 1);
    expect_fire(4, 3, TODAY("10:00"));
}
END_TEST

START_TEST(a_delayed_cron_timer_goes_on_with_the_next_match)
{
    DO(&game, timer_set, HOURLY(.missed = MISSED_DELAY));
    ck_assert_uint_eq(wake_at(TODAY("09:30")), 1);
    expect_fire(1, 0, TODAY("07:00"));
    ck_assert_uint_eq(wake_at(TODAY("10:00")), 1);
    expect_fire(2, 0, TODAY("10:00"));
}
END_TEST

START_TEST(missed_periods_use_up_the_count)
{
    DO(&game, timer_set, HOURLY(COUNTED(3)));
    DO(&game, timer_set, TIMER("b", CRON("@hourly"), COUNTED(2), .missed = MISSED_SKIP));
    wake_at(TODAY("20:30"));
    expect_story(&game, "fire a; gone b missed; ");
    expect_fire(3, 2, TODAY("09:00"));
    ck_assert(game.fire.last);
    ck_assert_uint_eq(world.space->totals.timers, 0);
}
END_TEST

static void check_that_a_pause_keeps_dates(const char *paused)
{
    DO(&game, timer_set, TIMER("g/a", CRON("@hourly")));
    DO(&game, timer_pause, PAUSE(NAMED(paused)));
    wake_at(TODAY("06:40"));
    ck_assert_int_eq(timer_left(look_up(&game, "g/a")), MINUTES(20));
    ck_assert_uint_eq(wake_at(TODAY("08:30")), 0);
    DO(&game, timer_resume, NAMED(paused));
    run_until_idle();
    expect_fire(2, 1, TODAY("08:00"));
    ck_assert_int_eq(game.fire.dt_ns, 0);
    expect_due("g/a", TODAY("09:00"));
}

START_TEST(a_paused_timer_keeps_its_dates)
{
    check_that_a_pause_keeps_dates("g/a");
}
END_TEST

START_TEST(a_paused_group_keeps_its_dates)
{
    check_that_a_pause_keeps_dates("g/");
}
END_TEST

START_TEST(what_is_set_under_a_pause_gets_its_true_dates)
{
    DO(&game, timer_pause, PAUSE(NAMED("g/")));
    DO(&game, timer_set, TIMER("g/at", AT(TODAY("09:00"))));
    DO(&game, timer_set, TIMER("g/cron", CRON("0 10 * * *")));
    DO(&game, timer_set, TIMER("g/in", IN(HOURS(3)), ON("wall")));
    wake_at(TODAY("08:00"));
    DO(&game, timer_resume, NAMED("g/"));
    expect_due("g/at", TODAY("09:00"));
    expect_due("g/cron", TODAY("10:00"));
    expect_due("g/in", TODAY("11:00"));
}
END_TEST

START_TEST(a_date_can_be_shifted_and_cron_cannot)
{
    struct shift_request back = {NAMED("a"), .has_by = true, .by = -HOURS(2)};

    DO(&game, timer_set, TIMER("a", AT(TODAY("09:00")), .paused = true));
    ck_assert_int_eq(ASK(&game, timer_shift, &back).left, HOURS(1));
    ck_assert_int_eq(ASK(&game, timer_shift, &back).moved, -HOURS(1));
    expect_due("a", TODAY("06:00"));
    DO(&game, timer_set, HOURLY());
    REFUSED(STATUS_INVALID, "cannot be shifted", &game, timer_shift, &back);
}
END_TEST

START_TEST(firing_now_takes_the_next_period_only)
{
    DO(&game, timer_set, HOURLY(.paused = true));
    DO(&game, timer_fire_now, NAMED("a"), false);
    expect_fire(1, 0, TODAY("06:00"));
    DO(&game, timer_resume, NAMED("a"));
    ck_assert_uint_eq(wake_at(TODAY("07:59")), 0);
    ck_assert_uint_eq(wake_at(TODAY("08:00")), 1);
    expect_fire(2, 0, TODAY("08:00"));
}
END_TEST

START_TEST(a_name_that_is_taken_is_kept_refused_or_replaced)
{
    uint64_t id = ASK(&game, timer_set, HOURLY()).id;

    ck_assert_uint_eq(
        ASK(&game, timer_set, TIMER("a", CRON("@daily"), .if_exists = IF_EXISTS_KEEP)).id, id);
    REFUSED(STATUS_CONFLICT, "exists", &game, timer_set, HOURLY(.if_exists = IF_EXISTS_FAIL));
    expect_due("a", TODAY("07:00"));
    ck_assert_uint_gt(ASK(&game, timer_set, TIMER("a", CRON("0 9 * * *"))).id, id);
    expect_due("a", TODAY("09:00"));
    ck_assert_uint_eq(world.core.cron_cache.index.count, 1);
}
END_TEST

START_TEST(an_update_takes_a_new_expression_and_loses_no_fire)
{
    uint64_t id = ASK(&game, timer_set, HOURLY(UPDATE)).id;

    wake_at(TODAY("07:10"));
    DO(&game, timer_pause, PAUSE(NAMED("a")));
    DO(&game, timer_set, HOURLY(UPDATE, ZONE("Asia/Kolkata")));
    expect_due("a", TODAY("07:30"));
    ck_assert_uint_eq(wake_at(TODAY("07:40")), 0);
    ck_assert_uint_eq(ASK(&game, timer_set, HOURLY(UPDATE)).id, id);
    DO(&game, timer_resume, NAMED("a"));
    run_until_idle();
    expect_fire(2, 0, TODAY("07:30"));
    expect_due("a", TODAY("08:00"));
}
END_TEST

START_TEST(an_update_takes_a_new_date_until_the_first_fire)
{
    DO(&game, timer_set, TIMER("a", AT(TODAY("07:00")), EVERY(HOURS(1)), UPDATE));
    DO(&game, timer_set, TIMER("a", AT(TODAY("08:00")), EVERY(HOURS(1)), UPDATE));
    ck_assert_uint_eq(wake_at(TODAY("08:00")), 1);
    expect_fire(1, 0, TODAY("08:00"));
    DO(&game, timer_set, TIMER("a", AT(TODAY("20:00")), EVERY(HOURS(2)), UPDATE));
    expect_due("a", TODAY("10:00"));
}
END_TEST

START_TEST(an_update_keeps_the_kind_of_schedule)
{
    DO(&game, timer_set, HOURLY());
    wake_at(TODAY("08:00"));
    REFUSED(STATUS_CONFLICT, "kind of schedule", &game, timer_set,
            TIMER("a", EVERY(HOURS(1)), ON("wall"), UPDATE));
    REFUSED(STATUS_CONFLICT, "kind of schedule", &game, timer_set,
            TIMER("a", AT(TODAY("09:00")), UPDATE));
    REFUSED(STATUS_CONFLICT, "leaves it none", &game, timer_set, HOURLY(COUNTED(2), UPDATE));
}
END_TEST

START_TEST(an_update_does_not_repeat_an_event)
{
    REFUSED(STATUS_TOO_LATE, "has passed", &game, timer_set,
            TIMER("a", AT(TODAY("06:00")), UPDATE));
    REFUSED(STATUS_TOO_LATE, "has passed", &game, timer_set,
            TIMER("a", AT(TODAY("05:00")), EVERY(HOURS(1)), COUNTED(1), UPDATE));
    DO(&game, timer_set, TIMER("a", AT(TODAY("05:00")), EVERY(HOURS(1)), UPDATE));
}
END_TEST

START_TEST(nor_a_counted_event_after_its_last_date)
{
    REFUSED(STATUS_TOO_LATE, "has passed", &game, timer_set,
            TIMER("a", AT(TODAY("04:00")), EVERY(HOURS(1)), COUNTED(3), UPDATE));
    REFUSED(STATUS_TOO_LATE, "has passed", &game, timer_set,
            HOURLY(AT(TODAY("04:00")), COUNTED(3), UPDATE));
    DO(&game, timer_set, TIMER("b", AT(TODAY("04:00")), EVERY(HOURS(1)), COUNTED(4), UPDATE));
    DO(&game, timer_set, HOURLY(AT(TODAY("04:00") + 1), COUNTED(3), UPDATE));
    DO(&game, timer_set,
       TIMER("c", AT(TODAY("04:00")), EVERY(DAYS(36500)), COUNTED(INT64_MAX), UPDATE));
}
END_TEST

START_TEST(a_date_in_seconds_is_refused_on_the_wall_clock)
{
    int64_t in_an_hour_s = TODAY("07:00") / NS_PER_SECOND;

    DO(&game, clock_create, CLOCK("realm", .parent = bytes_of("wall")));
    DO(&game, clock_create, CLOCK("qa", .manual = true, FROM(0)));
    REFUSED(STATUS_INVALID, "nanoseconds", &game, timer_set, TIMER("a", AT(in_an_hour_s)));
    REFUSED(STATUS_INVALID, "1970", &game, timer_set, HOURLY(AT(in_an_hour_s * 1000000)));
    REFUSED(STATUS_INVALID, "1970", &game, timer_set, TIMER("a", AT(in_an_hour_s), ON("realm")));
    DO(&game, timer_set, TIMER("zero", AT(0)));
    DO(&game, timer_set, TIMER("1971", AT(instant("1971-01-01 00:00Z"))));
    DO(&game, timer_set, TIMER("qa", AT(in_an_hour_s), ON("qa")));
    DO(&game, timer_set,
       TIMER("imported", AT(in_an_hour_s), INTO("q"), .past = &(struct timer_past){0}));
}
END_TEST

START_TEST(only_a_timer_that_existed_may_have_an_ambiguous_expression)
{
    struct set_request request = *TIMER("a", CRON("0 0 9 2-7 * MON"));

    request.progress = &(struct timer_progress){.id = 7, .due = TODAY("09:00")};
    request.clock_id = CLOCK_ID_WALL;
    DO(&game, timer_set, &request);
    wake_at(TODAY("09:00"));
    expect_due("a", TODAY("09:00") + DAYS(1));
    DO(&game, timer_set,
       TIMER("b", .cron = request.cron, INTO("q"), .past = &(struct timer_past){.n = 1}));
    REFUSED(STATUS_INVALID, "mon#1", &game, timer_set, TIMER("c", .cron = request.cron));
}
END_TEST

START_TEST(schedules_that_make_no_sense_are_refused)
{
    const struct {
        const struct set_request *request;
        const char *cause;
    } cases[] = {
        {HOURLY(.frames = true), "frames or keeps dates"},
        {TIMER("a", AT(0), EVERY(1), .frames = true), "frames or keeps dates"},
        {TIMER("a", AT(0), IN(0)), "not both"},
        {HOURLY(EVERY(HOURS(1))), "not both"},
        {TIMER("a", AT(0), ZONE("UTC")), "only a cron timer"},
        {TIMER("a", AT(0), COUNTED(2)), "needs a period"},
        {TIMER("a", AT(0), ON("real")), "does not tell the date"},
        {HOURLY(ON("real")), "does not tell the date"},
        {HOURLY(ZONE("Mars/Olympus")), "no time zone 'Mars/Olympus'"},
        {HOURLY(ZONE("")), "time zone's name"},
        {TIMER("a", CRON("0 0 30 2 *")), "never"},
        {TIMER("a", CRON("")), "field"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        REFUSED(STATUS_INVALID, cases[i].cause, &game, timer_set, cases[i].request);
    ck_assert_uint_eq(world.space->totals.timers, 0);
}
END_TEST

START_TEST(dates_at_the_ends_of_the_range_are_safe)
{
    REFUSED(STATUS_TOO_LATE, "no date left", &game, timer_set,
            TIMER("never", AT(INT64_MAX), CRON("@daily")));
    DO(&game, timer_set, TIMER("every", AT(INT64_MIN), EVERY(NS_PER_MILLISECOND)));
    DO(&game, timer_set, TIMER("a", AT(INT64_MIN), CRON("* * * * * *"), ZONE("Europe/Paris")));
    run_until_idle();
    expect_story(&game, "fire every; fire a; ");
    expect_due("a", TODAY("06:00:01"));
    DO(&game, clock_create, CLOCK("end", .manual = true, FROM(TIME_END - DAYS(2))));
    DO(&game, timer_set, TIMER("last", CRON("@daily"), ON("end")));
    DO(&game, clock_advance, NAMED("end"), DAYS(9), ADVANCE_WALK);
    expect_story(&game, "fire last; fire last; ");
}
END_TEST

START_TEST(a_clock_below_a_dated_one_is_dated)
{
    DO(&game, clock_create, CLOCK("qa", .manual = true, FROM(instant("2030-01-01 00:00Z"))));
    DO(&game, clock_create, CLOCK("fast", .parent = bytes_of("qa")));
    DO(&game, clock_scale, NAMED("fast"), 24 * SCALE_ONE);
    DO(&game, timer_set, TIMER("a", CRON("@daily"), ON("fast")));
    DO(&game, clock_advance, NAMED("qa"), HOURS(7), ADVANCE_WALK);
    expect_fire(7, 0, instant("2030-01-08 00:00Z"));
    DO(&game, clock_create, CLOCK("plain", .manual = true, .has_start_ns = true, .start_ns = 5));
    REFUSED(STATUS_INVALID, "does not tell the date", &game, timer_set, HOURLY(ON("plain")));
}
END_TEST

/* A month is counted in a quarter of a step, and a pass or a slice has 256 steps. */
enum {
    LATE_YEARS = 10,
    LATE_PER_PASS = 256 / (LATE_YEARS * 12 / 4) + 1,
};

static void check_that_passes_are_bounded(void)
{
    for (unsigned before = 0; before < MANY; before = game.heard[EVENT_FIRE]) {
        if (before > 0 || game.heard[EVENT_FIRE] == 0)
            run_pass();
        REQUIRE(game.heard[EVENT_FIRE] > before);
        REQUIRE(game.heard[EVENT_FIRE] - before <= LATE_PER_PASS);
    }
    ck_assert_uint_eq(game.fire.n, LATE_YEARS * 365 * 86400);
}

START_TEST(counting_years_of_periods_is_spread_over_passes)
{
    set_many(&game, TIMER("a/", CRON("* * * * * *"), ZONE("America/New_York")));
    elapse(DAYS(LATE_YEARS * 365));
    check_that_passes_are_bounded();
}
END_TEST

START_TEST(so_it_is_after_a_jump)
{
    DO(&game, clock_create, CLOCK("qa", .manual = true, FROM(0)));
    set_many(&game, TIMER("a/", CRON("* * * * * *"), ON("qa")));
    BEGIN(&game, clock_advance, NAMED("qa"), DAYS(LATE_YEARS * 365), ADVANCE_JUMP);
    check_that_passes_are_bounded();
}
END_TEST

START_TEST(so_it_is_in_a_tick)
{
    DO(&game, clock_create, CLOCK("qa", .manual = true, FROM(0)));
    set_many(&game, TIMER("a/", CRON("* * * * * *"), ON("qa")));
    BEGIN(&game, clock_tick, NAMED("qa"), DAYS(LATE_YEARS * 365), 1);
    while (game.heard[EVENT_FIRE] == 0)
        run_pass();
    check_that_passes_are_bounded();
}
END_TEST

Suite *test_suite(void)
{
    return DATED_SUITE(
        "dated timers", a_date_fires_then_and_a_past_one_at_once,
        a_first_deadline_goes_before_the_repetition, cron_keeps_local_time_across_daylight_saving,
        a_date_beside_cron_says_when_the_schedule_starts,
        an_update_keeps_the_start_date_or_takes_a_new_one, late_periods_merge,
        all_late_periods_fire_up_to_a_thousand, periods_later_than_the_grace_are_skipped,
        a_delayed_cron_timer_goes_on_with_the_next_match, missed_periods_use_up_the_count,
        a_paused_timer_keeps_its_dates, a_paused_group_keeps_its_dates,
        what_is_set_under_a_pause_gets_its_true_dates, a_date_can_be_shifted_and_cron_cannot,
        firing_now_takes_the_next_period_only, a_name_that_is_taken_is_kept_refused_or_replaced,
        an_update_takes_a_new_expression_and_loses_no_fire,
        an_update_takes_a_new_date_until_the_first_fire, an_update_keeps_the_kind_of_schedule,
        an_update_does_not_repeat_an_event, nor_a_counted_event_after_its_last_date,
        a_date_in_seconds_is_refused_on_the_wall_clock,
        only_a_timer_that_existed_may_have_an_ambiguous_expression,
        schedules_that_make_no_sense_are_refused, dates_at_the_ends_of_the_range_are_safe,
        a_clock_below_a_dated_one_is_dated, counting_years_of_periods_is_spread_over_passes,
        so_it_is_after_a_jump, so_it_is_in_a_tick);
}
