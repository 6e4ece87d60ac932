/* A process that forks while it has a handle. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/story.h"

static void print_end(timerd *td, const timerd_timer_end *end, void *data)
{
    (void)td;
    (void)data;
    dprintf(STDOUT_FILENO, "%s ended. ", end->name);
}

static void close_in_child(void)
{
    dprintf(STDOUT_FILENO, "closed with %d", timerd_close(game));
}

static void expect_child_to_print(void (*body)(void), const char *output)
{
    struct process child;

    process_fork(&child, body);
    process_finish(&child, 0);
    ck_assert_str_eq(child.output, output);
}

START_TEST(a_close_in_the_child_leaves_the_parent_its_task_its_serve_and_its_descriptor)
{
    timerd *pusher = open_client("pusher");
    struct pollfd wake_up = {timerd_fd(game), POLLIN, 0};

    timerd_set(game, "buff", ON_SIM(.in = MS(1), .on_end = print_end));
    timerd_serve(game, "mail/", NULL, note_start, NULL);
    push_work(pusher, "mail/1", "first");
    expect_story("start first");
    timerd_push(game, "unsent", NULL);
    expect_child_to_print(close_in_child, "closed with 0");

    ok(game, timerd_done(game, token_of("first"), NULL, 0));
    ck_assert_uint_eq(queue_row(game, "unsent").waiting, 1);
    expect_story("first: done");
    push_work(pusher, "mail/2", "second");
    ck_assert_int_eq(poll(&wake_up, 1, PATIENCE_NS / MS(1)), 1);
    expect_story("start second");
}
END_TEST

static timerd_request open_request;

static void call_everything(void)
{
    const timerd_event *event;
    int64_t reading;
    const int64_t results[] = {
        timerd_cancel(game, "buff", NULL),
        timerd_then(game, open_request, NULL, NULL),
        timerd_wait(game, open_request, PATIENCE_NS, NULL),
        timerd_sync(game, PATIENCE_NS),
        timerd_run(game, PATIENCE_NS),
        timerd_dispatch(game, 64),
        timerd_next(game, &event),
        timerd_flush(game),
        timerd_fd(game),
        timerd_settle(game, "sim", 1, NULL, NULL),
        timerd_now(game, "sim", &reading),
        timerd_left(game, "buff", &reading),
    };

    for (size_t i = 0; i < COUNT(results); i++) {
        if (results[i] != -ECHILD)
            dprintf(STDOUT_FILENO, "call %zu returned %d. ", i, (int)results[i]);
    }
}

START_TEST(other_calls_fail_in_the_child_and_take_nothing_from_the_parent)
{
    ok(game, timerd_set(game, "buff", NOTED(.in = MS(1))));
    advance_unread(MS(1));
    open_request = timerd_then(game, timerd_push(game, "q", NULL), note_answer, NULL);
    expect_child_to_print(call_everything, "");
    expect_story("buff at 1; buff ended: fired; answer ok");
}
END_TEST

static void open_another(void)
{
    timerd *td;

    if (timerd_open(&td, NULL) == 0 && timerd_push(td, "q", NULL) > 0)
        dprintf(STDOUT_FILENO, "%d", timerd_sync(td, PATIENCE_NS));
    timerd_close(td);
}

START_TEST(the_child_can_open_a_handle_of_its_own)
{
    expect_child_to_print(open_another, "0");
    ck_assert_uint_eq(queue_row(game, "q").waiting, 1);
}
END_TEST

static void fork_and_return(timerd *td, const timerd_task *task, void *data)
{
    (void)td;
    (void)task;
    *(pid_t *)data = fork();
}

START_TEST(a_child_that_returns_from_a_callback_gets_no_more_events)
{
    pid_t child = -1;
    unsigned ends = 0;
    int result = 0;
    int status;

    timerd_then(game, timerd_push_call(game, "q", fork_and_return, &child), count_answer, &ends);
    while (child < 0 && result == 0)
        result = timerd_run(game, PATIENCE_NS);
    if (child == 0) {
        unsigned before = ends;

        _exit(timerd_dispatch(game, 64) == -ECHILD && timerd_close(game) == 0 && ends == before
                  ? 0
                  : 1);
    }
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
    expect_story("");
    ck_assert_uint_eq(ends, 1);
    ck_assert_uint_eq(status_of(game).tasks_done, 1);
}
END_TEST

static void live_on(void)
{
    pause();
}

START_TEST(the_parents_close_ends_its_timers_although_a_child_lives_on)
{
    timerd *parent = open_client("parent");
    struct process child;

    ok(parent, timerd_set(parent, "buff", ON_SIM(.in = MS(1))));
    process_fork(&child, live_on);
    depart(parent, game);
    ck_assert_uint_eq(count_timers(game, "/", TIMERD_LIST(.client = TIMERD_ALL_CLIENTS)), 0);
    process_finish(&child, SIGKILL);
}
END_TEST

Suite *test_suite(void)
{
    return story_suite("fork",
                       a_close_in_the_child_leaves_the_parent_its_task_its_serve_and_its_descriptor,
                       other_calls_fail_in_the_child_and_take_nothing_from_the_parent,
                       the_child_can_open_a_handle_of_its_own,
                       a_child_that_returns_from_a_callback_gets_no_more_events,
                       the_parents_close_ends_its_timers_although_a_child_lives_on);
}
