/* What steps of the system's date do to timers. Each test starts at 06:00. */
#include "daemon/core/clock/clock.h"
#include "daemon/core/space_run.h"
#include "daemon/core/timer/date_change.h"
#include "tests/unit/calendar/dated_world.h"

#define FAR_FUTURE instant("2071-06-01 12:30Z")

static void set_date(int64_t to_ns)
{
    step_date(to_ns);
    run_until_idle();
}

/* As a restart or a reload does. */
static void review(void)
{
    date_change_review_all(world.space, false);
    run_until_idle();
}

/* Sets it again from where it stands, as the library does after the daemon was down. */
static void restore_at(int64_t date_ns, const struct set_request *as_set)
{
    const struct timer *timer = look_up(&game, as_set->name.data);
    struct set_request request = *as_set;
    struct timer_progress progress = {.id = timer->alarm.id,
                                      .due = timer->due,
                                      .since_ns = timer->since_ns,
                                      .after_ns = timer->repeat->after_ns,
                                      .seen_ns = world.now.wall_ns,
                                      .has_after = true,
                                      .has_seen = true,
                                      .n = timer->repeat->n,
                                      .dropped = timer->repeat->dropped,
                                      .paused = timer->paused};

    request.progress = &progress;
    request.clock_id = timer_clock(timer)->id;
    DO(&game, timer_cancel, CANCEL(NAMED(as_set->name.data)));
    set_date(date_ns);
    DO(&game, timer_set, &request);
}

START_TEST(a_step_forward_brings_dates_nearer_and_not_delays)
{
    DO(&game, timer_set, TIMER("at", AT(TODAY("14:00"))));
    DO(&game, timer_set, TIMER("in", IN(HOURS(8))));
    set_date(TODAY("13:59"));
    ck_assert_int_eq(space_next_run(world.space), world.now.real_ns + SECONDS(60));
    wake_at(TODAY("14:00"));
    expect_story(&game, "fire at; ");
    ck_assert_int_eq(timer_left(look_up(&game, "in")), HOURS(8) - SECONDS(60));
}
END_TEST

START_TEST(a_step_back_of_up_to_three_hours_repeats_no_fire)
{
    DO(&game, timer_set, TIMER("a", CRON("@hourly")));
    wake_at(TODAY("09:00"));
    set_date(TODAY("08:59:55"));
    ck_assert_uint_eq(wake_at(TODAY("09:00")), 0);
    set_date(TODAY("06:00"));
    review();
    ck_assert_uint_eq(wake_at(TODAY("09:59")), 0);
    ck_assert_uint_eq(wake_at(TODAY("10:00")), 1);
}
END_TEST

START_TEST(the_three_hours_are_the_systems_and_not_a_fast_clocks)
{
    DO(&game, clock_create, CLOCK("fast", .parent = bytes_of("wall")));
    DO(&game, clock_scale, NAMED("fast"), 60 * SCALE_ONE);
    DO(&game, timer_set, TIMER("a", CRON("@hourly"), ON("fast")));
    wake_at(TODAY("06:10"));
    set_date(TODAY("06:05"));
    review();
    ck_assert_uint_eq(wake_at(TODAY("06:10")), 0);
}
END_TEST

START_TEST(what_is_due_on_a_clock_at_scale_0_fires_after_a_step_back)
{
    DO(&game, clock_create, CLOCK("still", .parent = bytes_of("wall")));
    DO(&game, clock_scale, NAMED("still"), 0);
    set_date(TODAY("05:00"));
    DO(&game, timer_set, TIMER("a", IN(0), ON("still")));
    ck_assert_uint_eq(wake_at(TODAY("05:00")), 1);
}
END_TEST

START_TEST(after_a_larger_step_back_schedules_follow_the_new_date)
{
    DO(&game, timer_set, TIMER("a", CRON("@hourly")));
    DO(&game, timer_set, TIMER("skip", CRON("@hourly"), .missed = MISSED_SKIP));
    DO(&game, timer_set, TIMER("durable", CRON("@hourly"), INTO("q")));
    set_date(FAR_FUTURE);
    DO(&game, timer_set, TIMER("paused", CRON("@hourly"), .paused = true));
    set_many(&other, TIMER("a/", CRON("@hourly")));
    set_date(TODAY("08:20"));
    expect_due("a", TODAY("09:00"));
    expect_due("skip", TODAY("09:00"));
    expect_due("durable", TODAY("09:00"));
    expect_due("paused", TODAY("09:00"));
    ck_assert_uint_eq(wake_at(TODAY("09:00")), 2);
    ck_assert_uint_eq(other.heard[EVENT_FIRE], MANY);
    ck_assert_int_eq(other.fire.dt_ns, MINUTES(40));
}
END_TEST

START_TEST(so_do_periods_on_their_grid)
{
    DO(&game, timer_set, TIMER("at", AT(TODAY("06:10")), EVERY(HOURS(1))));
    DO(&game, timer_set, TIMER("not yet", AT(TODAY("20:00")), EVERY(HOURS(1))));
    DO(&game, timer_set, TIMER("every", EVERY(HOURS(2)), ON("wall")));
    DO(&game, timer_set,
       TIMER("delay", AT(TODAY("07:00")), EVERY(HOURS(1)), .missed = MISSED_DELAY));
    set_date(FAR_FUTURE);
    set_date(TODAY("08:20"));
    expect_due("delay", TODAY("08:30"));
    expect_due("at", TODAY("09:10"));
    expect_due("not yet", TODAY("20:00"));
    expect_due("every", TODAY("10:00"));
}
END_TEST

START_TEST(what_the_wrong_date_never_touched_stays)
{
    struct shift_request later = {NAMED("shifted"), .has_by = true, .by = DAYS(5)};

    DO(&game, clock_create,
       CLOCK("qa", .manual = true, .dated = true, .has_start_ns = true, .start_ns = FAR_FUTURE));
    DO(&game, timer_set, TIMER("manual", CRON("@hourly"), ON("qa")));
    DO(&game, timer_set, TIMER("first", AT(FAR_FUTURE), CRON("@hourly")));
    DO(&game, timer_set, TIMER("withheld", CRON("@hourly"), .paused = true));
    DO(&game, timer_set, TIMER("shifted", AT(TODAY("07:00")), EVERY(DAYS(1))));
    DO(&game, timer_set, TIMER("forced", CRON("@daily")));
    DO(&game, timer_fire_now, NAMED("forced"), false);
    wake_at(TODAY("07:00"));
    DO(&game, timer_shift, &later);
    set_date(TODAY("20:00"));
    set_date(TODAY("08:20"));
    expect_due("manual", FAR_FUTURE + MINUTES(30));
    expect_due("first", FAR_FUTURE + MINUTES(30));
    expect_due("withheld", TODAY("07:00"));
    expect_due("shifted", TODAY("07:00") + DAYS(6));
    expect_due("forced", TODAY("00:00") + DAYS(2));
}
END_TEST

START_TEST(a_restored_timer_follows_a_date_that_was_corrected_meanwhile)
{
    const struct set_request requests[] = {
        *TIMER("a", CRON("@hourly")),
        *TIMER("b", CRON("@hourly"), .missed = MISSED_SKIP),
        *TIMER("c", AT(TODAY("07:00")), EVERY(HOURS(1))),
    };

    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        DO(&game, timer_set, &requests[i]);
        set_date(FAR_FUTURE);
        restore_at(TODAY("08:20"), &requests[i]);
        expect_due(requests[i].name.data, TODAY("09:00"));
    }
}
END_TEST

START_TEST(a_restored_timer_repeats_no_fire_after_a_small_step)
{
    DO(&game, timer_set, TIMER("a", CRON("@hourly")));
    wake_at(TODAY("09:00"));
    restore_at(TODAY("08:59:55"), TIMER("a", CRON("@hourly")));
    expect_due("a", TODAY("10:00"));
}
END_TEST

START_TEST(a_paused_cron_timer_that_is_restored_follows_a_corrected_date)
{
    DO(&game, timer_set, TIMER("fired", CRON("@hourly")));
    set_date(FAR_FUTURE);
    DO(&game, timer_pause, PAUSE(NAMED("fired")));
    restore_at(TODAY("08:20"), TIMER("fired", CRON("@hourly")));
    expect_due("fired", TODAY("09:00"));
    set_date(TODAY("13:30"));
    DO(&game, timer_set, TIMER("new", CRON("@hourly"), .paused = true));
    restore_at(TODAY("08:20"), TIMER("new", CRON("@hourly")));
    expect_due("new", TODAY("09:00"));
}
END_TEST

START_TEST(so_does_any_paused_timer_after_a_step_of_a_few_periods)
{
    const struct set_request requests[] = {
        *TIMER("cron", CRON("@hourly")),
        *TIMER("every", AT(TODAY("07:00")), EVERY(HOURS(1))),
    };

    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        DO(&game, timer_set, &requests[i]);
        set_date(TODAY("20:10"));
        DO(&game, timer_pause, PAUSE(NAMED(requests[i].name.data)));
        restore_at(TODAY("18:00"), &requests[i]);
        expect_due(requests[i].name.data, TODAY("21:00"));
        restore_at(TODAY("08:20"), &requests[i]);
        expect_due(requests[i].name.data, TODAY("09:00"));
    }
}
END_TEST

START_TEST(periods_that_were_fired_early_do_not_come_back)
{
    DO(&game, timer_set, TIMER("a", CRON("@daily"), .paused = true));
    DO(&game, timer_fire_now, NAMED("a"), false);
    DO(&game, timer_fire_now, NAMED("a"), false);
    restore_at(TODAY("06:10"), TIMER("a", CRON("@daily")));
    review();
    expect_due("a", TODAY("00:00") + DAYS(3));
}
END_TEST

START_TEST(lateness_is_only_the_daemons_own)
{
    const struct counters *counters = &world.space->counters;

    DO(&game, timer_set, TIMER("stepped over", AT(TODAY("07:00"))));
    DO(&game, timer_set, TIMER("resumed", AT(TODAY("10:00"))));
    DO(&game, timer_set, TIMER("slept through", AT(TODAY("12:00"))));
    set_date(TODAY("08:00"));
    wake_at(TODAY("09:59"));
    DO(&game, timer_pause, PAUSE(NAMED("resumed")));
    wake_at(TODAY("11:00"));
    DO(&game, timer_resume, NAMED("resumed"));
    DO(&game, timer_set, TIMER("past", AT(TODAY("01:00"))));
    wake_at(TODAY("11:00:01"));
    ck_assert_double_eq(counters->late_seconds, 2);
    wake_at(TODAY("12:00:05"));
    ck_assert_double_eq(counters->late_seconds, 7);
    ck_assert_uint_eq(counters->fires, 4);
}
END_TEST

Suite *test_suite(void)
{
    return DATED_SUITE("date steps", a_step_forward_brings_dates_nearer_and_not_delays,
                       a_step_back_of_up_to_three_hours_repeats_no_fire,
                       what_is_due_on_a_clock_at_scale_0_fires_after_a_step_back,
                       the_three_hours_are_the_systems_and_not_a_fast_clocks,
                       after_a_larger_step_back_schedules_follow_the_new_date,
                       so_do_periods_on_their_grid, what_the_wrong_date_never_touched_stays,
                       a_restored_timer_follows_a_date_that_was_corrected_meanwhile,
                       a_restored_timer_repeats_no_fire_after_a_small_step,
                       a_paused_cron_timer_that_is_restored_follows_a_corrected_date,
                       so_does_any_paused_timer_after_a_step_of_a_few_periods,
                       periods_that_were_fired_early_do_not_come_back,
                       lateness_is_only_the_daemons_own);
}
