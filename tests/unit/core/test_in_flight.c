/* The tasks in flight under a name, as its timers come and go. */
#include "tests/unit/support/world.h"

static void fire_once(const char *name)
{
    DO(&game, timer_set, TIMER(name, IN(0), INTO("q")));
    run_until_idle();
}

static uint64_t in_flight_after_cancel(const char *name)
{
    return ASK(&admin, timer_cancel, CANCEL(NAMED(name), .keep_fired = true)).in_flight;
}

START_TEST(tasks_stay_in_flight_through_a_replacement_a_cancel_and_a_new_timer)
{
    fire_once("a/x");
    fire_once("a/x");
    ck_assert_uint_eq(in_flight_after_cancel("a/x"), 2);
    ck_assert_uint_eq(ASK(&game, timer_set, TIMER("a/x", IN(0), INTO("r"))).in_flight, 2);
    run_until_idle();
    DO(&admin, queue_clear, bytes_of("q"), bytes_of(NULL));
    ck_assert_int_eq(timer_phase(look_up(&game, "a/x")), PHASE_FIRING);
    DO(&admin, queue_clear, bytes_of("r"), bytes_of(NULL));
    ck_assert_ptr_null(look_up(&game, "a/x"));
    ck_assert_uint_eq(in_flight_after_cancel("a/x"), 0);
    ck_assert_uint_eq(world.space->queues.by_name.count, 0);
}
END_TEST

START_TEST(a_group_counts_each_task_once_whether_or_not_a_timer_has_its_name)
{
    set_concurrency("q", 10);
    DO(&other, worker_serve, bytes_of("q"), 10, 0);
    fire_once("a/kept");
    fire_once("b/outside");
    for (unsigned i = 0; i < 2; i++) {
        DO(&game, timer_set, TIMER(numbered("a/", i), IN(0), EVERY(SECONDS(1)), INTO("q")));
        run_until_idle();
        DO(&game, timer_cancel, CANCEL(NAMED(numbered("a/", i))));
    }
    fire_once("a/1");
    ck_assert_uint_eq(in_flight_after_cancel("a/"), 4);
}
END_TEST

START_TEST(a_group_is_counted_in_slices)
{
    set_concurrency("q", MANY);
    DO(&other, worker_serve, bytes_of("q"), MANY, 0);
    set_many(&game, TIMER("mob/", IN(0), INTO("q")));
    run_until_idle();
    ck_assert_uint_eq(in_flight_after_cancel("mob/"), MANY);
}
END_TEST

Suite *test_suite(void)
{
    return WORLD_SUITE("in_flight",
                       tasks_stay_in_flight_through_a_replacement_a_cancel_and_a_new_timer,
                       a_group_counts_each_task_once_whether_or_not_a_timer_has_its_name,
                       a_group_is_counted_in_slices);
}
