/* A group's cancel, pause or resume holds from one instant, whatever happens between its slices. */
#include "daemon/core/clock/clock.h"
#include "tests/unit/support/world.h"

static void expect_all_left(struct actor *actor, const char *prefix, enum timer_phase phase,
                            int64_t left)
{
    for (unsigned i = 0; i < MANY; i++) {
        const struct timer *timer = look_up(actor, numbered(prefix, i));

        REQUIRE(timer && timer_phase(timer) == phase && timer_left(timer) == left);
    }
}

START_TEST(nothing_fires_once_a_cancel_has_begun)
{
    set_many(&game, TIMER("mob/", IN(SECONDS(1))));
    DO(&game, timer_set, TIMER("mobile", IN(SECONDS(1))));
    BEGIN(&admin, timer_cancel, CANCEL(OF("all", "mob/")));
    elapse(SECONDS(2));
    ck_assert_uint_eq(await_answer(&admin).count, MANY);
    run_until_idle();
    ck_assert_uint_eq(game.heard[EVENT_FIRE], 1);
    ck_assert_uint_eq(game.heard[EVENT_GONE], MANY);
}
END_TEST

START_TEST(requests_between_slices_find_the_group_cancelled)
{
    set_many(&game, TIMER("mob/", IN(SECONDS(1)), INTO("q")));
    BEGIN(&admin, timer_cancel, CANCEL(NAMED("mob/")));
    for (unsigned i = 0; i < MANY; i += 100)
        REFUSED(STATUS_NOT_FOUND, "no timer", &game, timer_fire_now, NAMED(numbered("mob/", i)),
                false);
    ck_assert_uint_eq(count_rows(&game, LIST_TIMERS, NAMED("/")), 0);
    ck_assert_uint_eq(await_answer(&admin).count, MANY);
}
END_TEST

START_TEST(a_cancel_spares_what_is_set_after_it_began)
{
    set_many(&game, TIMER("mob/", IN(SECONDS(1))));
    BEGIN(&admin, timer_cancel, CANCEL(OF("all", "mob/")));
    set_many(&game, TIMER("mob/", IN(SECONDS(5)), .if_exists = IF_EXISTS_KEEP));
    ck_assert_uint_eq(await_answer(&admin).count, MANY);
    expect_all_left(&game, "mob/", PHASE_ARMED, SECONDS(5));
}
END_TEST

START_TEST(no_worker_gets_a_fire_that_a_cancel_is_about_to_withdraw)
{
    set_concurrency("q", MANY);
    set_many(&game, TIMER("mob/", IN(0), INTO("q")));
    run_until_idle();
    DO(&game, task_push, PUSH(INTO("q"), .payload = bytes_of("pushed")));
    BEGIN(&admin, timer_cancel, CANCEL(NAMED("mob/")));
    DO(&other, worker_serve, bytes_of("q"), MANY, 0);

    struct answer answer = await_answer(&admin);

    ck_assert_uint_eq(answer.withdrawn, MANY);
    ck_assert_uint_eq(answer.in_flight, 0);
    run_until_idle();
    expect_story(&other, "start pushed; ");
}
END_TEST

START_TEST(two_cancels_count_each_timer_once)
{
    set_many(&game, TIMER("zone/a/", IN(SECONDS(1)), INTO("q")));
    set_many(&game, TIMER("zone/b/", IN(SECONDS(1)), INTO("q")));
    BEGIN(&admin, timer_cancel, CANCEL(NAMED("zone/a/")));
    BEGIN(&other, timer_cancel, CANCEL(NAMED("zone/")));
    ck_assert_uint_eq(await_answer(&admin).count, MANY);
    ck_assert_uint_eq(await_answer(&other).count, MANY);
}
END_TEST

START_TEST(a_cancel_goes_on_when_its_requester_leaves)
{
    set_many(&game, TIMER("mob/", IN(SECONDS(1)), INTO("q")));
    BEGIN(&admin, timer_cancel, CANCEL(NAMED("mob/")));
    leave(&admin);
    run_until_idle();
    ck_assert_uint_eq(world.space->totals.timers, 0);
}
END_TEST

START_TEST(a_pause_is_answered_when_the_owner_leaves)
{
    set_many(&game, TIMER("mob/", IN(SECONDS(1))));
    set_many(&other, TIMER("mob/", IN(SECONDS(1))));
    BEGIN(&admin, timer_pause, PAUSE(NAMED("mob/")));
    leave(&game);
    ck_assert_int_eq(await_answer(&admin).status, STATUS_OK);
    run_until_idle();
    ck_assert_uint_eq(world.space->totals.timers, MANY);
    expect_all_left(&other, "mob/", PHASE_PAUSED, SECONDS(1));
}
END_TEST

START_TEST(a_pause_and_a_resume_each_take_one_instant)
{
    set_many(&game, TIMER("mob/", IN(SECONDS(10))));
    elapse(SECONDS(3));
    BEGIN(&admin, timer_pause, PAUSE(NAMED("mob/")));
    elapse(SECONDS(60));
    ck_assert_uint_eq(await_answer(&admin).count, MANY);
    expect_all_left(&game, "mob/", PHASE_PAUSED, SECONDS(7));

    BEGIN(&admin, timer_resume, NAMED("mob/"));
    elapse(SECONDS(2));
    ck_assert_uint_eq(await_answer(&admin).count, MANY);
    expect_all_left(&game, "mob/", PHASE_ARMED, SECONDS(5));
    ck_assert_uint_eq(game.heard[EVENT_FIRE], 0);
}
END_TEST

START_TEST(a_resume_may_follow_a_pause_that_is_still_under_way)
{
    set_many(&game, TIMER("mob/", IN(SECONDS(10))));
    BEGIN(&admin, timer_pause, PAUSE(NAMED("mob/")));
    elapse(SECONDS(20));
    BEGIN(&other, timer_resume, NAMED("mob/"));
    elapse(SECONDS(1));
    ck_assert_uint_eq(await_answer(&other).count, MANY);
    ck_assert_uint_eq(await_answer(&admin).count, MANY);
    expect_all_left(&game, "mob/", PHASE_ARMED, SECONDS(9));
}
END_TEST

START_TEST(a_pause_keeps_its_instant_when_clocks_change_between_slices)
{
    DO(&game, clock_create, CLOCK("zone", .ephemeral = false));
    DO(&game, clock_create, CLOCK("match", .parent = bytes_of("zone")));
    set_many(&game, TIMER("mob/", IN(SECONDS(10)), ON("match")));
    elapse(SECONDS(1));
    BEGIN(&admin, timer_pause, PAUSE(NAMED("mob/")));
    elapse(SECONDS(1));
    DO(&other, clock_scale, NAMED("zone"), 3 * SCALE_ONE);
    elapse(SECONDS(1));
    DO(&other, clock_pause, NAMED("match"), true);
    ck_assert(!admin.answered);
    await_answer(&admin);
    expect_all_left(&game, "mob/", PHASE_PAUSED, SECONDS(9));
}
END_TEST

START_TEST(a_tick_between_slices_fires_nothing_that_is_being_paused)
{
    DO(&game, clock_create, MANUAL("g"));
    set_many(&game, TIMER("mob/", IN(2), .frames = true, ON("g")));
    BEGIN(&admin, timer_pause, PAUSE(NAMED("mob/")));
    DO(&game, clock_tick, NAMED("g"), SECONDS(1), 5);
    await_answer(&admin);
    ck_assert_uint_eq(game.heard[EVENT_FIRE], 0);
    expect_all_left(&game, "mob/", PHASE_PAUSED, 2);
}
END_TEST

START_TEST(a_timer_set_during_a_pause_is_held_once)
{
    set_many(&game, TIMER("mob/", IN(SECONDS(10))));
    BEGIN(&admin, timer_pause, PAUSE(NAMED("mob/")));
    set_many(&game, TIMER("mob/", IN(SECONDS(4))));
    await_answer(&admin);
    DO(&admin, timer_resume, NAMED("mob/"));
    expect_all_left(&game, "mob/", PHASE_ARMED, SECONDS(4));
}
END_TEST

START_TEST(a_dry_run_counts_and_changes_nothing)
{
    set_many(&game, TIMER("mob/", IN(0), INTO("q")));
    run_until_idle();

    struct answer answer = ASK(&admin, timer_cancel, CANCEL(NAMED("mob/"), .dry_run = true));

    ck_assert_uint_eq(answer.count, MANY);
    ck_assert_uint_eq(answer.withdrawn, MANY);
    ck_assert_uint_eq(world.space->queues.tasks.count, MANY);
    expect_all_left(&game, "mob/", PHASE_FIRING, 0);
}
END_TEST

Suite *test_suite(void)
{
    return WORLD_SUITE(
        "groups", nothing_fires_once_a_cancel_has_begun,
        requests_between_slices_find_the_group_cancelled,
        a_cancel_spares_what_is_set_after_it_began,
        no_worker_gets_a_fire_that_a_cancel_is_about_to_withdraw, two_cancels_count_each_timer_once,
        a_cancel_goes_on_when_its_requester_leaves, a_pause_is_answered_when_the_owner_leaves,
        a_pause_and_a_resume_each_take_one_instant,
        a_resume_may_follow_a_pause_that_is_still_under_way,
        a_pause_keeps_its_instant_when_clocks_change_between_slices,
        a_tick_between_slices_fires_nothing_that_is_being_paused,
        a_timer_set_during_a_pause_is_held_once, a_dry_run_counts_and_changes_nothing);
}
