/* Clocks and the time left on a timer, read with no round trip. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/support/story.h"

static timerd_ns now_of(const char *clock)
{
    timerd_ns now;

    ck_assert_int_eq(timerd_now(game, clock, &now), 0);
    return now;
}

static timerd_ns left_of(const char *name)
{
    timerd_ns left;

    ck_assert_int_eq(timerd_left(game, name, &left), 0);
    return left;
}

START_TEST(running_clocks_agree_with_the_daemon)
{
    static const char *const clocks[] = {"real", "wall", "fast"};

    ok(game, timerd_clock_create(game, "fast", TIMERD_EPHEMERAL, TIMERD_CLOCK(.scale = 2.5)));
    for (size_t i = 0; i < COUNT(clocks); i++) {
        timerd_ns before = now_of(clocks[i]);
        timerd_ns theirs = clock_row(game, clocks[i]).now;

        ck_assert_int_le(before, theirs);
        ck_assert_int_le(theirs, now_of(clocks[i]));
    }
}
END_TEST

START_TEST(readings_need_no_daemon)
{
    ok(game, timerd_set(game, "a", ON_SIM(.in = MS(10))));
    advance(MS(3));
    process_freeze(&server.process);
    ck_assert_int_eq(now_of("sim"), MS(3));
    ck_assert_int_eq(left_of("a"), MS(7));
    process_thaw(&server.process);
}
END_TEST

START_TEST(a_clock_is_known_from_its_answer_until_its_removal)
{
    timerd *other = open_client("other");
    timerd_ns now;

    ok(other,
       timerd_clock_create(other, "era", TIMERD_DURABLE,
                           TIMERD_CLOCK(.parent = "sim", .start = MS(7), .scale = 0.333333)));
    ck_assert_int_eq(timerd_now(game, "era", &now), -ENOENT);
    ok(game, timerd_clock_follow(game, "era"));
    ck_assert_int_eq(now_of("era"), MS(7));
    advance(1000001);
    ok(other, timerd_clock_scale(other, "era", 3, NULL));
    advance(MS(1));
    ck_assert_int_eq(now_of("era"), MS(10) + 333333);
    ck_assert_int_eq(now_of("era"), clock_row(game, "era").now);
    timerd_clock_remove(other, "era", NULL);
    settle();
    ck_assert_int_eq(timerd_now(game, "era", &now), -ENOENT);
}
END_TEST

static void compare_readings(timerd *td, const timerd_fire *fire, void *data)
{
    int64_t frame;

    ck_assert_int_eq(now_of("child"), fire->now);
    ck_assert_int_eq(timerd_frame(td, "child", &frame), 0);
    ck_assert_int_eq(frame, fire->frame);
    ck_assert_int_eq(left_of(fire->name), MS(10));
    count_fire(td, fire, data);
}

START_TEST(in_a_callback_a_manual_clock_reads_the_time_of_the_fire)
{
    static unsigned fires;

    timerd_clock_create(game, "child", TIMERD_EPHEMERAL, TIMERD_CLOCK(.parent = "sim", .scale = 2));
    timerd_set(game, "a",
               TIMERD_TIMER(.clock = "child", .every = MS(10), .on_fire = compare_readings,
                            .data = &fires));
    advance(MS(15));
    ticks(2, MS(5));
    ck_assert_uint_eq(fires, 5);
}
END_TEST

START_TEST(the_time_left_follows_each_answered_request)
{
    timerd_ns left;

    advance(MS(1000));
    timerd_set(game, "mob/a", ON_SIM(.in = MS(100)));
    ck_assert_int_eq(left_of("mob/a"), MS(100));
    advance(MS(10));
    ck_assert_int_eq(left_of("mob/a"), MS(90));
    ok(game, timerd_shift(game, "mob/a", TIMERD_SHIFT(.at_least = MS(95))));
    ck_assert_int_eq(left_of("mob/a"), MS(95));
    timerd_pause(game, "mob/", TIMERD_PAUSE(.lifetime = TIMERD_DURABLE));
    advance(MS(50));
    ck_assert_int_eq(left_of("mob/a"), MS(95));
    timerd_resume(game, "mob/", NULL);
    advance(MS(5));
    timerd_set(game, "mob/a", ON_SIM(.in = MS(1), .if_exists = TIMERD_IF_EXISTS_KEEP));
    ck_assert_int_eq(left_of("mob/a"), MS(90));
    timerd_set(game, "mob/a", ON_SIM(.in = MS(7)));
    ck_assert_int_eq(left_of("mob/a"), MS(7));
    advance(MS(7));
    ck_assert_int_eq(timerd_left(game, "mob/a", &left), -ENOENT);
}
END_TEST

START_TEST(a_forced_fire_of_a_paused_timer_leaves_the_time_to_the_next)
{
    advance(MS(1000));
    timerd_set(game, "a", ON_SIM(.every = MS(100), .paused = true));
    ok(game, timerd_fire_now(game, "a", NULL));
    ck_assert_int_eq(left_of("a"), timer_row(game, "a").left);
}
END_TEST

START_TEST(a_skipped_fire_moves_the_time_left_on)
{
    timerd_set(game, "a", ON_SIM(.every = MS(100), .missed = TIMERD_MISSED_SKIP, .grace = MS(1)));
    tick(MS(130));
    ck_assert_int_eq(left_of("a"), MS(70));
}
END_TEST

START_TEST(frames_left_are_apart_from_time_left)
{
    int64_t left;

    timerd_set(game, "frames", ON_SIM(.in_frames = 5));
    timerd_set(game, "time", ON_SIM(.in = MS(5)));
    ticks(2, MS(1));
    ck_assert_int_eq(timerd_frames_left(game, "frames", &left), 0);
    ck_assert_int_eq(left, 3);
    ck_assert_int_eq(timerd_left(game, "frames", &left), -EINVAL);
    ck_assert_int_eq(timerd_frames_left(game, "time", &left), -EINVAL);
}
END_TEST

/* ---- A daemon whose boot clock is not the game's, as in another time namespace */

static void restart_daemon_with_boot_clock_ahead(timerd_ns by)
{
    char setting[PATH_MAX];

    snprintf(setting, sizeof setting, "%s/tests/support/.libs/shim.so", getenv("TIMERD_BUILD_DIR"));
    setenv("LD_PRELOAD", setting, 1);
    setenv("ASAN_OPTIONS", "verify_asan_link_order=0", 1);
    snprintf(setting, sizeof setting, "%" PRId64, by);
    setenv("SHIM_BOOTTIME_NS", setting, 1);
    test_daemon_restart(&server);
    await_story("link down");
}

/* The library's estimate may be out by the round trips that it took, which all began after `since`.
 */
static void expect_about(timerd_ns reading, timerd_ns wanted, int64_t since)
{
    ck_assert_int_le(llabs(reading - wanted), 2 * (steady_ns() - since));
}

START_TEST(readings_are_right_with_a_daemon_in_another_time_namespace)
{
    static const timerd_ns leads[] = {TIMERD_DAYS(1), TIMERD_DAYS(3), 0};
    int64_t since = steady_ns();

    timerd_clock_create(game, "match", TIMERD_EPHEMERAL, NULL);
    ok(game, timerd_set(game, "old", TIMERD_TIMER(.clock = "match", .in = TIMERD_HOURS(8))));
    for (size_t i = 0; i < COUNT(leads); i++) {
        restart_daemon_with_boot_clock_ahead(leads[i]);
        ok(game, timerd_after(game, "new", TIMERD_HOURS(8), NULL, NULL));
        expect_about(left_of("new"), TIMERD_HOURS(8), since);
        expect_about(left_of("old"), TIMERD_HOURS(8), since);
        expect_about(timer_row(game, "old").left, TIMERD_HOURS(8), since);
        expect_about(now_of("real"), clock_row(game, "real").now, since);
    }
}
END_TEST

/* ---- How long a clock is known */

enum {
    PLAYERS = 200,
    IDLE_CLOCKS_KEPT = 64,
};

static const char *player(int number)
{
    static char name[24];

    snprintf(name, sizeof name, "player/%d", number);
    return name;
}

static bool is_known(const char *clock)
{
    timerd_ns now;

    return timerd_now(game, clock, &now) == 0;
}

static void create_players_elsewhere(void)
{
    timerd *lobby = open_client("lobby");

    for (int i = 0; i < PLAYERS; i++)
        timerd_clock_create(lobby, player(i), TIMERD_DURABLE, TIMERD_CLOCK(.parent = "sim"));
    ck_assert_int_eq(timerd_sync(lobby, PATIENCE_NS), TIMERD_OK);
}

static void use_each_players_clock_once(void)
{
    for (int i = 0; i < PLAYERS; i++)
        timerd_set(game, NULL, TIMERD_TIMER(.clock = player(i), .in = MS(1)));
    advance(MS(1));
    settle();
}

START_TEST(clocks_whose_timers_have_ended_are_let_go_but_for_the_latest)
{
    create_players_elsewhere();
    for (int round = 0; round < 2; round++) {
        use_each_players_clock_once();
        for (int i = 0; i < PLAYERS; i++)
            ck_assert_int_eq(is_known(player(i)), i >= PLAYERS - IDLE_CLOCKS_KEPT);
    }
    ck_assert_int_eq(now_of(player(PLAYERS - 1)), MS(2));
}
END_TEST

START_TEST(a_clock_that_is_followed_or_has_a_timer_is_not_let_go)
{
    create_players_elsewhere();
    timerd_clock_follow(game, player(0));
    timerd_set(game, "long", TIMERD_TIMER(.clock = player(1), .in = MS(100)));
    use_each_players_clock_once();
    advance(MS(1));
    ck_assert(!is_known(player(2)));
    ck_assert_int_eq(now_of(player(0)), MS(2));
    ck_assert_int_eq(left_of("long"), MS(98));
}
END_TEST

START_TEST(a_follow_or_a_set_that_crosses_the_librarys_stop_wins)
{
    create_players_elsewhere();
    for (int i = 0; i < PLAYERS; i++)
        timerd_set(game, NULL, TIMERD_TIMER(.clock = player(i), .in = MS(1)));
    settle();
    /* The stops are made when these fires are read, and so leave after the next two requests. */
    advance_unread(MS(1));
    timerd_clock_follow(game, player(0));
    timerd_set(game, "long", TIMERD_TIMER(.clock = player(1), .in = MS(100)));
    settle();
    ok(game, timerd_clock_scale(game, player(0), 2, NULL));
    ok(game, timerd_clock_scale(game, player(1), 3, NULL));
    advance(MS(1));
    ck_assert_int_eq(now_of(player(0)), MS(3));
    ck_assert_int_eq(left_of("long"), MS(97));
}
END_TEST

START_TEST(an_unfollowed_clock_is_forgotten_once_no_timer_needs_it)
{
    timerd_clock_create(game, "era", TIMERD_DURABLE, TIMERD_CLOCK(.parent = "sim"));
    timerd_set(game, "a", TIMERD_TIMER(.clock = "era", .in = MS(10)));
    ok(game, timerd_clock_unfollow(game, "era"));
    advance(MS(4));
    ck_assert_int_eq(left_of("a"), MS(6));
    timerd_cancel(game, "a", NULL);
    ok(game, timerd_clock_unfollow(game, "era"));
    ck_assert(!is_known("era"));
    ck_assert(is_known("sim"));
    ok(game, timerd_clock_follow(game, "era"));
    ck_assert_int_eq(now_of("era"), MS(4));
    expect_status(game, timerd_clock_unfollow(game, "none"), TIMERD_NOT_FOUND);
}
END_TEST

START_TEST(a_last_fire_stays_kept_back_on_a_paused_clock_that_is_unfollowed)
{
    timerd_clock_create(game, "era", TIMERD_DURABLE, TIMERD_CLOCK(.parent = "sim"));
    ok(game,
       timerd_set(game, "a", TIMERD_TIMER(.clock = "era", .in = MS(1), .on_fire = note_fire)));
    advance_unread(MS(1));
    timerd_clock_pause(game, "era", NULL);
    timerd_clock_unfollow(game, "era");
    expect_story("");
    timerd_clock_resume(game, "era", NULL);
    expect_story("a");
}
END_TEST

START_TEST(a_reading_crosses_the_end_of_a_scale_without_the_daemon)
{
    ok(game, timerd_clock_create(game, "p", TIMERD_EPHEMERAL, TIMERD_CLOCK(.scale = TIMERD_ZERO)));
    ok(game, timerd_set(game, "a", TIMERD_TIMER(.clock = "p", .in = MS(1000))));
    ok(game, timerd_clock_scale(game, "p", 3, TIMERD_CLOCK_CHANGE(.duration = MS(50))));

    /* The handle is not dispatched, so it hears nothing of the end. */
    for (timerd_ns end = now_of("real") + MS(50); now_of("real") <= end;)
        ck_assert_int_le(now_of("p"), MS(150));
    ck_assert_int_eq(now_of("p"), MS(150));
    ck_assert_int_eq(left_of("a"), MS(850));
    ck_assert_int_eq(clock_row(game, "p").now, MS(150));
    ck_assert_int_eq(timerd_clock_pause(game, "p", TIMERD_CLOCK_CHANGE(.duration = 1)), -EINVAL);
}
END_TEST

START_TEST(a_held_clock_is_kept_and_stands_still_while_the_daemon_is_away)
{
    timerd *other = open_client("other");
    char name[32];

    ok(other, timerd_clock_create(other, "p", TIMERD_DURABLE, TIMERD_CLOCK(.while_held = true)));
    close_client(other);
    ok(game, timerd_clock_hold(game, "p"));
    /* More idle clocks than the handle keeps. */
    for (int i = 0; i < 100; i++) {
        snprintf(name, sizeof name, "idle/%d", i);
        timerd_import_clock(game, name, TIMERD_CLOCK(.while_held = true), NULL);
        timerd_clock_hold(game, name);
        timerd_clock_release(game, name);
    }
    settle();
    settle();
    ck_assert_int_eq(timerd_now(game, "idle/0", &(timerd_ns){0}), -ENOENT);
    ck_assert_int_gt(now_of("p"), 0);

    /* The new daemon has no store, so the hold cannot be restored. */
    test_daemon_restart(&server);
    await_length_of("link down");

    timerd_ns stopped = now_of("p");

    ck_assert_int_eq(now_of("p"), stopped);
    await_story("link down; refused: not_found");
}
END_TEST

START_TEST(a_holder_hears_that_its_clock_has_gone_unless_it_asked_for_that)
{
    static const char *const names[] = {"removed/p", "packed/p", "released/p", "taken/p"};
    timerd *other = open_client("other");

    for (size_t i = 0; i < COUNT(names); i++) {
        ok(game,
           timerd_clock_create(game, names[i], TIMERD_DURABLE, TIMERD_CLOCK(.while_held = true)));
        ok(game, timerd_clock_hold(game, names[i]));
    }
    ok(game, timerd_clock_release(game, "released/p"));
    ok(other, timerd_clock_remove(other, "released/p", NULL));
    ok(game, timerd_pack(game, "packed/", "moves", NULL));
    ok(other, timerd_clock_remove(other, "taken/p", NULL));
    /* The handle hears of "taken/p" while this request about another clock is open. */
    ok(game, timerd_clock_remove(game, "removed/", NULL));
    close_client(other);
    expect_story("refused: not_found");
}
END_TEST

Suite *test_suite(void)
{
    return story_suite("readings", running_clocks_agree_with_the_daemon, readings_need_no_daemon,
                       a_clock_is_known_from_its_answer_until_its_removal,
                       in_a_callback_a_manual_clock_reads_the_time_of_the_fire,
                       the_time_left_follows_each_answered_request,
                       a_forced_fire_of_a_paused_timer_leaves_the_time_to_the_next,
                       a_skipped_fire_moves_the_time_left_on, frames_left_are_apart_from_time_left,
                       readings_are_right_with_a_daemon_in_another_time_namespace,
                       clocks_whose_timers_have_ended_are_let_go_but_for_the_latest,
                       a_clock_that_is_followed_or_has_a_timer_is_not_let_go,
                       a_follow_or_a_set_that_crosses_the_librarys_stop_wins,
                       an_unfollowed_clock_is_forgotten_once_no_timer_needs_it,
                       a_last_fire_stays_kept_back_on_a_paused_clock_that_is_unfollowed,
                       a_reading_crosses_the_end_of_a_scale_without_the_daemon,
                       a_held_clock_is_kept_and_stands_still_while_the_daemon_is_away,
                       a_holder_hears_that_its_clock_has_gone_unless_it_asked_for_that);
}
