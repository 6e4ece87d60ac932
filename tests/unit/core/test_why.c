/* The causes that pass too quickly for timerctl to see. The others are in tests/cases. */
#include "daemon/core/inspect/listing.h"
#include "tests/unit/support/world.h"

static struct cause cause;

START_TEST(a_due_timer_waits_for_a_store_that_is_behind)
{
    DO(&game, timer_set, TIMER("a", IN(SECONDS(1)), INTO("q")));
    world.space->durable.backlog = BACKLOG_SLOW;
    why_timer(&cause, look_up(&game, "a"));
    ck_assert_str_eq(cause.word, "counting");
    elapse(SECONDS(1));
    run_pass();
    why_timer(&cause, look_up(&game, "a"));
    ck_assert_str_eq(cause.word, "store_behind");
}
END_TEST

START_TEST(a_due_timer_waits_for_a_client_that_is_not_reading)
{
    DO(&game, timer_set, TIMER("a", IN(SECONDS(1))));
    game.client->backlog = BACKLOG_SLOW;
    elapse(SECONDS(1));
    run_pass();
    why_timer(&cause, look_up(&game, "a"));
    ck_assert_str_eq(cause.word, "client_slow");
    ck_assert_str_eq(
        cause.text,
        "client game, pid 0, is not reading its events and may be stuck; it has 0s left");
}
END_TEST

START_TEST(a_task_waits_for_a_worker_that_is_not_reading_and_then_for_its_hand_out)
{
    DO(&game, worker_serve, bytes_of("q"), 1, 0);
    game.client->backlog = BACKLOG_SLOW;

    const struct task *task = task_find(world.space, ASK(&admin, task_push, PUSH(INTO("q"))).id);

    why_task(&cause, task);
    ck_assert_str_eq(cause.word, "client_slow");
    game.client->backlog = BACKLOG_NONE;
    why_task(&cause, task);
    ck_assert_str_eq(cause.word, "starting");
}
END_TEST

Suite *test_suite(void)
{
    return WORLD_SUITE("causes", a_due_timer_waits_for_a_store_that_is_behind,
                       a_due_timer_waits_for_a_client_that_is_not_reading,
                       a_task_waits_for_a_worker_that_is_not_reading_and_then_for_its_hand_out);
}
