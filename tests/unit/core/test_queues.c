/* Queues among several clients: turns, disconnects, and a clear that takes many slices. */
#include "daemon/core/queue/task_request.h"
#include "daemon/core/space_run.h"
#include "tests/unit/support/world.h"

#define WORK(text) INTO("q"), .payload = bytes_of(text)

START_TEST(workers_take_turns)
{
    set_concurrency("q", 10);
    DO(&game, worker_serve, bytes_of("q"), 10, 0);
    DO(&other, worker_serve, bytes_of("q"), 10, 0);
    for (unsigned i = 1; i <= 4; i++)
        DO(&admin, task_push, PUSH(WORK(numbered("", i))));
    expect_story(&game, "start 1; start 3; ");
    expect_story(&other, "start 2; start 4; ");
}
END_TEST

START_TEST(a_worker_that_leaves_has_failed_its_task)
{
    DO(&game, worker_serve, bytes_of("q"), 1, 0);
    DO(&admin, task_push, PUSH(WORK("a")));
    DO(&other, worker_serve, bytes_of("q"), 1, 0);
    leave(&game);
    run_until_idle();
    expect_story(&other, "");
    elapse(SECONDS(1));
    run_until_idle();
    expect_story(&other, "start a; ");
    ck_assert_uint_eq(task_find(world.space, other.token.task)->attempt, 2);
    ck_assert_uint_gt(other.token.fence, game.token.fence);
}
END_TEST

START_TEST(whoever_has_the_token_may_report)
{
    DO(&game, worker_serve, bytes_of("q"), 1, 0);
    DO(&admin, task_push, PUSH(WORK("a"), .report_end = true));
    other.token = game.token;
    ck_assert_int_eq(report(&other, VERDICT_DONE).status, STATUS_OK);
    expect_story(&game, "start a; revoked a; ");
    expect_story(&admin, "done a; ");
    ck_assert_int_eq(report(&game, VERDICT_DONE).status, STATUS_LEASE_LOST);
}
END_TEST

START_TEST(only_ephemeral_tasks_end_with_their_client)
{
    DO(&other, worker_serve, bytes_of("q"), 1, 0);
    DO(&game, task_push, PUSH(WORK("brief"), .ephemeral = true));
    DO(&game, task_push, PUSH(WORK("lasting"), .report_end = true));
    leave(&game);
    run_until_idle();
    expect_story(&other, "start brief; revoked brief; start lasting; ");
}
END_TEST

START_TEST(no_ephemeral_task_starts_after_its_client_has_left)
{
    DO(&other, worker_serve, bytes_of("q"), 1, 0);
    push_many(&game, PUSH(WORK("brief"), .ephemeral = true));
    DO(&admin, task_push, PUSH(WORK("lasting")));
    leave(&game);
    run_until_idle();
    expect_story(&other, "start brief; revoked brief; start lasting; ");
}
END_TEST

START_TEST(a_clear_starts_nothing_and_spares_later_tasks)
{
    DO(&other, worker_serve, bytes_of("q"), 1, 0);
    push_many(&game, PUSH(WORK("old"), .report_end = true));
    BEGIN(&admin, queue_clear, bytes_of("q"), bytes_of("closed"));
    DO(&game, task_push, PUSH(WORK("new"), .priority = -1));
    expect_story(&other, "start old; revoked old; ");
    ck_assert_uint_eq(await_answer(&admin).count, MANY);
    ck_assert_uint_eq(game.heard[EVENT_END], MANY);
    expect_story(&other, "start new; ");
}
END_TEST

START_TEST(a_clear_cancels_old_barriers_and_lets_new_ones_pass)
{
    push_many(&game, PUSH(WORK("old")));
    DO(&other, task_push, PUSH(WORK("before"), .kind = TASK_BARRIER, .report_end = true));
    BEGIN(&admin, queue_clear, bytes_of("q"), bytes_of(NULL));
    DO(&other, task_push, PUSH(WORK("after"), .kind = TASK_BARRIER, .report_end = true));
    await_answer(&admin);
    expect_story(&other, "cancelled before; done after; ");
}
END_TEST

START_TEST(two_clears_end_each_task_once)
{
    push_many(&game, PUSH(WORK("old"), .report_end = true));
    BEGIN(&admin, queue_clear, bytes_of("q"), bytes_of(NULL));
    BEGIN(&other, queue_clear, bytes_of("q"), bytes_of(NULL));
    run_until_idle();
    ck_assert_uint_eq(admin.result.answer.count + other.result.answer.count, MANY);
    ck_assert_uint_eq(game.heard[EVENT_END], MANY);
    ck_assert_uint_eq(world.space->totals.queues, 0);
}
END_TEST

START_TEST(resuming_a_group_of_queues_reaches_every_one)
{
    DO(&admin, queue_pause, bytes_of("player/"), true);
    DO(&other, worker_serve, bytes_of("player/"), MANY, 0);
    for (unsigned i = 0; i < MANY; i++)
        DO(&game, task_push, PUSH(INTO(numbered("player/", i))));
    ck_assert_uint_eq(other.heard[EVENT_START], 0);
    DO(&admin, queue_pause, bytes_of("player/"), false);
    ck_assert_uint_eq(other.heard[EVENT_START], MANY);
}
END_TEST

static void work_off_queue(void)
{
    DO(&other, worker_serve, bytes_of("q"), 1, 0);
    while (report(&other, VERDICT_DONE).status == STATUS_OK)
        continue;
}

START_TEST(tasks_start_by_priority_and_id_whichever_are_cancelled)
{
    static const int32_t priorities[] = {1, 1, 1, 0, 0, 2, 2, 0, 1, 1};
    uint64_t ids[COUNT_OF(priorities)];

    for (unsigned i = 0; i < COUNT_OF(priorities); i++)
        ids[i] = ASK(&game, task_push, PUSH(WORK(numbered("", i)), .priority = priorities[i])).id;
    DO(&game, task_cancel_by_id, ids[0], bytes_of(NULL));
    DO(&game, task_cancel_by_id, ids[5], bytes_of(NULL));
    work_off_queue();
    expect_story(&other,
                 "start 3; start 4; start 7; start 1; start 2; start 8; start 9; start 6; ");
}
END_TEST

START_TEST(a_task_that_is_imported_between_two_holds_neither_back)
{
    DO(&game, task_push, PUSH(WORK("first")));

    uint64_t between = space_next_id(world.space);

    DO(&game, task_push, PUSH(WORK("second")));
    DO(&game, task_push, PUSH(WORK("third"), .priority = 1));
    DO(&game, task_import,
       &(struct import_request){.id = between, .push = {WORK("last"), .priority = 2}});
    work_off_queue();
    expect_story(&other, "start first; start second; start third; start last; ");
}
END_TEST

START_TEST(a_frozen_worker_gets_nothing_after_its_first_lease_has_run_out)
{
    game.client->answers_probes = true;
    set_concurrency("q", 100);
    DO(&game, worker_serve, bytes_of("q"), 64, 0);
    for (unsigned i = 0; i < 50; i++)
        DO(&admin, task_push, PUSH(INTO("q")));
    DO(&other, worker_serve, bytes_of("q"), 1, 0);
    for (int second = 0; second < 100; second++) {
        elapse(SECONDS(1));
        run_until_idle();
        while (other.client->held_count > 0)
            report(&other, VERDICT_DONE);
    }
    ck_assert_uint_eq(game.heard[EVENT_START], 50);
    ck_assert_uint_eq(world.space->counters.tasks_done, 50);
}
END_TEST

START_TEST(tasks_wait_for_their_only_worker_to_wake)
{
    game.client->answers_probes = true;
    DO(&game, worker_serve, bytes_of("q"), 1, 0);
    DO(&admin, task_push, PUSH(WORK("work")));
    DO(&game, task_push, PUSH(INTO("own"), .payload = bytes_of("self"), .kind = TASK_SELF));
    for (int hour = 0; hour < 100; hour++) {
        elapse(SECONDS(3600));
        run_until_idle();
    }
    expect_story(&game, "start work; start self; revoked work; revoked self; ");
    ck_assert_uint_eq(game.heard[EVENT_PROBE], 1);
    space_begin_request(game.client);
    space_conclude(game.client, &(struct result){0});
    run_until_idle();
    expect_story(&game, "start self; start work; ");
    ck_assert_uint_eq(task_find(world.space, game.token.task)->attempt, 2);
}
END_TEST

/* No barrier may be done while an older task lives. */
static void check_barriers(struct actor *actor, const struct event *event)
{
    (void)actor;
    if (event->type != EVENT_END || event->end.task->kind != TASK_BARRIER ||
        event->end.outcome != OUTCOME_DONE)
        return;
    list_for_each(task, &event->end.task->queue->tasks, struct task, queue_link)
        REQUIRE(task->state == TASK_DEAD || task->alarm.id >= event->end.task->alarm.id);
}

static bool oldest_live_is_a_barrier(struct queue *queue)
{
    list_for_each(task, &queue->tasks, struct task, queue_link) {
        if (task->state != TASK_DEAD)
            return task->kind == TASK_BARRIER;
    }
    return false;
}

START_TEST(a_barrier_is_done_exactly_when_all_before_it_have_ended)
{
    uint64_t dice = 1;

    world.observer = check_barriers;
    set_concurrency("q", 1);
    DO(&admin, watch, WATCH(WATCH_QUEUES, "q"));
    for (int step = 0; step < 20000; step++) {
        /* Few ids, so that imports land before, between and after the tasks that are there. */
        uint64_t id = 1 + random_below(&dice, 12);
        uint32_t action = random_below(&dice, 6);
        struct import_request import = {
            .id = id,
            .push = {INTO("q"), .kind = action == 0 ? TASK_BARRIER : TASK_WORK},
            .dead = action == 1};

        if (action <= 2)
            SEND(&game, task_import, &import);
        else if (action == 3)
            SEND(&game, task_retry, id);
        else
            SEND(&game, task_cancel_by_id, id, bytes_of(NULL));
        if (step % 50 == 0)
            DO(&game, queue_clear, bytes_of("q"), bytes_of(NULL));
        REQUIRE(
            !oldest_live_is_a_barrier(name_tree_find(&world.space->queues.by_name, bytes_of("q"))));
    }
    ck_assert_uint_gt(world.space->counters.tasks_done, 500);
}
END_TEST

/*
 * Pushes pairs of a task and a barrier, and lets the tasks die, the newest first. Then it retries
 * and completes each. Returns the steps that were spent on finding out what barriers wait for.
 */
static int steps_for_barriers(int32_t pairs)
{
    static uint64_t ids[20000];
    uint64_t done = world.space->counters.tasks_done;

    space_take_extra_steps(world.space);
    for (int32_t i = 0; i < pairs; i++) {
        ids[i] = ASK(&game, task_push, PUSH(INTO("q"), .priority = -i)).id;
        DO(&game, task_push, PUSH(INTO("q"), .kind = TASK_BARRIER));
    }
    DO(&other, worker_serve, bytes_of("q"), 1, 0);
    for (int32_t i = 0; i < pairs; i++) {
        REQUIRE(world.space->counters.tasks_done == done);
        REQUIRE(report(&other, VERDICT_FINAL).status == STATUS_OK);
    }
    ck_assert_uint_eq(world.space->counters.tasks_done - done, (uint64_t)pairs);
    for (int32_t i = 0; i < pairs; i++) {
        DO(&game, task_retry, ids[i]);
        REQUIRE(report(&other, VERDICT_DONE).status == STATUS_OK);
    }
    DO(&other, worker_serve, bytes_of("q"), 0, 0);
    return space_take_extra_steps(world.space);
}

START_TEST(barriers_pass_each_dead_task_once)
{
    ck_assert_int_le(steps_for_barriers(2000), 2000);
    ck_assert_int_le(steps_for_barriers(20000), 20000);
}
END_TEST

Suite *test_suite(void)
{
    return WORLD_SUITE("queues", workers_take_turns, a_worker_that_leaves_has_failed_its_task,
                       whoever_has_the_token_may_report, only_ephemeral_tasks_end_with_their_client,
                       no_ephemeral_task_starts_after_its_client_has_left,
                       a_clear_starts_nothing_and_spares_later_tasks,
                       a_clear_cancels_old_barriers_and_lets_new_ones_pass,
                       two_clears_end_each_task_once, resuming_a_group_of_queues_reaches_every_one,
                       tasks_start_by_priority_and_id_whichever_are_cancelled,
                       a_task_that_is_imported_between_two_holds_neither_back,
                       a_barrier_is_done_exactly_when_all_before_it_have_ended,
                       barriers_pass_each_dead_task_once,
                       a_frozen_worker_gets_nothing_after_its_first_lease_has_run_out,
                       tasks_wait_for_their_only_worker_to_wake);
}
