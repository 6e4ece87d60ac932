/* Dated timers and clocks through the library, and how it restores them. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#include "tests/support/story.h"

#define NEW_YEAR TIMERD_SECONDS(1893456000) /* 2030-01-01 00:00 UTC */
#define ON_QA(...) TIMERD_TIMER(.clock = "qa", .on_fire = note_hour, __VA_ARGS__)

static void note_hour(timerd *td, const timerd_fire *fire, void *data)
{
    (void)td;
    (void)data;
    note("%s #%d at %d", fire->name, (int)fire->n, (int)((fire->due - NEW_YEAR) / TIMERD_HOURS(1)));
}

static void create_qa(void)
{
    ok(game, timerd_clock_create(game, "qa", TIMERD_EPHEMERAL,
                                 TIMERD_CLOCK(.manual = true, .dated = true, .start = NEW_YEAR)));
}

static void advance_qa(int hours)
{
    ok(game, timerd_clock_advance(game, "qa", TIMERD_HOURS(hours), NULL));
}

static timerd_ns left_of(const char *name)
{
    timerd_ns left;

    ck_assert_int_eq(timerd_left(game, name, &left), 0);
    return left;
}

static void restart_daemon(void)
{
    process_finish(&server.process, SIGKILL);
    await_length_of("link down");
    expect_story_so_far("link down");
    process_start(&server.process, (const char *[]){getenv("TIMERD"), "--socket", server.socket,
                                                    "--store", "none", NULL});
    status_of(game);
}

START_TEST(time_left_follows_the_clock_even_in_a_pause)
{
    create_qa();

    timerd_request set = timerd_set(game, "a", ON_QA(.cron = "0 4 * * *"));

    ck_assert_int_eq(timerd_left(game, "a", &(timerd_ns){0}), -EAGAIN);
    ok(game, set);
    ck_assert_int_eq(left_of("a"), TIMERD_HOURS(4));
    advance_qa(5);
    expect_story("a #1 at 4");
    ck_assert_int_eq(left_of("a"), TIMERD_HOURS(23));
    ok(game, timerd_pause(game, "a", NULL));
    advance_qa(20);
    ck_assert_int_eq(left_of("a"), TIMERD_HOURS(3));
    advance_qa(20);
    ck_assert_int_eq(left_of("a"), 0);
}
END_TEST

START_TEST(dated_timers_and_clocks_are_restored)
{
    create_qa();
    timerd_clock_create(game, "below", TIMERD_EPHEMERAL, TIMERD_CLOCK(.parent = "qa"));
    timerd_set(game, "cron", ON_QA(.cron = "0 10 * * *", .tz = "Asia/Shanghai", .payload = "p"));
    timerd_set(game, "once", ON_QA(.at = NEW_YEAR + TIMERD_HOURS(7)));
    timerd_set(game, "every", ON_QA(.at = NEW_YEAR + TIMERD_HOURS(1), .every = TIMERD_HOURS(20)));
    timerd_set(game, "paused", ON_QA(.at = NEW_YEAR + TIMERD_HOURS(9), .paused = true));
    timerd_set(game, "first", ON_QA(.in = TIMERD_HOURS(5), .cron = "@daily", .count = 2));
    advance_qa(3);
    expect_story("every #1 at 1; cron #1 at 2");

    uint64_t id = timer_row(game, "cron").id;

    restart_daemon();
    ck_assert_uint_eq(timer_row(game, "cron").id, id);
    ck_assert(clock_row(game, "qa").dated && clock_row(game, "below").dated);
    ck_assert_int_eq(clock_row(game, "below").now, NEW_YEAR + TIMERD_HOURS(3));
    ck_assert_int_eq(left_of("paused"), TIMERD_HOURS(6));
    timerd_resume(game, "paused", NULL);
    advance_qa(24);
    expect_story("first #1 at 5; once #1 at 7; paused #1 at 9; every #2 at 21; first #2 at 24; "
                 "cron #2 at 26");
}
END_TEST

START_TEST(time_left_includes_the_spread)
{
    const timerd_ns offset = 874824595064; /* of the name "b", in an hour */

    create_qa();

    timerd_request set =
        timerd_set(game, "b", ON_QA(.every = TIMERD_HOURS(2), .spread = TIMERD_HOURS(1)));

    ck_assert_int_eq(left_of("b"), TIMERD_HOURS(2) + offset);
    ok(game, set);
    ck_assert_int_eq(left_of("b"), TIMERD_HOURS(2) + offset);
    advance_qa(3);
    expect_story("b #1 at 2");
    ck_assert_int_eq(left_of("b"), TIMERD_HOURS(1) + offset);
    restart_daemon();
    ck_assert_int_eq(left_of("b"), TIMERD_HOURS(1) + offset);
    ck_assert_int_eq(timer_row(game, "b").left, TIMERD_HOURS(1) + offset);
}
END_TEST

START_TEST(an_end_makes_a_timer_dated_unless_it_is_forever)
{
    create_qa();
    timerd_set(game, "ends", ON_QA(.every = TIMERD_HOURS(9), .until = NEW_YEAR + TIMERD_DAYS(1)));
    timerd_set(game, "goes-on", ON_QA(.every = TIMERD_HOURS(9), .until = TIMERD_FOREVER));
    timerd_pause(game, "ends", NULL);
    timerd_pause(game, "goes-on", NULL);
    advance_qa(4);
    ck_assert_int_eq(left_of("ends"), TIMERD_HOURS(5));
    ck_assert_int_eq(left_of("goes-on"), TIMERD_HOURS(9));
    ck_assert_int_eq(timer_row(game, "goes-on").until, TIMERD_FOREVER);
}
END_TEST

START_TEST(a_number_of_days_is_not_cut_to_32_bits)
{
    ck_assert_int_eq(
        timerd_set(game, "a", TIMERD_TIMER(.at = NEW_YEAR, .every_days = (INT64_C(1) << 32) + 1)),
        -EINVAL);
}
END_TEST

START_TEST(a_date_on_the_wall_clock_is_restored)
{
    timerd_ns now;

    ck_assert_int_eq(timerd_now(game, "wall", &now), 0);
    ok(game, timerd_set(game, "a", TIMERD_TIMER(.at = now + TIMERD_DAYS(1))));
    restart_daemon();
    ck_assert_int_eq(timer_row(game, "a").due, now + TIMERD_DAYS(1));
    ck_assert(left_of("a") > TIMERD_HOURS(23) && left_of("a") < TIMERD_DAYS(1));
}
END_TEST

START_TEST(the_first_instant_of_1970_is_a_date)
{
    timerd_set(game, "a", TIMERD_TIMER(.at = TIMERD_ZERO, .on_fire = note_fire));
    await_story("a");
}
END_TEST

START_TEST(a_refused_calendar_ends_its_timer)
{
    timerd_set(game, "a", TIMERD_TIMER(.cron = "", .on_end = note_end));
    expect_story("refused: invalid; a ended: not set");
}
END_TEST

Suite *test_suite(void)
{
    return story_suite(
        "dates", time_left_follows_the_clock_even_in_a_pause, dated_timers_and_clocks_are_restored,
        a_date_on_the_wall_clock_is_restored, the_first_instant_of_1970_is_a_date,
        a_refused_calendar_ends_its_timer, time_left_includes_the_spread,
        an_end_makes_a_timer_dated_unless_it_is_forever, a_number_of_days_is_not_cut_to_32_bits);
}
