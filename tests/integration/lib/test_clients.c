/* Several clients in one space: whose names are whose, and reaching another's timers. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "tests/support/story.h"

#define OF_ALL TIMERD_CANCEL(.client = TIMERD_ALL_CLIENTS)

START_TEST(each_client_has_its_own_names)
{
    timerd *other = open_client("other");

    ok(other, timerd_set(other, "autosave", NOTED(.in = MS(10), .data = label("other"))));
    expect_status(game, timerd_cancel(game, "autosave", NULL), TIMERD_NOT_FOUND);
    timerd_set(game, "autosave", NOTED(.in = MS(10)));
    expect_status(game, timerd_cancel(game, "autosave", OF_ALL), TIMERD_CONFLICT);
    ck_assert_uint_eq(ok(game, timerd_cancel(game, "/", NULL))->count, 1);
    advance(MS(10));
    expect_story("autosave ended: cancelled by us; other: autosave at 10; "
                 "other: autosave ended: fired");
}
END_TEST

START_TEST(a_client_cancels_the_timers_of_another)
{
    timerd *admin = open_client("admin");
    char id[24];

    timerd_set(game, "a", NOTED(.in = MS(10)));
    timerd_set(game, "b", NOTED(.in = MS(10)));
    timerd_set(game, "mob/c", NOTED(.in = MS(10)));
    timerd_set(game, "spared", NOTED(.in = MS(10)));
    snprintf(id, sizeof id, "%" PRIu64, timer_row(game, "b").client_id);
    ok(admin, timerd_cancel(admin, "a", TIMERD_CANCEL(.client = "game")));
    ok(admin, timerd_cancel(admin, "b", TIMERD_CANCEL(.client = id)));
    ck_assert_uint_eq(ok(admin, timerd_cancel(admin, "mob/", OF_ALL))->count, 1);
    advance(MS(10));
    expect_story("a ended: cancelled; b ended: cancelled; mob/c ended: cancelled; spared at 10; "
                 "spared ended: fired");
}
END_TEST

START_TEST(the_owner_learns_of_a_shift_a_pause_and_a_fire)
{
    timerd *admin = open_client("admin");
    timerd_ns left;

    ok(game, timerd_set(game, "buff", NOTED(.in = MS(100))));
    ok(admin, timerd_shift(admin, "buff", TIMERD_SHIFT(.client = "game", .by = -MS(40))));
    ok(admin, timerd_pause(admin, "buff", TIMERD_PAUSE(.client = "game")));
    advance(MS(500));
    ck_assert_int_eq(timerd_left(game, "buff", &left), 0);
    ck_assert_int_eq(left, MS(60));
    ok(admin, timerd_fire_now(admin, "buff", TIMERD_FIRE(.client = "game")));
    expect_story("buff at 500; buff ended: fired");
}
END_TEST

START_TEST(a_durable_timer_outlives_its_client_and_anyone_may_cancel_it)
{
    timerd *city = open_client("city");

    timerd_set(city, "wall", ON_SIM(.in = MS(10), .queue = "builds", .payload = "wall"));
    timerd_set(city, "moat", ON_SIM(.in = MS(10), .queue = "builds", .payload = "moat"));
    depart(city, game);
    ck_assert_uint_eq(ok(game, timerd_cancel(game, "moat", NULL))->in_flight, 0);
    timerd_serve(game, "builds", NULL, note_start, NULL);
    advance(MS(10));
    expect_story("start wall");
    expect_status(game, timerd_cancel(game, "wall", NULL), TIMERD_TOO_LATE);
    ok(game, timerd_done(game, token_of("wall"), NULL, 0));
    ck_assert_uint_eq(count_timers(game, "/", NULL), 0);
}
END_TEST

START_TEST(spaces_are_apart)
{
    timerd *stranger = open_unattended(TIMERD_OPTIONS(.space = "elsewhere"));

    ok(game, timerd_set(game, "wall", ON_SIM(.in = MS(10), .queue = "builds")));
    ck_assert_uint_eq(ok(stranger, timerd_cancel(stranger, "/", OF_ALL))->count, 0);
    ck_assert_uint_eq(count_timers(game, "/", NULL), 1);
    timerd_close(stranger);
}
END_TEST

static void set_one_of_each_lifetime(void)
{
    timerd_set(game, "player/haste", ON_SIM(.in = MS(10)));
    timerd_set(game, "player/barracks", ON_SIM(.in = MS(10), .queue = "builds"));
}

START_TEST(cancelling_everything_leaves_the_durable_timers)
{
    set_one_of_each_lifetime();
    ck_assert_uint_eq(ok(game, timerd_cancel(game, "/", NULL))->count, 1);
    ck_assert_uint_eq(ok(game, timerd_cancel(game, "/", TIMERD_CANCEL(.client = "own")))->count, 0);
    ck_assert_int_eq(timer_row(game, "player/barracks").state, TIMERD_TIMER_ARMED);
}
END_TEST

START_TEST(a_lifetime_narrows_a_cancel)
{
    set_one_of_each_lifetime();
    timerd_cancel(game, "player/", TIMERD_CANCEL(.lifetime = TIMERD_EPHEMERAL));
    ck_assert_uint_eq(count_timers(game, "/", NULL), 1);
    ck_assert_uint_eq(timer_row(game, "player/barracks").client_id, 0);
    set_one_of_each_lifetime();
    timerd_cancel(game, "/", TIMERD_CANCEL(.lifetime = TIMERD_DURABLE));
    ck_assert_uint_eq(count_timers(game, "/", NULL), 1);
    ck_assert_uint_ne(timer_row(game, "player/haste").client_id, 0);
    set_one_of_each_lifetime();
    ck_assert_uint_eq(ok(game, timerd_cancel(game, "player/", NULL))->count, 2);
    ck_assert_int_eq(timerd_cancel(game, "/", TIMERD_CANCEL(.lifetime = (timerd_lifetime)3)),
                     -EINVAL);
}
END_TEST

START_TEST(resuming_everything_twice_leaves_an_operators_pause)
{
    timerd *admin = open_client("admin");

    set_one_of_each_lifetime();
    ok(admin, timerd_pause(admin, "/", TIMERD_PAUSE(.lifetime = TIMERD_DURABLE)));
    timerd_pause(game, "/", TIMERD_PAUSE(.lifetime = TIMERD_EPHEMERAL));
    timerd_resume(game, "/", NULL);
    timerd_resume(game, "/", NULL);
    ck_assert_int_eq(timer_row(game, "player/barracks").state, TIMERD_TIMER_PAUSED);
    timerd_resume(game, "/", TIMERD_PAUSE(.lifetime = TIMERD_DURABLE));
    ck_assert_int_eq(timer_row(game, "player/haste").state, TIMERD_TIMER_ARMED);
}
END_TEST

Suite *test_suite(void)
{
    return story_suite(
        "clients", each_client_has_its_own_names, a_client_cancels_the_timers_of_another,
        the_owner_learns_of_a_shift_a_pause_and_a_fire,
        a_durable_timer_outlives_its_client_and_anyone_may_cancel_it, spaces_are_apart,
        cancelling_everything_leaves_the_durable_timers, a_lifetime_narrows_a_cancel,
        resuming_everything_twice_leaves_an_operators_pause);
}
