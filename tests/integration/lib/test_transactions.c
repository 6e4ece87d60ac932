/* timerd_begin, timerd_commit and timerd_abort, and what the handle's mirror makes of them. */
#include <errno.h>
#include <string.h>

#include "tests/support/story.h"

#define DURABLE(...) ON_SIM(.queue = "builds", __VA_ARGS__)

static void note_step(timerd *td, const timerd_answer *answer, void *data)
{
    (void)td, (void)data;
    note("%s %u", timerd_status_name(answer->status), (unsigned)answer->step);
}

static void noted(timerd_request request)
{
    ck_assert_int_gt(timerd_then(game, request, note_step, NULL), 0);
}

/* A step that the daemon refuses. */
static void spoil(timerd *td)
{
    timerd_cancel(td, "nothing", NULL);
}

START_TEST(each_step_completes_in_order_and_then_the_commit)
{
    timerd_begin(game);
    noted(timerd_set(game, "wall", DURABLE(.in = MS(5))));
    noted(timerd_push(game, "mail", NULL));
    ck_assert_uint_eq(ok(game, timerd_commit(game))->count, 2);
    expect_story("ok 1; ok 2");
}
END_TEST

START_TEST(a_step_can_be_waited_for)
{
    timerd_begin(game);
    timerd_push(game, "mail", NULL);

    timerd_request set = timerd_set(game, "wall", DURABLE(.in = MS(5)));

    timerd_commit(game);

    uint64_t id = ok(game, set)->id;

    ck_assert_uint_eq(timer_row(game, "wall").id, id);
}
END_TEST

START_TEST(a_refusal_goes_to_every_step_and_to_on_error_once)
{
    timerd_begin(game);
    noted(timerd_push(game, "mail", TIMERD_PUSH(.on_end = note_task_end)));
    timerd_push(game, "mail", NULL);
    spoil(game);
    timerd_commit(game);
    expect_story("not_found 3; not pushed; refused: not_found");
}
END_TEST

START_TEST(an_abort_completes_the_steps_and_drops_the_key)
{
    timerd_once(game, "order", 0);
    timerd_begin(game);
    noted(timerd_push(game, "mail", TIMERD_PUSH(.on_end = note_task_end)));
    timerd_abort(game);
    timerd_push(game, "next", NULL); /* a key that was left would go to this request */
    expect_story_so_far("");
    expect_story("unavailable 0; not pushed");
    ck_assert_uint_eq(status_of(game).tasks, 1);
    timerd_once(game, "order", 0);
    ok(game, timerd_push(game, "other", NULL));
    ck_assert_int_eq(timerd_commit(game), -EINVAL);
    timerd_abort(game);
}
END_TEST

static timerd_request make_bad_step(int which)
{
    switch (which) {
    case 0:
        return timerd_set(game, "bad//name", DURABLE(.in = 1));
    case 1:
        return timerd_set(game, "ephemeral", NOTED(.in = 1));
    case 2:
        return timerd_cancel(game, "group/", NULL);
    case 3:
        return timerd_push_call(game, "own", note_start, NULL);
    case 4:
        return timerd_renew(game, (timerd_token){1, 1});
    case 5:
        return timerd_list_timers(game, NULL, NULL, NULL, NULL);
    case 6:
        return timerd_serve(game, "mail", NULL, note_start, NULL);
    case 7:
        return timerd_tick(game, "sim", 1, 0);
    case 8:
        return timerd_import_timer(game, "old", DURABLE(.in = 1), NULL);
    case 9:
        return timerd_clock_hold(game, "sim");
    default:
        timerd_once(game, "own-key", 0);
        return timerd_push(game, "mail", NULL);
    }
}

START_TEST(a_call_that_fails_makes_the_commit_fail)
{
    for (int which = 0; which <= 10; which++) {
        timerd_begin(game);
        noted(timerd_push(game, "mail", NULL));
        ck_assert_int_eq(make_bad_step(which), -EINVAL);
        timerd_push(game, "mail", NULL);
        ck_assert_int_eq(timerd_commit(game), -EINVAL);
        ck_assert_ptr_nonnull(strstr(timerd_last_error(game), "step 2: "));
        expect_story("invalid 2");
    }
    ck_assert_uint_eq(status_of(game).tasks, 0);
}
END_TEST

static timerd_request commit_pushes(timerd *td, int count, size_t payload_size)
{
    static const char payload[TIMERD_PAYLOAD_MAX];

    timerd_begin(td);
    for (int i = 0; i < count; i++)
        timerd_push(td, "mail", TIMERD_PUSH(.bytes = payload, .bytes_size = payload_size));
    return timerd_commit(td);
}

START_TEST(there_are_limits_to_the_steps_and_the_bytes)
{
    ck_assert_int_eq(commit_pushes(game, TIMERD_STEPS_MAX + 1, 1), -EMSGSIZE);
    ck_assert_int_eq(commit_pushes(game, 16, TIMERD_PAYLOAD_MAX), -EMSGSIZE);
    ok(game, commit_pushes(game, TIMERD_STEPS_MAX, 1));
    ok(game, commit_pushes(game, 15, TIMERD_PAYLOAD_MAX));
    ck_assert_uint_eq(status_of(game).tasks, TIMERD_STEPS_MAX + 15);
}
END_TEST

START_TEST(no_callback_runs_while_one_is_open)
{
    const timerd_event *event;

    ok(game, timerd_set(game, "bomb", ON_SIM(.in = MS(1), .on_fire = note_fire)));
    advance_unread(MS(1));
    timerd_begin(game);

    timerd_request step = timerd_push(game, "mail", NULL);

    ck_assert_int_eq(timerd_dispatch(game, 10), -EBUSY);
    ck_assert_int_eq(timerd_next(game, &event), -EBUSY);
    ck_assert_int_eq(timerd_run(game, TIMERD_FOREVER), -EBUSY);
    ck_assert_int_eq(timerd_wait(game, step, TIMERD_FOREVER, NULL), -EBUSY);
    ck_assert_int_eq(timerd_sync(game, TIMERD_FOREVER), -EBUSY);
    ck_assert_int_ge(timerd_flush(game), 0);
    expect_story_so_far("");
    ok(game, timerd_commit(game));
    expect_story("bomb");
}
END_TEST

START_TEST(they_do_not_nest)
{
    timerd_begin(game);
    timerd_push(game, "mail", NULL);
    ck_assert_int_eq(timerd_begin(game), -EBUSY);
    ck_assert_int_eq(timerd_commit(game), -EBUSY);
    ck_assert_uint_eq(status_of(game).tasks, 0);
}
END_TEST

static void begin_and_forget(timerd *td, const timerd_fire *fire, void *data)
{
    (void)fire, (void)data;
    timerd_begin(td);
    timerd_push(td, "forgotten", NULL);
}

static void push_one(timerd *td, const timerd_fire *fire, void *data)
{
    (void)fire, (void)data;
    timerd_push(td, "mail", NULL);
}

START_TEST(one_that_a_callback_leaves_open_is_dropped_and_reported)
{
    timerd_set(game, "first", ON_SIM(.in = MS(1), .on_fire = begin_and_forget));
    timerd_set(game, "second", ON_SIM(.in = MS(2), .on_fire = push_one));
    advance(MS(2));
    expect_story("refused: invalid");
    ck_assert_uint_eq(status_of(game).tasks, 1);
    ck_assert_uint_eq(queue_row(game, "mail").waiting, 1);
}
END_TEST

START_TEST(a_close_drops_an_open_one)
{
    timerd *td = open_client("leaver");

    timerd_begin(td);
    timerd_push(td, "mail", TIMERD_PUSH(.on_end = note_task_end));
    close_client(td);
    expect_story("refused: invalid; not pushed");
    ck_assert_uint_eq(status_of(game).tasks, 0);
}
END_TEST

static timerd_request commit_order(timerd *td)
{
    timerd_begin(td);
    timerd_set(td, NULL, DURABLE(.in = MS(5)));
    timerd_push(td, "mail", TIMERD_PUSH(.report_end = true));
    return timerd_commit(td);
}

START_TEST(one_that_is_made_again_after_a_full_buffer_keeps_its_key)
{
    timerd *td = open_unattended(TIMERD_OPTIONS(.socket = server.socket, .buffer_bytes = 1));

    timerd_sync(td, PATIENCE_NS);
    timerd_push(td, "filler", NULL);
    timerd_once(td, "order", 0);
    ck_assert_int_eq(commit_order(td), -ENOBUFS);
    ck_assert_int_eq(timerd_sync(td, PATIENCE_NS), 0);
    ok(td, commit_order(td));
    timerd_once(td, "order", 0);
    expect_status(td, timerd_push(td, "other", NULL), TIMERD_CONFLICT);
    timerd_close(td);
}
END_TEST

START_TEST(a_push_reports_its_end_even_after_a_replay)
{
    timerd *first = open_client("first");

    timerd_once(first, "order", 0);
    ok(first, commit_pushes(first, 1, 0));
    timerd_once(game, "order", 0);
    timerd_begin(game);
    timerd_push(game, "mail", TIMERD_PUSH(.bytes = "", .on_end = note_task_end));
    ck_assert(ok(game, timerd_commit(game))->replayed);
    expect_story("");
    timerd_queue_clear(first, "mail", "war");
    expect_story("cancelled(war)");
}
END_TEST

/* ---- Tasks in hand */

static timerd_token start_a_task(void)
{
    timerd_queue_set(game, "work", TIMERD_QUEUE(.lease = MS(10), .lease_clock = "sim"));
    timerd_serve(game, "work", TIMERD_SERVE(.on_revoked = note_revoked), note_start, NULL);
    timerd_push(game, "work", TIMERD_PUSH(.payload = "job"));
    expect_story("start job");
    return token_of("job");
}

START_TEST(a_task_stays_in_hand_unless_its_report_is_applied)
{
    timerd_token token = start_a_task();

    timerd_begin(game);
    timerd_done(game, token, NULL, 0);
    timerd_abort(game);
    timerd_begin(game);
    timerd_done(game, token, NULL, 0);
    spoil(game);
    expect_status(game, timerd_commit(game), TIMERD_NOT_FOUND);
    advance(MS(10));
    expect_story("revoked job");
}
END_TEST

START_TEST(a_task_whose_report_is_applied_is_not_revoked_at_the_close)
{
    timerd *worker = open_client("worker");

    timerd_serve(worker, "work", TIMERD_SERVE(.on_revoked = note_revoked), note_start, NULL);
    timerd_push(game, "work", TIMERD_PUSH(.payload = "job"));
    expect_story("start job");
    timerd_begin(worker);
    timerd_done(worker, token_of("job"), NULL, 0);
    ok(worker, timerd_commit(worker));
    close_client(worker);
    expect_story("");
}
END_TEST

static void report_in_a_transaction(timerd *td, const timerd_task *task, void *data)
{
    const char *how = task->payload;

    (void)data;
    timerd_begin(td);
    for (int i = 0; strcmp(how, "too long") == 0 && i < TIMERD_STEPS_MAX; i++)
        timerd_push(td, "mail", NULL);
    timerd_done(td, task->token, "in a step", 9);
    if (strcmp(how, "refused") == 0)
        spoil(td);
    if (strcmp(how, "failed") == 0)
        timerd_cancel(td, "bad//name", NULL);
    if (strcmp(how, "aborted") == 0)
        timerd_abort(td);
    else
        timerd_commit(td);
}

START_TEST(done_on_return_never_does_a_part_of_a_transaction)
{
    timerd_serve(game, "work/", TIMERD_SERVE(.done_on_return = true), report_in_a_transaction, 0);
    push_work(game, "work/1", "applied");
    expect_story("applied: done(in a step)");
    push_work(game, "work/2", "aborted");
    expect_story("aborted: done");
    timerd_push(game, "work/3", TIMERD_PUSH(.payload = "refused"));
    timerd_push(game, "work/4", TIMERD_PUSH(.payload = "failed"));
    timerd_push(game, "work/5", TIMERD_PUSH(.payload = "too long"));
    expect_story("refused: not_found");
    ck_assert_uint_eq(queue_row(game, "work/3").running, 1);
    ck_assert_uint_eq(queue_row(game, "work/4").running, 1);
    ck_assert_uint_eq(queue_row(game, "work/5").running, 1);
}
END_TEST

/* ---- Clocks */

START_TEST(a_clock_is_followed_only_if_it_was_created)
{
    timerd_ns now;

    for (int spoilt = 1; spoilt >= 0; spoilt--) {
        timerd_begin(game);
        timerd_clock_create(game, "buff", TIMERD_DURABLE, TIMERD_CLOCK(.parent = "sim"));
        timerd_clock_scale(game, "buff", 2, NULL);
        if (spoilt)
            spoil(game);
        expect_status(game, timerd_commit(game), spoilt ? TIMERD_NOT_FOUND : TIMERD_OK);
        ck_assert_int_eq(timerd_now(game, "buff", &now), spoilt ? -ENOENT : 0);
    }
    advance(MS(5));
    ck_assert_int_eq(timerd_now(game, "buff", &now), 0);
    ck_assert_int_eq(now, MS(10));
}
END_TEST

static void leave_a_fire_unread(void)
{
    timerd_clock_create(game, "zone", TIMERD_DURABLE, TIMERD_CLOCK(.parent = "sim"));
    ok(game,
       timerd_set(game, "bomb", TIMERD_TIMER(.clock = "zone", .in = MS(5), .on_fire = note_fire)));
    advance_unread(MS(5));
}

START_TEST(a_pause_of_a_clock_holds_a_fire_that_was_on_its_way)
{
    leave_a_fire_unread();
    timerd_begin(game);
    timerd_push(game, "mail", NULL);
    timerd_clock_pause(game, "zone", NULL);
    timerd_commit(game);
    expect_story("");
    timerd_begin(game);
    timerd_clock_resume(game, "zone", NULL);
    timerd_commit(game);
    expect_story("bomb");
}
END_TEST

START_TEST(a_pause_that_is_refused_or_aborted_lets_the_fire_go)
{
    leave_a_fire_unread();
    timerd_begin(game);
    timerd_clock_pause(game, "zone", NULL);
    timerd_abort(game);
    timerd_begin(game);
    timerd_clock_pause(game, "zone", NULL);
    spoil(game);
    timerd_then(game, timerd_commit(game), NULL, NULL);
    expect_story("bomb");
}
END_TEST

START_TEST(a_cancel_step_never_drops_an_ephemeral_fire)
{
    leave_a_fire_unread();
    timerd_begin(game);
    noted(timerd_cancel(game, "bomb", NULL));
    timerd_then(game, timerd_commit(game), NULL, NULL);
    expect_story("bomb; not_found 1");
}
END_TEST

Suite *test_suite(void)
{
    return story_suite(
        "transactions", each_step_completes_in_order_and_then_the_commit, a_step_can_be_waited_for,
        a_refusal_goes_to_every_step_and_to_on_error_once,
        an_abort_completes_the_steps_and_drops_the_key, a_call_that_fails_makes_the_commit_fail,
        there_are_limits_to_the_steps_and_the_bytes, no_callback_runs_while_one_is_open,
        they_do_not_nest, one_that_a_callback_leaves_open_is_dropped_and_reported,
        a_close_drops_an_open_one, one_that_is_made_again_after_a_full_buffer_keeps_its_key,
        a_push_reports_its_end_even_after_a_replay,
        a_task_stays_in_hand_unless_its_report_is_applied,
        a_task_whose_report_is_applied_is_not_revoked_at_the_close,
        done_on_return_never_does_a_part_of_a_transaction,
        a_clock_is_followed_only_if_it_was_created,
        a_pause_of_a_clock_holds_a_fire_that_was_on_its_way,
        a_pause_that_is_refused_or_aborted_lets_the_fire_go,
        a_cancel_step_never_drops_an_ephemeral_fire);
}
