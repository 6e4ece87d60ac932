/* Each ephemeral timer and each push reports its end exactly once, whatever ends it. */
#include <errno.h>
#include <signal.h>

#include "tests/support/story.h"

START_TEST(a_timer_ends_after_its_last_fire)
{
    timerd_set(game, "a", NOTED(.every = MS(10), .count = 2));
    advance(MS(100));
    expect_story_so_far("a at 10; a at 20; a ended: fired");
    close_client(game);
}
END_TEST

START_TEST(a_set_that_is_refused_or_kept_ends_as_not_set)
{
    timerd_set(game, "a", NOTED(.in = MS(10), .data = label("first")));
    timerd_set(game, "a", NOTED(.if_exists = TIMERD_IF_EXISTS_KEEP, .data = label("keep")));
    timerd_set(game, "a", NOTED(.if_exists = TIMERD_IF_EXISTS_FAIL, .data = label("fail")));
    timerd_set(game, "a", NOTED(.in = -1, .data = label("bad")));
    advance(MS(10));
    expect_story("keep: a ended: not set; refused: conflict; fail: a ended: not set; "
                 "refused: invalid; bad: a ended: not set; first: a at 10; first: a ended: fired");
}
END_TEST

START_TEST(a_replace_or_an_update_ends_the_set_before_it)
{
    timerd_set(game, "a", NOTED(.every = MS(10), .data = label("1")));
    timerd_set(game, "a", NOTED(.every = MS(20), .data = label("2")));
    timerd_set(game, "a",
               NOTED(.every = MS(30), .if_exists = TIMERD_IF_EXISTS_UPDATE, .data = label("3")));
    advance(MS(30));
    timerd_cancel(game, "a", NULL);
    expect_story("1: a ended: replaced by us; 2: a ended: replaced by us; 3: a at 30; "
                 "3: a ended: cancelled by us");
}
END_TEST

START_TEST(a_skipped_last_period_ends_as_missed)
{
    timerd_set(game, "a", NOTED(.in = MS(10), .missed = TIMERD_MISSED_SKIP, .grace = TIMERD_ZERO));
    tick(MS(11));
    expect_story("a ended: missed");
}
END_TEST

START_TEST(removing_a_clock_ends_the_timers_on_it)
{
    timerd *admin = open_client("admin");

    timerd_set(game, "a", NOTED(.in = MS(10)));
    expect_story("");
    ok(admin, timerd_clock_remove(admin, "sim", TIMERD_CLOCK_CHANGE(.force = true)));
    expect_story("a ended: clock removed");
}
END_TEST

START_TEST(a_refused_push_ends_as_not_pushed)
{
    timerd_push(game, "q", TIMERD_PUSH(.sleep = 1, .clock = "absent", .on_end = note_task_end));
    expect_story("refused: not_found; not pushed");
}
END_TEST

START_TEST(a_dead_task_that_is_revived_does_not_end_again_for_its_pusher)
{
    uint64_t id = push_work(game, "q", "a");

    ok(game, timerd_serve(game, "q", NULL, note_start, NULL));
    timerd_fail_final(game, token_of("a"), "no");
    expect_story("start a; a: dead(no)");
    ok(game, timerd_task_retry(game, id));
    timerd_done(game, token_of("a"), NULL, 0);
    expect_story("start a");
}
END_TEST

START_TEST(a_close_ends_all_that_is_left)
{
    timerd *witness = open_client("witness");

    push_self(game, "quest", "running");
    push_self(game, "quest", "waiting");
    push_work(game, "mail", "durable");
    expect_story("start running");
    timerd_then(game, timerd_set(game, "unsent", NOTED(.in = MS(10))), note_answer, NULL);
    depart(game, witness);
    expect_story_so_far("answer ok; unsent ended: closed; revoked running; running: lost; "
                        "waiting: lost; durable: unknown");
    ck_assert_uint_eq(status_of(witness).tasks, 1);
}
END_TEST

START_TEST(a_lost_link_ends_all_that_was_open)
{
    close_client(game);
    game = open_patient_client("game", TIMERD_ZERO);
    timerd_set(game, "buff", NOTED(.in = MS(10)));
    push_self(game, "quest", "own");
    push_work(game, "mail", "letter");
    expect_story("start own");
    ck_assert_int_eq(process_finish(&server.process, SIGKILL), 128 + SIGKILL);
    timerd_then(game, timerd_cancel(game, "other", NULL), note_answer, NULL);
    timerd_then(game, timerd_list_timers(game, "/", NULL, NULL, NULL), note_answer, label("list"));
    await_story("link down; answer unknown; list: answer unknown; buff ended: lost; revoked own; "
                "own: lost; letter: unknown");
    ck_assert_int_eq(timerd_dispatch(game, 64), -ENOTCONN);
    ck_assert_int_eq(timerd_set(game, "buff", NOTED(.in = MS(10))), -ENOTCONN);
}
END_TEST

Suite *test_suite(void)
{
    return story_suite(
        "ends", a_timer_ends_after_its_last_fire, a_set_that_is_refused_or_kept_ends_as_not_set,
        a_replace_or_an_update_ends_the_set_before_it, a_skipped_last_period_ends_as_missed,
        removing_a_clock_ends_the_timers_on_it, a_refused_push_ends_as_not_pushed,
        a_dead_task_that_is_revived_does_not_end_again_for_its_pusher,
        a_close_ends_all_that_is_left, a_lost_link_ends_all_that_was_open);
}
