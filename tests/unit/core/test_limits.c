/* Each limit of the core, from just inside and just outside. */
#include "daemon/core/clock/clock.h"
#include "daemon/core/space_run.h"
#include "tests/unit/support/world.h"

START_TEST(a_payload_has_at_most_64_kib)
{
    static const char data[PAYLOAD_BYTES_MAX + 1] = {[PAYLOAD_BYTES_MAX - 1] = 'z'};

    DO(&game, timer_set, TIMER("a", IN(1), .payload = {data, sizeof data - 1}));
    REFUSED(STATUS_LIMIT, "64 KiB", &game, timer_set,
            TIMER("a", IN(1), .payload = {data, sizeof data}));
    REFUSED(STATUS_LIMIT, "64 KiB", &game, task_push,
            PUSH(INTO("q"), .payload = {data, sizeof data}));
    ck_assert(bytes_equal(timer_payload(look_up(&game, "a")), (struct bytes){data, 65536}));
}
END_TEST

START_TEST(durations_run_from_1_ms_to_100_years)
{
    DO(&game, clock_create, CLOCK("g", .manual = true, .has_fps = true, .fps = 1));
    DO(&game, timer_set, TIMER("a", IN(DURATION_MAX), EVERY(NS_PER_MILLISECOND), ON("g")));
    REFUSED(STATUS_INVALID, "100 years", &game, timer_set, TIMER("a", IN(DURATION_MAX + 1)));
    REFUSED(STATUS_INVALID, "1ms", &game, timer_set, TIMER("a", EVERY(NS_PER_MILLISECOND - 1)));
    REFUSED(STATUS_INVALID, "100 years", &game, timer_set,
            TIMER("a", IN(DURATION_MAX / NS_PER_SECOND + 1), .frames = true, ON("g")));
    REFUSED(STATUS_INVALID, "100 years", &game, clock_advance, NAMED("g"), DURATION_MAX + 1,
            ADVANCE_WALK);
    DO(&game, clock_advance, NAMED("g"), DURATION_MAX, ADVANCE_WALK);
    expect_story(&game, "fire a; ");
}
END_TEST

START_TEST(a_tree_of_clocks_is_at_most_8_deep)
{
    static const char *const names[] = {"real", "1", "2", "3", "4", "5", "6", "7", "8"};

    for (size_t i = 1; i < COUNT_OF(names); i++)
        DO(&game, clock_create, CLOCK(names[i], .parent = bytes_of(names[i - 1])));
    REFUSED(STATUS_LIMIT, "8 deep", &game, clock_create, CLOCK("9", .parent = bytes_of("8")));
    ck_assert_uint_eq(world.space->totals.clocks, 8);
}
END_TEST

START_TEST(a_clock_stops_at_the_end_of_its_range)
{
    DO(&game, clock_create, MANUAL("g"));
    DO(&game, clock_scale, NAMED("g"), SCALE_MAX);
    DO(&game, timer_set, TIMER("beat", EVERY(DURATION_MAX), ON("g")));
    DO(&game, clock_tick, NAMED("g"), DURATION_MAX, 3);
    expect_story(&game, "fire beat; ");
    ck_assert_int_eq(game.fire.now_ns, TIME_END);
    ck_assert_uint_eq(game.fire.n, 2);
    ck_assert_int_eq(ASK(&game, clock_advance, NAMED("g"), SECONDS(1), ADVANCE_WALK).moved, 0);
}
END_TEST

START_TEST(a_stall_fires_at_most_1000_periods)
{
    DO(&game, timer_set, TIMER("beat", EVERY(SECONDS(1)), .missed = MISSED_ALL));
    elapse(SECONDS(2500));
    run_until_idle();
    ck_assert_uint_eq(game.heard[EVENT_FIRE], 1000);
    ck_assert_uint_eq(game.fire.n, 2500);
    ck_assert_uint_eq(world.space->counters.missed, 1500);
}
END_TEST

START_TEST(at_most_1000_fires_of_a_timer_wait_in_a_queue)
{
    DO(&game, clock_create, MANUAL("g"));
    DO(&game, timer_set,
       TIMER("rent", EVERY(SECONDS(1)), ON("g"), INTO("q"), .missed = MISSED_ALL));
    DO(&game, clock_advance, NAMED("g"), SECONDS(1200), ADVANCE_WALK);
    ck_assert_uint_eq(world.space->queues.tasks.count, 1000);
    set_concurrency("q", MANY);
    DO(&other, worker_serve, bytes_of("q"), MANY, 0);

    const struct fire *newest = &task_find(world.space, other.token.task)->fired_by->fire;

    ck_assert_uint_eq(newest->n, 1200);
    ck_assert_uint_eq(newest->missed, 200);
}
END_TEST

START_TEST(a_pass_fires_a_bounded_part_of_a_burst)
{
    set_many(&game, TIMER("mob/", IN(0)));
    ck_assert_uint_eq(game.heard[EVENT_FIRE], 0);
    space_run(world.space, 10);
    ck_assert_uint_eq(game.heard[EVENT_FIRE], 10);
}
END_TEST

START_TEST(a_fire_that_waits_for_memory_is_tried_again_in_time)
{
    static _Atomic int64_t allocated;
    static struct pool pool;

    DO(&game, timer_set, TIMER("a", IN(1), INTO("q")));
    allocated = 2000;
    world.space->core->memory = (struct memory_budget){.limit = 1600,
                                                       .margin_start = 1600,
                                                       .margin_step = 100,
                                                       .allocated = &allocated,
                                                       .pool = &pool};
    elapse(1);
    run_pass();
    ck_assert_uint_eq(world.space->totals.durable_tasks, 0);

    int64_t retry_ns = space_next_run(world.space);

    elapse(1000); /* as each request does */
    ck_assert(retry_ns > world.now.real_ns && space_next_run(world.space) == retry_ns);
    allocated = 1999;
    ck_assert_int_eq(space_next_run(world.space), world.now.real_ns);
    run_pass();
    ck_assert_uint_eq(world.space->totals.durable_tasks, 1);
}
END_TEST

Suite *test_suite(void)
{
    return WORLD_SUITE("limits", a_payload_has_at_most_64_kib, durations_run_from_1_ms_to_100_years,
                       a_tree_of_clocks_is_at_most_8_deep, a_clock_stops_at_the_end_of_its_range,
                       a_stall_fires_at_most_1000_periods,
                       at_most_1000_fires_of_a_timer_wait_in_a_queue,
                       a_pass_fires_a_bounded_part_of_a_burst,
                       a_fire_that_waits_for_memory_is_tried_again_in_time);
}
