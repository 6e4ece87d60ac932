/* Serving queues: sharing a group, credit, leases, renewal, and what a close gives back. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/story.h"

enum {
    WORKERS = 3,
    QUEUES = 12,
    TASKS_EACH = 50,
};

static struct {
    long next[QUEUES];
    unsigned done;
} shared;

static void count_done(timerd *td, const timerd_task_end *end, void *data)
{
    (void)td;
    (void)data;
    ck_assert_int_eq(end->outcome, TIMERD_OUTCOME_DONE);
    shared.done++;
}

static void take_in_order(timerd *td, const timerd_task *task, void *data)
{
    long number = strtol(task->payload, NULL, 10);

    ck_assert_int_eq(number / QUEUES, shared.next[number % QUEUES]++);
    ++*(unsigned *)data;
    timerd_done(td, task->token, NULL, 0);
}

START_TEST(workers_share_a_group_and_each_queue_keeps_its_order)
{
    static unsigned taken[WORKERS];

    for (int i = 0; i < WORKERS; i++) {
        timerd *worker = open_client("worker");

        ok(worker,
           timerd_serve(worker, "mail/", TIMERD_SERVE(.credit = 2), take_in_order, &taken[i]));
    }
    for (int i = 0; i < QUEUES * TASKS_EACH; i++) {
        char queue[24];
        char payload[16];

        snprintf(queue, sizeof queue, "mail/%d", i % QUEUES);
        snprintf(payload, sizeof payload, "%d", i);
        timerd_push(game, queue, TIMERD_PUSH(.payload = payload, .on_end = count_done));
    }
    for (int64_t deadline = steady_ns() + PATIENCE_NS; shared.done < QUEUES * TASKS_EACH; settle())
        ck_assert_int_lt(steady_ns(), deadline);
    ck_assert_uint_eq(taken[0] + taken[1] + taken[2], QUEUES * TASKS_EACH);
    for (int i = 0; i < WORKERS; i++)
        ck_assert_uint_gt(taken[i], 0);
}
END_TEST

START_TEST(workers_take_turns)
{
    timerd *ann = open_client("ann");
    timerd *bob = open_client("bob");

    ok(ann, timerd_serve(ann, "mail/", NULL, note_start, label("ann")));
    ok(bob, timerd_serve(bob, "mail/", NULL, note_start, label("bob")));
    push_work(game, "mail/1", "a");
    push_work(game, "mail/2", "b");
    push_work(game, "mail/3", "c");
    push_work(game, "mail/4", "d");
    push_work(game, "mail/1", "behind a");
    expect_story("ann: start a; ann: start c; bob: start b; bob: start d");
}
END_TEST

START_TEST(credit_limits_the_tasks_in_hand_and_zero_stops_new_ones)
{
    const timerd_serve_options *stop = TIMERD_SERVE(.credit = TIMERD_ZERO);

    timerd_serve(game, "mail/", TIMERD_SERVE(.credit = 1), note_start, NULL);
    push_work(game, "mail/1", "a");
    push_work(game, "mail/2", "b");
    push_work(game, "mail/3", "c");
    timerd_done(game, token_of("a"), NULL, 0);
    timerd_serve(game, "mail/", stop, note_start, label("stopping"));
    expect_story("start a; a: done; stopping: start b");
    timerd_done(game, token_of("b"), NULL, 0);
    expect_story("b: done");
    timerd_serve(game, "mail/", NULL, note_start, label("again"));
    expect_story("again: start c");
}
END_TEST

START_TEST(a_lease_runs_out_unless_it_is_renewed)
{
    timerd_queue_set(game, "mail",
                     TIMERD_QUEUE(.lease = MS(100), .backoff = MS(10), .lease_clock = "sim"));
    timerd_serve(game, "mail", TIMERD_SERVE(.on_revoked = note_revoked), note_start, NULL);
    push_work(game, "mail", "a");
    advance(MS(99));

    timerd_token first = token_of("a");

    ok(game, timerd_renew(game, first));
    advance(MS(99));
    expect_story("start a");
    advance(MS(11));
    expect_story("revoked a; start a attempt 2");
    ck_assert_uint_gt(token_of("a").fence, first.fence);
    expect_status(game, timerd_done(game, first, NULL, 0), TIMERD_LEASE_LOST);
    timerd_release(game, token_of("a"));
    expect_story("start a attempt 2");
}
END_TEST

START_TEST(a_failed_task_is_retried_then_dead_until_it_is_revived)
{
    timerd_queue_set(
        game, "mail",
        TIMERD_QUEUE(.attempts = 2, .backoff = TIMERD_ZERO, .on_dead = TIMERD_ON_DEAD_BLOCK));
    timerd_serve(game, "mail", NULL, note_start, NULL);

    uint64_t id = push_work(game, "mail", "a");

    push_work(game, "mail", "b");
    timerd_fail(game, token_of("a"), "busy");
    await_story("start a; start a attempt 2");
    timerd_fail(game, token_of("a"), "still busy");
    expect_story("a: dead(still busy)");
    ck_assert(queue_row(game, "mail").blocked);
    ok(game, timerd_task_retry(game, id));
    timerd_queue_pause(game, "mail");
    timerd_done(game, token_of("a"), NULL, 0);
    expect_story("start a");
    timerd_queue_resume(game, "mail");
    expect_story("start b");
}
END_TEST

static void fail_for_good(timerd *td, const timerd_task *task, void *data)
{
    (void)data;
    timerd_fail_final(td, task->token, "no");
}

START_TEST(done_on_return_yields_to_a_report)
{
    timerd_serve(game, "mail", TIMERD_SERVE(.done_on_return = true), fail_for_good, NULL);
    push_work(game, "mail", "a");
    expect_story("a: dead(no)");
}
END_TEST

static void check_fire(timerd *td, const timerd_task *task, void *data)
{
    ck_assert_ptr_nonnull(task->fire);
    ck_assert_int_eq(task->fire->due, MS(30));
    ck_assert_str_eq(task->queue, "income");
    note_time(td, task->fire, data);
    note_fire(td, task->fire, data);
}

START_TEST(the_task_of_a_durable_timer_carries_its_fire)
{
    timerd_set(game, "mine", ON_SIM(.every = MS(10), .queue = "income", .payload = "ore"));
    advance(MS(30));
    timerd_serve(game, "income", NULL, check_fire, NULL);
    expect_story("mine at 30 missed 2; mine(ore)");
}
END_TEST

static void keep_left(timerd *td, const timerd_task_row *row, void *data)
{
    (void)td;
    *(timerd_ns *)data = row->left;
}

static timerd_ns lease_left(uint64_t task)
{
    timerd_ns left = 0;

    ok(game, timerd_show_task(game, task, keep_left, &left));
    return left;
}

/* Leases run on "sim", so none can run out; the library times its renewals by real time. */
START_TEST(tasks_that_wait_to_be_dispatched_are_renewed)
{
    timerd *worker = open_client("worker");
    int64_t deadline = steady_ns() + PATIENCE_NS;

    timerd_queue_set(game, "mail/", TIMERD_QUEUE(.lease = MS(30), .lease_clock = "sim"));

    uint64_t dispatched = push_work(game, "mail/1", "a");
    uint64_t waiting = push_work(game, "mail/2", "b");

    timerd_serve(worker, "mail/", NULL, note_start, NULL);
    timerd_flush(worker);
    while (queue_row(game, "mail/2").running == 0)
        ck_assert_int_lt(steady_ns(), deadline);
    advance(MS(20));
    ck_assert_int_eq(timerd_dispatch(worker, 1), 1);
    expect_story_so_far("start a");
    while (lease_left(waiting) != MS(30)) {
        timerd_flush(worker);
        ck_assert_msg(steady_ns() < deadline, "the waiting task was never renewed");
    }
    ck_assert_int_eq(lease_left(dispatched), MS(10));
    expect_story("start b");
}
END_TEST

START_TEST(a_close_releases_tasks_in_hand_and_on_their_way)
{
    timerd *worker = open_client("worker");

    timerd_queue_set(game, "mail/", TIMERD_QUEUE(.attempts = 1));
    ok(worker, timerd_serve(worker, "mail/", NULL, note_start, label("leaving")));
    push_work(game, "mail/1", "in hand");
    expect_story("leaving: start in hand");
    push_work(game, "mail/2", "on its way");
    ck_assert_int_eq(close_client(worker), 0);
    timerd_serve(game, "mail/", NULL, note_start, NULL);
    expect_story("start in hand; start on its way");
}
END_TEST

START_TEST(a_refused_serve_is_not_made_again_after_a_restart)
{
    unsigned refusals = 0;
    timerd *onlooker = open_unattended(
        TIMERD_OPTIONS(.only_looks = true, .on_error = count_answer, .data = &refusals));

    expect_status(onlooker, timerd_serve(onlooker, "q", NULL, note_start, NULL), TIMERD_DENIED);
    test_daemon_restart(&server);
    status_of(onlooker); /* answered after all that was restored */
    timerd_dispatch(onlooker, 100);
    ck_assert_uint_eq(refusals, 0);
    timerd_close(onlooker);
}
END_TEST

/* Returns once the daemon has had that many attempts fail. The worker reads nothing meanwhile. */
static void await_failures(timerd *witness, uint64_t count)
{
    for (int64_t deadline = steady_ns() + PATIENCE_NS; status_of(witness).tasks_failed < count;)
        ck_assert_int_lt(steady_ns(), deadline);
}

START_TEST(a_start_whose_lease_ran_out_unread_is_not_delivered)
{
    timerd *pusher = open_client("pusher");

    timerd_queue_set(game, "q", TIMERD_QUEUE(.concurrency = 2, .lease = MS(1), .attempts = 1));
    ok(game, timerd_serve(game, "q", TIMERD_SERVE(.on_revoked = note_revoked), note_start, NULL));
    timerd_push(pusher, "q", TIMERD_PUSH(.payload = "a"));
    await_failures(pusher, 1);
    expect_story("");
    timerd_queue_set(pusher, "q", TIMERD_QUEUE(.lease = TIMERD_HOURS(1)));
    timerd_push(pusher, "q", TIMERD_PUSH(.payload = "b"));
    expect_story("start b");
    ok(game, timerd_done(game, token_of("b"), NULL, 0));
}
END_TEST

static void note_reason_size(timerd *td, const timerd_task_end *end, void *data)
{
    (void)td;
    (void)data;
    note("%.6s, %zu bytes", end->reason, strlen(end->reason));
}

START_TEST(a_reason_is_cut_and_cleaned)
{
    static char reason[2 << 20] = "a\xff";

    memset(reason + 2, 'b', sizeof reason - 3);
    timerd_serve(game, "q", NULL, note_start, NULL);
    timerd_push(game, "q", TIMERD_PUSH(.payload = "a", .on_end = note_reason_size));
    expect_story("start a");
    ok(game, timerd_fail_final(game, token_of("a"), reason));
    timerd_push(game, "cleared", TIMERD_PUSH(.on_end = note_reason_size));
    ok(game, timerd_queue_clear(game, "cleared", reason));

    uint64_t id = ok(game, timerd_push(game, "other", TIMERD_PUSH(.on_end = note_reason_size)))->id;

    ok(game, timerd_task_cancel(game, id, "\xff"));
    expect_story("a\uFFFDbb, 1024 bytes; a\uFFFDbb, 1024 bytes; \uFFFD, 3 bytes");
}
END_TEST

static void die(timerd *td, const timerd_task *task, void *data)
{
    (void)td;
    (void)data;
    dprintf(STDOUT_FILENO, "attempt %u", (unsigned)task->attempt);
    raise(SIGKILL);
}

static void serve_until_death(void)
{
    timerd *td;

    if (timerd_open(&td, TIMERD_OPTIONS(.socket = server.socket)) == 0 &&
        timerd_serve(td, "mail", NULL, die, NULL) > 0)
        while (timerd_run(td, PATIENCE_NS) == 0)
            continue;
}

START_TEST(a_poison_task_dies_and_its_queue_moves_on)
{
    timerd_queue_set(game, "mail", TIMERD_QUEUE(.attempts = 4, .backoff = TIMERD_ZERO));
    push_work(game, "mail", "poison");
    push_work(game, "mail", "letter");
    for (int i = 0; i < 4; i++) {
        struct process worker;

        process_fork(&worker, serve_until_death);
        ck_assert_int_eq(process_finish(&worker, 0), 128 + SIGKILL);
        note("%s", worker.output);
    }
    expect_story_so_far("attempt 1; attempt 2; attempt 3; attempt 4");
    await_story("poison: dead(its worker disconnected)");
    timerd_serve(game, "mail", TIMERD_SERVE(.done_on_return = true), note_start, NULL);
    expect_story("start letter; letter: done");
    ck_assert_uint_eq(queue_row(game, "mail").dead, 1);
    ck_assert_uint_eq(ok(game, timerd_list_tasks(game, "mail", NULL, NULL, NULL))->count, 1);
}
END_TEST

Suite *test_suite(void)
{
    return story_suite(
        "workers", workers_share_a_group_and_each_queue_keeps_its_order, workers_take_turns,
        credit_limits_the_tasks_in_hand_and_zero_stops_new_ones,
        a_lease_runs_out_unless_it_is_renewed,
        a_failed_task_is_retried_then_dead_until_it_is_revived, done_on_return_yields_to_a_report,
        the_task_of_a_durable_timer_carries_its_fire, tasks_that_wait_to_be_dispatched_are_renewed,
        a_close_releases_tasks_in_hand_and_on_their_way,
        a_refused_serve_is_not_made_again_after_a_restart,
        a_start_whose_lease_ran_out_unread_is_not_delivered, a_reason_is_cut_and_cleaned,
        a_poison_task_dies_and_its_queue_moves_on);
}
