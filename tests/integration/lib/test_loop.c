/*
 * Driving a handle: dispatch, what callbacks may do, pulling, the descriptor and libevent; and
 * running on real time, or after the daemon has exited.
 */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <timerd-libevent.h>

#include "tests/support/story.h"

static void leave_three_fires_unread(timerd_fire_fn *first)
{
    timerd_set(game, "a", ON_SIM(.in = MS(1), .on_fire = first));
    timerd_set(game, "b", ON_SIM(.in = MS(2), .on_fire = note_fire));
    ok(game, timerd_set(game, "c", ON_SIM(.in = MS(3), .on_fire = note_fire)));
    advance_unread(MS(3));
}

START_TEST(a_dispatch_runs_at_most_so_many_callbacks)
{
    leave_three_fires_unread(note_fire);
    ck_assert_int_eq(timerd_dispatch(game, 2), 1);
    expect_story_so_far("a; b");
    ck_assert_int_eq(timerd_dispatch(game, 0), 1);
    expect_story_so_far("");
    ck_assert_int_eq(timerd_dispatch(game, 2), 0);
    expect_story_so_far("c");
}
END_TEST

START_TEST(a_run_waits_for_events_and_says_when_none_came)
{
    ck_assert_int_eq(timerd_run(game, MS(1)), -ETIMEDOUT);
    ck_assert_str_ne(timerd_last_error(game), "");
    leave_three_fires_unread(note_fire);
    ck_assert_int_eq(timerd_run(game, TIMERD_FOREVER), 0);
    expect_story_so_far("a; b; c");
}
END_TEST

/* ---- Inside callbacks */

static void sync_inside(timerd *td, const timerd_fire *fire, void *data)
{
    ck_assert_int_ge(timerd_dispatch(td, 1), 0);
    note("nested");
    status_of(td);
    note_fire(td, fire, data);
}

START_TEST(a_callback_may_dispatch_and_wait_and_keeps_what_it_was_lent)
{
    leave_three_fires_unread(sync_inside);
    expect_story("b; nested; c; a");
}
END_TEST

START_TEST(a_timer_does_not_end_inside_its_own_last_fire)
{
    timerd_set(game, "a", ON_SIM(.payload = "x", .on_fire = sync_inside, .on_end = note_end));
    tick(MS(1));
    expect_story("nested; a(x); a ended: fired");
}
END_TEST

static void cancel_and_sync(timerd *td, const timerd_fire *fire, void *data)
{
    ok(td, timerd_cancel(td, fire->name, NULL));
    note_fire(td, fire, data);
}

START_TEST(a_fire_stays_lent_when_its_timer_ends_inside_the_callback)
{
    timerd_set(game, "a", ON_SIM(.every = MS(1), .on_fire = cancel_and_sync, .on_end = note_end));
    tick(MS(1));
    expect_story("a ended: cancelled by us; a");
}
END_TEST

static void close_inside(timerd *td, const timerd_fire *fire, void *data)
{
    (void)data;
    ck_assert_int_eq(close_client(td), 0);
    note("closed in %s", fire->name);
}

START_TEST(a_callback_may_close_the_handle)
{
    timerd_set(game, "a", ON_SIM(.in = MS(1), .on_fire = close_inside, .on_end = note_end));
    timerd_set(game, "b", NOTED(.in = MS(2)));
    ck_assert_int_eq(timerd_tick(game, "sim", MS(2), PATIENCE_NS), -ECANCELED);
    expect_story_so_far("a ended: fired; b ended: closed; closed in a");
}
END_TEST

static void dispatch_into_a_close(timerd *td, const timerd_fire *fire, void *data)
{
    (void)data;
    ck_assert_int_eq(timerd_dispatch(td, 64), -ECANCELED);
    note("back in %s", fire->name);
}

START_TEST(a_nested_callback_may_close_the_handle)
{
    timerd_set(game, "outer", ON_SIM(.in = MS(1), .on_fire = dispatch_into_a_close));
    ok(game, timerd_set(game, "inner", ON_SIM(.every = MS(2), .on_fire = close_inside)));
    advance_unread(MS(4));
    ck_assert_int_eq(timerd_dispatch(game, 64), -ECANCELED);
    expect_story_so_far("closed in inner; back in outer");
}
END_TEST

static void close_in_start(timerd *td, const timerd_task *task, void *data)
{
    close_client(td);
    note_start(td, task, data);
}

START_TEST(a_close_in_on_start_releases_the_task)
{
    timerd *worker = open_client("worker");

    push_work(game, "mail", "a");
    timerd_serve(worker, "mail", TIMERD_SERVE(.done_on_return = true), close_in_start, NULL);
    expect_story("start a");
    timerd_serve(game, "mail", NULL, note_start, label("next"));
    expect_story("next: start a");
}
END_TEST

static void close_in_row(timerd *td, const timerd_timer_row *row, void *data)
{
    if (++*(unsigned *)data == 1)
        close_client(td);
    ck_assert_uint_eq(strlen(row->name), 1);
}

START_TEST(a_close_in_a_row_completes_the_listing)
{
    unsigned rows = 0;

    timerd_set(game, "a", ON_SIM(.in = MS(1)));
    timerd_set(game, "b", ON_SIM(.in = MS(1)));
    timerd_then(game, timerd_list_timers(game, "/", NULL, close_in_row, &rows), note_answer, NULL);
    ck_assert_int_eq(timerd_sync(game, PATIENCE_NS), -ECANCELED);
    expect_story_so_far("answer ok");
    ck_assert_uint_eq(rows, 2);
}
END_TEST

static void meddle_while_closing(timerd *td, const timerd_timer_end *end, void *data)
{
    ck_assert_int_eq(timerd_set(td, "again", NOTED(.in = MS(1))), -ENOTCONN);
    ck_assert_int_eq(timerd_close(td), 0);
    timerd_dispatch(td, 64);
    note_end(td, end, data);
}

START_TEST(a_closing_handle_takes_no_requests_and_closes_once)
{
    timerd_set(game, "a", ON_SIM(.in = MS(1), .on_end = meddle_while_closing));
    timerd_set(game, "b", ON_SIM(.in = MS(1), .on_end = meddle_while_closing));
    ck_assert_int_eq(close_client(game), 0);
    expect_story_so_far("b ended: closed; a ended: closed");
}
END_TEST

/* ---- The descriptor */

static bool is_readable(int fd, timerd_ns within)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, (int)(within / MS(1))) == 1;
}

START_TEST(the_descriptor_is_readable_just_while_there_is_work)
{
    int fd = timerd_fd(game);

    ck_assert(!is_readable(fd, 0));
    timerd_set(game, "unsent", ON_SIM(.in = MS(100)));
    ck_assert(is_readable(fd, PATIENCE_NS));
    leave_three_fires_unread(note_fire);
    for (int i = 0; i < 3; i++) {
        ck_assert(is_readable(fd, PATIENCE_NS));
        timerd_dispatch(game, 1);
    }
    expect_story_so_far("a; b; c");
    ck_assert_int_eq(timerd_dispatch(game, 1), 0);
    ck_assert(!is_readable(fd, 0));
    ck_assert_int_eq(timerd_fd(game), fd);
}
END_TEST

START_TEST(the_descriptor_waits_for_room_in_the_socket)
{
    static char payload[TIMERD_PAYLOAD_MAX];
    int fd = timerd_fd(game);
    unsigned answered = 0;

    process_freeze(&server.process);
    for (int i = 0; i < 100; i++)
        timerd_then(game,
                    timerd_set(game, NULL, ON_SIM(.bytes = payload, .bytes_size = sizeof payload)),
                    count_answer, &answered);
    ck_assert_int_eq(timerd_flush(game), 1);
    ck_assert(!is_readable(fd, 0));
    process_thaw(&server.process);
    while (answered < 100) {
        ck_assert(is_readable(fd, PATIENCE_NS));
        timerd_dispatch(game, 64);
    }
    ck_assert_int_eq(timerd_flush(game), 0);
}
END_TEST

/* ---- Pulling */

static const timerd_event *pull(timerd *td, timerd_event_type type)
{
    const timerd_event *event;
    int result;

    while ((result = timerd_next(td, &event)) == 0)
        ck_assert(is_readable(timerd_fd(td), PATIENCE_NS));
    ck_assert_int_eq(result, 1);
    ck_assert_int_eq(event->type, type);
    return event;
}

START_TEST(timers_and_answers_can_be_pulled)
{
    timerd *td = open_unattended(NULL);
    void *data = label("mine");
    timerd_request set = timerd_set(td, "a", NOTED(.in = MS(1), .data = data));
    const timerd_event *event;

    timerd_clock_tick(td, "sim", MS(1), NULL);
    timerd_cancel(td, "a", TIMERD_CANCEL(.client = "absent"));
    ck_assert(pull(td, TIMERD_EVENT_LINK)->as.link->up);
    ck_assert_int_eq(pull(td, TIMERD_EVENT_ANSWER)->as.answer->request, set);
    event = pull(td, TIMERD_EVENT_FIRE);
    ck_assert_str_eq(event->as.fire->name, "a");
    ck_assert_ptr_eq(event->data, data);
    ck_assert_int_eq(pull(td, TIMERD_EVENT_TIMER_END)->as.timer_end->reason, TIMERD_END_FIRED);
    ck_assert_int_eq(pull(td, TIMERD_EVENT_ANSWER)->as.answer->status, TIMERD_OK);
    ck_assert_int_eq(pull(td, TIMERD_EVENT_ANSWER)->as.answer->status, TIMERD_NOT_FOUND);
    ck_assert_int_eq(timerd_next(td, &event), 0);
    ck_assert_int_eq(timerd_close(td), 0);
    expect_story("");
}
END_TEST

START_TEST(tasks_watches_and_rows_can_be_pulled)
{
    timerd_watch_queues(game, "q", TIMERD_WATCH(.data = NULL));
    ok(game, timerd_push(game, "q", TIMERD_PUSH(.report_end = true)));
    timerd_serve(game, "q", TIMERD_SERVE(.done_on_return = true), NULL, NULL);

    timerd_token token = pull(game, TIMERD_EVENT_START)->as.start->token;

    pull(game, TIMERD_EVENT_ANSWER);
    timerd_show_task(game, token.task, NULL, NULL);
    ck_assert_int_eq(pull(game, TIMERD_EVENT_TASK_ROW)->as.task_row->state, TIMERD_TASK_RUNNING);
    ck_assert_uint_eq(pull(game, TIMERD_EVENT_ANSWER)->as.answer->count, 1);
    timerd_done(game, token, NULL, 0);
    ck_assert(!pull(game, TIMERD_EVENT_TASK_END)->watched);
    ck_assert(pull(game, TIMERD_EVENT_TASK_END)->watched);
    ck_assert_str_eq(pull(game, TIMERD_EVENT_DRAINED)->as.drained, "q");
}
END_TEST

/* ---- libevent */

static void chain_then_close(timerd *td, const timerd_fire *fire, void *data)
{
    note_fire(td, fire, NULL);
    if (strcmp(fire->name, "first") == 0) {
        timerd_after(td, "second", MS(1), chain_then_close, data);
        return;
    }
    timerd_libevent_detach(data);
    close_client(td);
}

static void set_from_the_loop(evutil_socket_t fd, short what, void *glue)
{
    (void)fd;
    (void)what;
    timerd_after(game, "first", MS(1), chain_then_close, glue);
}

START_TEST(libevent_sends_and_dispatches_until_it_is_detached)
{
    struct event_base *base = event_base_new();
    timerd_libevent glue;

    ck_assert_int_eq(timerd_libevent_attach(&glue, base, game), 0);
    event_base_once(base, -1, EV_TIMEOUT, set_from_the_loop, &glue, NULL);
    ck_assert_int_eq(event_base_dispatch(base), 1);
    expect_story_so_far("first; second");
    timerd_libevent_detach(&glue);
    event_base_free(base);
}
END_TEST

START_TEST(libevent_gets_its_turn_between_batches)
{
    struct event_base *base = event_base_new();
    timerd_libevent glue;
    unsigned fires = 0;

    ok(game, timerd_set(game, "a",
                        ON_SIM(.every = MS(1), .count = TIMERD_LIBEVENT_BATCH + 1,
                               .on_fire = count_fire, .data = &fires)));
    advance_unread(MS(1000));
    ck_assert_int_eq(timerd_libevent_attach(&glue, base, game), 0);
    event_base_loop(base, EVLOOP_ONCE);
    ck_assert_uint_eq(fires, TIMERD_LIBEVENT_BATCH);
    event_base_loop(base, EVLOOP_ONCE);
    ck_assert_uint_eq(fires, TIMERD_LIBEVENT_BATCH + 1);
    timerd_libevent_detach(&glue);
    event_base_free(base);
}
END_TEST

START_TEST(a_blocking_call_leaves_what_is_to_be_pulled)
{
    timerd *td = open_unattended(NULL);

    pull(td, TIMERD_EVENT_LINK);
    ok(td, timerd_set(td, "a", ON_SIM(.in = MS(1))));
    ck_assert_int_eq(timerd_tick(td, "sim", MS(1), PATIENCE_NS), -EAGAIN);
    ck_assert_str_eq(pull(td, TIMERD_EVENT_FIRE)->as.fire->name, "a");

    timerd_set(td, "kept back", ON_SIM(.in = MS(1)));
    timerd_clock_tick(td, "sim", MS(1), NULL);
    ok(td, timerd_pause(td, "kept back", NULL));
    timerd_resume(td, "kept back", NULL);
    timerd_show_status(td, NULL, NULL);
    ck_assert_int_eq(timerd_sync(td, PATIENCE_NS), -EAGAIN);
    ck_assert_str_eq(pull(td, TIMERD_EVENT_FIRE)->as.fire->name, "kept back");

    timerd_serve(td, "q", NULL, NULL, NULL);
    timerd_push(td, "q", TIMERD_PUSH(.report_end = true));
    ck_assert_int_eq(timerd_sync(td, PATIENCE_NS), -EAGAIN);
    timerd_done(td, pull(td, TIMERD_EVENT_START)->as.start->token, NULL, 0);
    ck_assert_int_eq(timerd_sync(td, PATIENCE_NS), -EAGAIN);
    ck_assert_int_eq(pull(td, TIMERD_EVENT_TASK_END)->as.task_end->outcome, TIMERD_OUTCOME_DONE);
    ck_assert_int_eq(timerd_sync(td, PATIENCE_NS), TIMERD_OK);
    ck_assert_int_eq(timerd_close(td), 0);
}
END_TEST

static void set_again(timerd *td, const timerd_fire *fire, void *data)
{
    note_time(td, fire, data);
    timerd_set(td, fire->name, NOTED(.in = MS(30), .data = label("second")));
}

START_TEST(a_one_shot_can_set_itself_again)
{
    timerd_set(
        game, "bomb",
        ON_SIM(.in = MS(50), .on_fire = set_again, .on_end = note_end, .data = label("first")));
    ticks(12, MS(10));
    expect_story("first: bomb at 50; first: bomb ended: fired; "
                 "second: bomb at 80; second: bomb ended: fired");
}
END_TEST

static void chain_on_real(timerd *td, const timerd_fire *fire, void *data)
{
    count_fire(td, fire, data);
    timerd_after(td, NULL, 0, chain_on_real, data);
}

START_TEST(a_zero_delay_chain_starves_nobody)
{
    timerd *operator_ = open_client("operator");
    static unsigned links;

    timerd_after(game, NULL, 0, chain_on_real, &links);
    while (links < 200) {
        unsigned before = links;

        ck_assert_uint_ge(status_of(operator_).fires, links);
        ck_assert_int_ge(timerd_dispatch(game, UINT32_MAX), 0);
        ck_assert_uint_le(links, before + 1);
    }
}
END_TEST

static void chain_on_sim(timerd *td, const timerd_fire *fire, void *data)
{
    note_frame(td, fire, data);
    timerd_later(td, "sim", "link", chain_on_sim, data);
}

START_TEST(a_zero_delay_chain_takes_one_link_a_tick)
{
    timerd_later(game, "sim", "link", chain_on_sim, NULL);
    ticks(3, MS(10));
    expect_story("link in frame 1; link in frame 2; link in frame 3");
}
END_TEST

START_TEST(calls_after_the_daemon_has_exited_raise_no_sigpipe)
{
    timerd *td = open_unattended(NULL);
    struct sigaction action;
    sigset_t blocked;

    signal(SIGPIPE, SIG_DFL);
    sigemptyset(&blocked);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    status_of(td);
    ck_assert_int_eq(process_finish(&server.process, SIGTERM), 0);
    ck_assert_int_gt(timerd_after(td, "unheard", MS(1), NULL, NULL), 0);
    timerd_flush(td);
    timerd_dispatch(td, 64);
    ck_assert_int_eq(timerd_close(td), 1);

    sigaction(SIGPIPE, NULL, &action);
    sigprocmask(SIG_SETMASK, NULL, &blocked);
    ck_assert(action.sa_handler == SIG_DFL);
    ck_assert(!sigismember(&blocked, SIGPIPE));
}
END_TEST

struct real_timer {
    int64_t set_ns;
    timerd_ns period;
    unsigned *finished;
};

static void check_not_early(timerd *td, const timerd_fire *fire, void *data)
{
    struct real_timer *timer = data;

    (void)td;
    ck_assert_int_ge(steady_ns() - timer->set_ns, (int64_t)fire->n * timer->period);
    ck_assert_int_ge(fire->now, fire->due);
    *timer->finished += fire->last;
}

START_TEST(timers_on_real_time_are_never_early)
{
    static const char *const clocks[] = {"real", "half"};
    struct real_timer timers[200];
    unsigned finished = 0;

    timerd_clock_create(game, "half", TIMERD_EPHEMERAL, TIMERD_CLOCK(.scale = 0.5));
    for (unsigned i = 0; i < COUNT(timers); i++) {
        timerd_ns every = MS(1) + i * INT64_C(137001);

        timers[i] = (struct real_timer){steady_ns(), every * (1 + i % 2), &finished};
        timerd_set(game, NULL,
                   TIMERD_TIMER(.clock = clocks[i % 2], .every = every, .count = 1 + i % 3,
                                .on_fire = check_not_early, .data = &timers[i]));
        ck_assert_int_ge(timerd_dispatch(game, 64), 0);
    }
    while (finished < COUNT(timers))
        ck_assert_int_eq(timerd_run(game, PATIENCE_NS), 0);
}
END_TEST

Suite *test_suite(void)
{
    return story_suite(
        "loop", a_dispatch_runs_at_most_so_many_callbacks,
        a_run_waits_for_events_and_says_when_none_came,
        a_callback_may_dispatch_and_wait_and_keeps_what_it_was_lent,
        a_timer_does_not_end_inside_its_own_last_fire,
        a_fire_stays_lent_when_its_timer_ends_inside_the_callback, a_callback_may_close_the_handle,
        a_nested_callback_may_close_the_handle, a_close_in_on_start_releases_the_task,
        a_close_in_a_row_completes_the_listing, a_closing_handle_takes_no_requests_and_closes_once,
        the_descriptor_is_readable_just_while_there_is_work,
        the_descriptor_waits_for_room_in_the_socket, timers_and_answers_can_be_pulled,
        tasks_watches_and_rows_can_be_pulled, libevent_sends_and_dispatches_until_it_is_detached,
        libevent_gets_its_turn_between_batches, a_blocking_call_leaves_what_is_to_be_pulled,
        a_one_shot_can_set_itself_again, a_zero_delay_chain_starves_nobody,
        a_zero_delay_chain_takes_one_link_a_tick,
        calls_after_the_daemon_has_exited_raise_no_sigpipe, timers_on_real_time_are_never_early);
}
