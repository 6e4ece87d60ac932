/* Faults that other schedulers have had, as a program that uses the library would meet them. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/support/story.h"

static void cancel_and_free(timerd *td, const timerd_fire *fire, void *data)
{
    ++*(int *)data;
    note_time(td, fire, NULL);
    timerd_cancel(td, fire->name, NULL);
    free(data);
}

START_TEST(cancel_in_a_callback_drops_the_other_fires)
{
    timerd_set(game, "poison",
               ON_SIM(.every = MS(10), .missed = TIMERD_MISSED_ALL, .on_fire = cancel_and_free,
                      .data = calloc(1, sizeof(int))));
    tick(MS(80));
    expect_story("poison at 80");
    ck_assert_uint_eq(status_of(game).fires, 8);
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

struct appointment {
    int64_t set_ns;
    timerd_ns period;
    unsigned *finished;
};

static void check_not_early(timerd *td, const timerd_fire *fire, void *data)
{
    struct appointment *appointment = data;

    (void)td;
    ck_assert_int_ge(steady_ns() - appointment->set_ns, (int64_t)fire->n * appointment->period);
    ck_assert_int_ge(fire->now, fire->due);
    *appointment->finished += fire->last;
}

START_TEST(timers_on_real_time_are_never_early)
{
    static const char *const clocks[] = {"real", "half"};
    struct appointment appointments[200];
    unsigned finished = 0;

    timerd_clock_create(game, "half", TIMERD_EPHEMERAL, TIMERD_CLOCK(.scale = 0.5));
    for (unsigned i = 0; i < COUNT(appointments); i++) {
        timerd_ns every = MS(1) + i * INT64_C(137001);

        appointments[i] = (struct appointment){steady_ns(), every * (1 + i % 2), &finished};
        timerd_set(game, NULL,
                   TIMERD_TIMER(.clock = clocks[i % 2], .every = every, .count = 1 + i % 3,
                                .on_fire = check_not_early, .data = &appointments[i]));
        ck_assert_int_ge(timerd_dispatch(game, 64), 0);
    }
    while (finished < COUNT(appointments))
        ck_assert_int_eq(timerd_run(game, PATIENCE_NS), 0);
}
END_TEST

Suite *test_suite(void)
{
    return story_suite("faults", cancel_in_a_callback_drops_the_other_fires,
                       a_one_shot_can_set_itself_again, a_zero_delay_chain_starves_nobody,
                       a_zero_delay_chain_takes_one_link_a_tick,
                       a_poison_task_dies_and_its_queue_moves_on,
                       calls_after_the_daemon_has_exited_raise_no_sigpipe,
                       a_lost_link_ends_all_that_was_open, timers_on_real_time_are_never_early);
}
