/* A client that reads slowly loses nothing uncounted, and holds up nobody else. */
#include "daemon/core/space_run.h"
#include "tests/unit/support/world.h"

static void run_seconds(int seconds)
{
    for (int i = 0; i < seconds; i++) {
        elapse(SECONDS(1));
        run_until_idle();
    }
}

START_TEST(fires_stay_on_their_timer_and_merge)
{
    DO(&game, timer_set, TIMER("beat", EVERY(SECONDS(1))));
    DO(&other, timer_set, TIMER("beat", EVERY(SECONDS(1))));
    game.client->backlog = BACKLOG_SLOW;
    run_seconds(10);
    ck_assert_uint_eq(other.heard[EVENT_FIRE], 10);
    expect_story(&game, "");
    client_resume(game.client);
    run_until_idle();
    expect_story(&game, "fire beat; ");
    ck_assert_uint_eq(game.fire.n, 10);
    ck_assert_uint_eq(game.fire.missed, 9);
}
END_TEST

START_TEST(a_parked_client_needs_no_passes_and_may_still_cancel)
{
    set_many(&game, TIMER("mob/", IN(SECONDS(1))));
    game.fires_until_slow = 5;
    run_seconds(1);
    ck_assert_uint_eq(game.heard[EVENT_FIRE], 5);
    ck_assert_int_eq(space_next_run(world.space), TIME_NEVER);
    DO(&game, timer_cancel, CANCEL(NAMED("mob/99")));
    client_resume(game.client);
    run_until_idle();
    ck_assert_uint_eq(game.heard[EVENT_FIRE], MANY - 1);
}
END_TEST

START_TEST(a_walk_waits_for_its_requester_and_misses_nothing)
{
    DO(&game, clock_create, MANUAL("g"));
    DO(&game, timer_set, TIMER("beat", EVERY(SECONDS(1)), ON("g")));
    game.fires_until_slow = 3;
    BEGIN(&game, clock_advance, NAMED("g"), SECONDS(10), ADVANCE_WALK);
    run_until_idle();
    ck_assert_uint_eq(game.heard[EVENT_FIRE], 3);
    client_resume(game.client);
    ck_assert_int_eq(await_answer(&game).moved, SECONDS(10));
    ck_assert_uint_eq(game.heard[EVENT_FIRE], 10);
}
END_TEST

START_TEST(a_walk_does_not_wait_for_others)
{
    DO(&game, clock_create, MANUAL("g"));
    DO(&other, timer_set, TIMER("beat", EVERY(SECONDS(1)), ON("g")));
    other.fires_until_slow = 3;
    DO(&game, clock_advance, NAMED("g"), SECONDS(10), ADVANCE_WALK);
    client_resume(other.client);
    DO(&game, clock_advance, NAMED("g"), 0, ADVANCE_WALK);
    ck_assert_uint_eq(other.heard[EVENT_FIRE], 4);
    ck_assert_uint_eq(other.fire.missed, 6);
}
END_TEST

START_TEST(nobody_is_left_waiting_behind_a_stalled_tick)
{
    DO(&game, clock_create, MANUAL("g"));
    set_many(&game, TIMER("mob/", IN(1), ON("g")));
    game.fires_until_slow = 1;
    BEGIN(&game, clock_tick, NAMED("g"), 1, 1);
    ck_assert(!SEND(&other, clock_tick, NAMED("g"), 1, 1));
    run_until_idle();
    ck_assert_uint_eq(other.heard[EVENT_RETRY], 1);
    REFUSED(STATUS_UNAVAILABLE, "'game', which is not reading", &other, clock_tick, NAMED("g"), 1,
            1);
    leave(&game);
    run_until_idle();
    DO(&other, clock_tick, NAMED("g"), 1, 1);
}
END_TEST

START_TEST(a_slow_requester_holds_up_only_its_own_part_of_a_cancel)
{
    set_many(&game, TIMER("mob/", IN(SECONDS(1))));
    set_many(&other, TIMER("mob/", IN(SECONDS(1))));
    game.client->backlog = BACKLOG_SLOW;
    BEGIN(&game, timer_cancel, CANCEL(OF("all", "mob/")));
    run_until_idle();
    ck_assert_uint_eq(other.heard[EVENT_GONE], MANY);
    ck_assert(!game.answered);
    client_resume(game.client);
    ck_assert_uint_eq(await_answer(&game).count, 2 * MANY);
}
END_TEST

START_TEST(a_slow_worker_is_passed_over_but_may_report)
{
    set_concurrency("q", 10);
    DO(&game, worker_serve, bytes_of("q"), 10, 0);
    DO(&admin, task_push, PUSH(INTO("q"), .payload = bytes_of("a")));
    game.client->backlog = BACKLOG_SLOW;
    DO(&admin, task_push, PUSH(INTO("q"), .payload = bytes_of("b")));
    DO(&admin, task_push, PUSH(INTO("q"), .payload = bytes_of("c")));
    DO(&other, worker_serve, bytes_of("q"), 1, 0);
    ck_assert_int_eq(report(&game, VERDICT_DONE).status, STATUS_OK);
    expect_story(&game, "start a; ");
    expect_story(&other, "start b; ");
    client_resume(game.client);
    run_until_idle();
    expect_story(&game, "start c; ");
}
END_TEST

START_TEST(a_task_for_its_slow_pusher_waits_without_a_lease)
{
    game.client->backlog = BACKLOG_SLOW;
    DO(&game, task_push, PUSH(INTO("q"), .kind = TASK_SELF, .payload = bytes_of("a")));
    run_seconds(60);
    expect_story(&game, "");
    client_resume(game.client);
    run_until_idle();
    expect_story(&game, "start a; ");
}
END_TEST

START_TEST(an_overrun_watcher_learns_how_much_it_lost)
{
    DO(&other, watch, WATCH(WATCH_QUEUES, "/"));
    DO(&other, watch, WATCH(WATCH_QUEUES, "q"));
    other.client->backlog = BACKLOG_SLOW;
    DO(&game, task_push, PUSH(INTO("q"), .kind = TASK_BARRIER, .payload = bytes_of("seen")));
    other.client->backlog = BACKLOG_OVERRUN;
    push_many(&game, PUSH(INTO("q"), .kind = TASK_BARRIER));
    DO(&other, task_push,
       PUSH(INTO("q"), .kind = TASK_BARRIER, .payload = bytes_of("own"), .report_end = true));
    client_resume(other.client);
    expect_story(&other, "done seen; drained; done own; overrun 6001; ");
}
END_TEST

START_TEST(a_forced_fire_is_refused_while_the_owner_is_slow)
{
    DO(&game, timer_set, TIMER("a", IN(SECONDS(1))));
    game.client->backlog = BACKLOG_SLOW;
    REFUSED(STATUS_UNAVAILABLE, "not reading", &admin, timer_fire_now, OF("all", "a"), false);
    ck_assert_int_eq(timer_left(look_up(&game, "a")), SECONDS(1));
}
END_TEST

Suite *test_suite(void)
{
    return WORLD_SUITE("slow readers", fires_stay_on_their_timer_and_merge,
                       a_parked_client_needs_no_passes_and_may_still_cancel,
                       a_walk_waits_for_its_requester_and_misses_nothing,
                       a_walk_does_not_wait_for_others,
                       nobody_is_left_waiting_behind_a_stalled_tick,
                       a_slow_requester_holds_up_only_its_own_part_of_a_cancel,
                       a_slow_worker_is_passed_over_but_may_report,
                       a_task_for_its_slow_pusher_waits_without_a_lease,
                       an_overrun_watcher_learns_how_much_it_lost,
                       a_forced_fire_is_refused_while_the_owner_is_slow);
}
