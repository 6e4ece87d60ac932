/* Ticks, advances and removals that take many slices, with other clients at work between them. */
#include "daemon/core/clock/clock.h"
#include "daemon/core/space_run.h"
#include "tests/unit/support/world.h"

static void fill_manual_clock(void)
{
    DO(&game, clock_create, MANUAL("g"));
    DO(&game, clock_create, CLOCK("child", .parent = bytes_of("g")));
    set_many(&game, TIMER("mob/", IN(SECONDS(1)), ON("child")));
}

/* Leaves a tick part of the way through its fires, and returns how many it has had. */
static unsigned tick_part_way(void)
{
    BEGIN(&game, clock_tick, NAMED("g"), SECONDS(1), 1);
    while (game.heard[EVENT_FIRE] == 0)
        run_pass();
    ck_assert_uint_lt(game.heard[EVENT_FIRE], MANY);
    return game.heard[EVENT_FIRE];
}

static void expect_priority_order(struct actor *actor, const struct event *event)
{
    static struct alarm last = {.priority = INT32_MIN};

    (void)actor;
    if (event->type != EVENT_FIRE)
        return;

    struct alarm next = event->fire.timer->alarm;

    REQUIRE(next.priority > last.priority || (next.priority == last.priority && next.id > last.id));
    last = next;
}

START_TEST(a_long_tick_keeps_one_order_across_clients_and_slices)
{
    DO(&game, clock_create, MANUAL("g"));
    for (unsigned i = 0; i < MANY; i++) {
        struct actor *owner = i % 2 ? &game : &other;

        DO(owner, timer_set, TIMER(numbered("t", i), IN(1), ON("g"), .priority = -(int)(i % 7)));
    }
    world.observer = expect_priority_order;
    DO(&admin, clock_tick, NAMED("g"), SECONDS(1), 1);
    ck_assert_uint_eq(game.heard[EVENT_FIRE] + other.heard[EVENT_FIRE], MANY);
}
END_TEST

START_TEST(a_second_tick_waits_for_the_first)
{
    fill_manual_clock();
    BEGIN(&game, clock_tick, NAMED("g"), SECONDS(1), 1);
    ck_assert(!SEND(&other, clock_tick, NAMED("g"), SECONDS(1), 1));
    ck_assert_int_eq(other.result.answer.status, STATUS_WAIT);
    ck_assert_uint_eq(other.heard[EVENT_RETRY], 0);
    await_answer(&game);
    ck_assert_int_eq(game.fire.now_ns, SECONDS(1));
    ck_assert_uint_eq(other.heard[EVENT_RETRY], 1);

    DO(&other, timer_set, TIMER("next", IN(0), ON("g")));
    DO(&other, clock_tick, NAMED("g"), SECONDS(1), 1);
    ck_assert_int_eq(other.fire.frame, 2);
}
END_TEST

START_TEST(another_tree_ticks_meanwhile)
{
    fill_manual_clock();
    DO(&other, clock_create, MANUAL("room"));
    DO(&other, timer_set, TIMER("a", IN(1), ON("room")));
    BEGIN(&game, clock_tick, NAMED("g"), SECONDS(1), 1);
    ck_assert(SEND(&other, clock_tick, NAMED("room"), SECONDS(1), 1));
    expect_story(&other, "fire a; ");
}
END_TEST

START_TEST(a_cancel_during_a_tick_stops_the_fires_that_remain)
{
    fill_manual_clock();

    unsigned fired = tick_part_way();

    ck_assert_uint_eq(ASK(&admin, timer_cancel, CANCEL(OF("all", "/"))).count, MANY - fired);
    await_answer(&game);
    ck_assert_uint_eq(game.heard[EVENT_FIRE], fired);
}
END_TEST

START_TEST(a_clock_paused_during_a_tick_keeps_the_rest_for_later)
{
    fill_manual_clock();

    unsigned fired = tick_part_way();

    DO(&admin, clock_pause, NAMED("child"), true);
    await_answer(&game);
    ck_assert_uint_eq(game.heard[EVENT_FIRE], fired);
    DO(&admin, clock_pause, NAMED("child"), false);
    DO(&game, clock_tick, NAMED("g"), 0, 1);
    ck_assert_uint_eq(game.heard[EVENT_FIRE], MANY);
}
END_TEST

START_TEST(an_advance_says_how_far_it_got_before_a_pause)
{
    fill_manual_clock();
    BEGIN(&game, clock_advance, NAMED("g"), SECONDS(5), ADVANCE_WALK);
    DO(&admin, clock_pause, NAMED("g"), true);
    ck_assert_int_eq(await_answer(&game).status, STATUS_CONFLICT);
    ck_assert_int_eq(game.result.answer.moved, SECONDS(1));
}
END_TEST

START_TEST(a_tick_goes_on_when_its_requester_leaves)
{
    fill_manual_clock();
    BEGIN(&other, clock_tick, NAMED("g"), SECONDS(1), 1);
    leave(&other);
    run_until_idle();
    ck_assert_uint_eq(game.heard[EVENT_FIRE], MANY);
}
END_TEST

START_TEST(removing_a_clock_ends_its_tick_and_each_timer_once)
{
    fill_manual_clock();

    unsigned fired = tick_part_way();

    DO(&admin, clock_remove, NAMED("g"), true);
    ck_assert_int_eq(await_answer(&game).status, STATUS_CONFLICT);
    ck_assert_uint_eq(game.heard[EVENT_FIRE], fired);
    ck_assert_uint_eq(game.heard[EVENT_GONE], MANY - fired);
}
END_TEST

START_TEST(a_tick_goes_on_when_a_clock_below_is_removed)
{
    fill_manual_clock();
    DO(&other, timer_set, TIMER("last", IN(1), ON("g"), .priority = 1));
    tick_part_way();
    DO(&admin, clock_remove, NAMED("child"), true);
    ck_assert_int_eq(await_answer(&game).status, STATUS_OK);
    expect_story(&other, "fire last; ");
}
END_TEST

START_TEST(a_removal_frees_the_names_at_once)
{
    fill_manual_clock();
    BEGIN(&admin, clock_remove, NAMED("g"), true);
    REFUSED(STATUS_NOT_FOUND, "no clock", &game, timer_set, TIMER("a", IN(1), ON("child")));
    ck_assert_uint_eq(count_rows(&game, LIST_CLOCKS, NAMED("/")), 2);
    ck_assert(ASK(&game, clock_create, MANUAL("child")).created);
    set_many(&game, TIMER("mob/", IN(1), ON("child"), .if_exists = IF_EXISTS_FAIL));
    await_answer(&admin);
    ck_assert_uint_eq(game.heard[EVENT_GONE], MANY);
    ck_assert_uint_eq(world.space->totals.timers, MANY);
    ck_assert_uint_eq(world.space->totals.clocks, 1);
}
END_TEST

START_TEST(no_worker_gets_a_fire_that_a_removal_is_about_to_withdraw)
{
    set_concurrency("q", MANY);
    DO(&game, clock_create, MANUAL("g"));
    set_many(&game, TIMER("mob/", IN(0), ON("g"), INTO("q")));
    DO(&game, clock_tick, NAMED("g"), 0, 1);
    BEGIN(&admin, clock_remove, NAMED("g"), true);
    DO(&other, worker_serve, bytes_of("q"), MANY, 0);
    await_answer(&admin);
    ck_assert_uint_eq(other.heard[EVENT_START], 0);
    ck_assert_uint_eq(world.space->queues.tasks.count, 0);
}
END_TEST

START_TEST(a_client_may_leave_while_the_parent_of_its_clock_is_removed)
{
    DO(&game, clock_create, MANUAL("g"));
    DO(&game, clock_create, CLOCK("own", .parent = bytes_of("g"), .ephemeral = true));
    set_many(&game, TIMER("mob/", IN(1), ON("own")));
    BEGIN(&admin, clock_remove, NAMED("g"), true);
    leave(&game);
    run_until_idle();
    ck_assert(admin.answered);
    ck_assert_uint_eq(world.space->totals.timers + world.space->totals.clocks, 0);
}
END_TEST

START_TEST(a_step_of_the_date_moves_only_the_wall_clock)
{
    DO(&game, timer_set, TIMER("steady", IN(SECONDS(60))));
    DO(&game, timer_set, TIMER("dated", IN(SECONDS(3600)), ON("wall")));
    world.now.wall_ns += SECONDS(3599);
    elapse(0);
    ck_assert_int_eq(space_next_run(world.space), SECONDS(1));
    elapse(SECONDS(1));
    run_until_idle();
    expect_story(&game, "fire dated; ");
    ck_assert_int_eq(space_next_run(world.space), SECONDS(60));
}
END_TEST

START_TEST(a_heartbeat_is_needed_only_while_a_clock_that_freezes_runs)
{
    DO(&game, clock_create, CLOCK("world", .has_start_ns = true));
    for (unsigned i = 0; i < MANY; i++) {
        DO(&game, clock_create,
           CLOCK(numbered("p/", i), .parent = bytes_of("world"), .freeze = true));
        REQUIRE(clocks_need_heartbeat(world.space));
        DO(&game, clock_pause, NAMED(numbered("p/", i)), true);
        REQUIRE(!clocks_need_heartbeat(world.space));
    }

    /* The answer takes no step for each clock: it is the same with their list out of reach. */
    struct list freezing;

    DO(&game, clock_pause, NAMED("p/7"), false);
    list_init(&freezing);
    list_append_all(&freezing, &world.space->clocks.freezing);
    ck_assert(clocks_need_heartbeat(world.space));
    list_append_all(&world.space->clocks.freezing, &freezing);

    DO(&game, clock_pause, NAMED("world"), true);
    ck_assert(!clocks_need_heartbeat(world.space));
    DO(&game, clock_pause, NAMED("world"), false);
    DO(&game, clock_scale, NAMED("p/7"), 0);
    ck_assert(!clocks_need_heartbeat(world.space));
    DO(&game, clock_scale, NAMED("p/7"), 1);
    ck_assert(clocks_need_heartbeat(world.space));
    BEGIN(&game, clock_remove, NAMED("world"), true);
    ck_assert(!clocks_need_heartbeat(world.space));
}
END_TEST

Suite *test_suite(void)
{
    return WORLD_SUITE(
        "clocks", a_long_tick_keeps_one_order_across_clients_and_slices,
        a_second_tick_waits_for_the_first, another_tree_ticks_meanwhile,
        a_cancel_during_a_tick_stops_the_fires_that_remain,
        a_clock_paused_during_a_tick_keeps_the_rest_for_later,
        an_advance_says_how_far_it_got_before_a_pause, a_tick_goes_on_when_its_requester_leaves,
        removing_a_clock_ends_its_tick_and_each_timer_once,
        a_tick_goes_on_when_a_clock_below_is_removed, a_removal_frees_the_names_at_once,
        no_worker_gets_a_fire_that_a_removal_is_about_to_withdraw,
        a_client_may_leave_while_the_parent_of_its_clock_is_removed,
        a_step_of_the_date_moves_only_the_wall_clock,
        a_heartbeat_is_needed_only_while_a_clock_that_freezes_runs);
}
