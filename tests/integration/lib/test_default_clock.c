/* A handle's default clock, by which a test drives a game that names no clock. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/support/story.h"

#define JUNE_2027 TIMERD_SECONDS(1811808000)

/* Opens a client of the fixture with TIMERD_CLOCK set. */
static timerd *open_on(const char *clock)
{
    setenv("TIMERD_CLOCK", clock, 1);

    timerd *td = open_client("driven");

    unsetenv("TIMERD_CLOCK");
    return td;
}

static timerd_ns now_of(timerd *td, const char *clock)
{
    timerd_ns now;

    ck_assert_int_eq(timerd_now(td, clock, &now), 0);
    return now;
}

static uint64_t count_on(const char *clock)
{
    return count_timers(game, NULL, TIMERD_LIST(.client = TIMERD_ALL_CLIENTS, .clock = clock));
}

static void create_dated(const char *name)
{
    ok(game, timerd_clock_create(game, name, TIMERD_DURABLE,
                                 TIMERD_CLOCK(.manual = true, .dated = true, .start = JUNE_2027)));
}

START_TEST(timers_and_sleeps_that_name_no_clock_are_on_it)
{
    timerd *td = open_on("sim");

    timerd_later(td, NULL, "later", note_time, NULL);
    timerd_after(td, "after", MS(10), note_time, NULL);
    timerd_every(td, "every", MS(15), note_time, NULL);
    timerd_set(td, "set", TIMERD_TIMER(.in = MS(20), .on_fire = note_time));
    timerd_set(td, "durable", TIMERD_TIMER(.in = TIMERD_HOURS(1), .queue = "q"));
    timerd_set(td, "named", TIMERD_TIMER(.in = TIMERD_HOURS(1), .clock = "real"));
    ok(td, timerd_push(td, "naps", TIMERD_PUSH(.sleep = TIMERD_HOURS(1), .on_end = note_task_end)));
    ok(td, timerd_push(td, "work", TIMERD_PUSH(.payload = "a task that is no sleep")));
    expect_story("");
    ck_assert_uint_eq(count_on("sim"), 5);
    advance(MS(25));
    expect_story("later at 0; after at 10; every at 15; set at 20");
    ok(td, timerd_cancel(td, "every", NULL));
    advance(TIMERD_HOURS(1));
    expect_story("done");
}
END_TEST

START_TEST(a_dated_timer_is_on_it_only_if_it_is_dated)
{
    create_dated("era");

    timerd *plain = open_on("sim");
    timerd *dated = open_on("era");

    ok(plain, timerd_set(plain, "a", TIMERD_TIMER(.cron = "@yearly", .queue = "q")));
    ok(dated, timerd_set(dated, "b", TIMERD_TIMER(.cron = "@daily", .queue = "q")));
    ck_assert_uint_eq(count_on("wall"), 1);
    ck_assert_int_eq(timer_row(game, "b").due, JUNE_2027 + TIMERD_DAYS(1));
    expect_status(plain, timerd_set(plain, "c", ON_SIM(.cron = "@daily", .queue = "q")),
                  TIMERD_INVALID);
}
END_TEST

START_TEST(a_new_clock_follows_it_and_takes_its_date)
{
    create_dated("era");

    timerd *td = open_on("era");

    ok(td, timerd_clock_create(td, "player", TIMERD_DURABLE, TIMERD_CLOCK(.scale = 2)));
    ok(td, timerd_clock_create(td, "match", TIMERD_DURABLE, TIMERD_CLOCK(.manual = true)));
    ok(td, timerd_clock_advance(td, "era", MS(10), NULL));
    ck_assert_int_eq(now_of(td, "player"), JUNE_2027 + MS(20));
    ck_assert_int_eq(now_of(td, "match"), 0);
}
END_TEST

START_TEST(imports_and_leases_do_not_use_it)
{
    timerd *td = open_on("sim");

    ok(td, timerd_import_timer(td, "a", TIMERD_TIMER(.in = TIMERD_HOURS(1), .queue = "q"),
                               TIMERD_TIMER_PAST(.id = 7)));
    ok(td, timerd_import_clock(td, "c", NULL, TIMERD_CLOCK_PAST(.now = 5)));
    ok(td, timerd_import_task(td, "naps", TIMERD_PUSH(.sleep = TIMERD_HOURS(1)),
                              TIMERD_TASK_PAST(.id = 8)));
    ok(td, timerd_queue_set(td, "q", TIMERD_QUEUE(.lease = TIMERD_HOURS(1))));
    ck_assert_uint_eq(count_on("real"), 1);
    ok(game, timerd_clock_remove(game, "sim", NULL)); /* so nothing is on it or below it */
}
END_TEST

static void note_reading(timerd *td, const timerd_link *link, void *reading)
{
    if (link->up)
        *(timerd_ns *)reading = now_of(td, NULL);
}

START_TEST(it_can_be_read_as_soon_as_the_link_is_up_and_the_option_wins)
{
    timerd_ns reading = -1;

    advance(MS(7));
    setenv("TIMERD_CLOCK", "wall", 1);

    timerd *td =
        open_unattended(TIMERD_OPTIONS(.clock = "sim", .on_link = note_reading, .data = &reading));

    unsetenv("TIMERD_CLOCK");
    ck_assert_int_eq(timerd_sync(td, TIMERD_FOREVER), 0);
    ck_assert_int_eq(reading, MS(7));
    timerd_close(td);
}
END_TEST

START_TEST(it_stays_known_however_many_other_clocks_are_used)
{
    timerd *td = open_on("sim");
    char name[16];

    ck_assert_int_eq(now_of(td, NULL), 0);
    for (int i = 0; i < 100; i++) {
        snprintf(name, sizeof name, "p/%d", i);
        ok(game, timerd_clock_create(game, name, TIMERD_DURABLE, TIMERD_CLOCK(.manual = true)));
        timerd_set(td, "a", TIMERD_TIMER(.in = MS(1), .clock = name, .on_fire = note_time));
        ok(td, timerd_cancel(td, "a", NULL));
    }
    advance(MS(3));
    settle();
    ck_assert_int_eq(now_of(td, NULL), MS(3));
}
END_TEST

START_TEST(it_may_be_created_after_the_handle_is_opened)
{
    timerd *early = open_on("late");
    timerd *maker = open_on("late");
    timerd_ns now;

    expect_status(early, timerd_after(early, "a", MS(1), note_time, NULL), TIMERD_NOT_FOUND);
    ok(maker, timerd_clock_create(maker, "late", TIMERD_DURABLE,
                                  TIMERD_CLOCK(.start = MS(5), .scale = TIMERD_ZERO)));
    ck_assert_int_eq(now_of(maker, NULL), MS(5));
    ck_assert_int_eq(timerd_now(early, NULL, &now), -ENOENT);
    expect_story("");
    ck_assert_int_eq(now_of(early, NULL), MS(5));
}
END_TEST

START_TEST(a_bad_name_fails_the_open_and_an_empty_variable_is_none)
{
    timerd *td = open_on("");

    ok(td, timerd_after(td, "a", TIMERD_HOURS(1), note_time, NULL));
    ck_assert_uint_eq(count_on("real"), 1);
    ck_assert_int_eq(timerd_open(&td, TIMERD_OPTIONS(.socket = server.socket, .clock = "a/")),
                     -EINVAL);
}
END_TEST

Suite *test_suite(void)
{
    return story_suite("default clock", timers_and_sleeps_that_name_no_clock_are_on_it,
                       a_dated_timer_is_on_it_only_if_it_is_dated,
                       a_new_clock_follows_it_and_takes_its_date, imports_and_leases_do_not_use_it,
                       it_can_be_read_as_soon_as_the_link_is_up_and_the_option_wins,
                       it_stays_known_however_many_other_clocks_are_used,
                       it_may_be_created_after_the_handle_is_opened,
                       a_bad_name_fails_the_open_and_an_empty_variable_is_none);
}
