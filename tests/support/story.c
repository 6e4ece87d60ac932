#include "tests/support/story.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TEST_TIMEOUT_SECONDS 60

struct test_daemon server;
timerd *game;

static timerd *clients[16];
static char story[1500];

static char labels[64][32];
static size_t label_count;

/* ---- Clients */

static void note_refusal(timerd *td, const timerd_answer *answer, void *data)
{
    (void)td;
    (void)data;
    ck_assert_str_ne(answer->message, "");
    note("refused: %s", timerd_status_name(answer->status));
}

static void note_link_down(timerd *td, const timerd_link *link, void *data)
{
    (void)td;
    (void)data;
    if (link->up)
        return;
    note("link down");
    if (server.process.pid != 0)
        fprintf(stderr, "%s; the daemon wrote:\n%s", link->message,
                process_output(&server.process));
}

timerd *open_unattended(const timerd_options *options)
{
    timerd_options here = options ? *options : (timerd_options){.size = sizeof here};
    timerd *td;

    here.socket = server.socket;
    ck_assert_int_eq(timerd_open(&td, &here), 0);
    return td;
}

static timerd **slot_of(const timerd *td)
{
    size_t i = 0;

    while (i < COUNT(clients) - 1 && clients[i] != td)
        i++;
    ck_assert_ptr_eq(clients[i], td);
    return &clients[i];
}

timerd *open_client(const char *name)
{
    return open_patient_client(name, TIMERD_FOREVER);
}

timerd *open_patient_client(const char *name, timerd_ns patience)
{
    timerd *td = open_unattended(TIMERD_OPTIONS(.name = name, .on_error = note_refusal,
                                                .on_link = note_link_down, .patience = patience));

    *slot_of(NULL) = td;
    status_of(td);
    return td;
}

int close_client(timerd *td)
{
    *slot_of(td) = NULL;
    return timerd_close(td);
}

void depart(timerd *td, timerd *witness)
{
    uint64_t before = status_of(witness).clients;
    int64_t deadline = steady_ns() + PATIENCE_NS;

    ck_assert_int_eq(close_client(td), 0);
    while (status_of(witness).clients == before)
        ck_assert_msg(steady_ns() < deadline, "the daemon still counts a client that closed");
}

static void set_up(void)
{
    story[0] = '\0';
    label_count = 0;
    forget_starts();
    test_daemon_start(&server);
    /* So that nothing that a test starts can find any other daemon. */
    setenv("TIMERD_SOCKET", server.socket, 1);
    game = open_client("game");
    ok(game, timerd_clock_create(game, "sim", TIMERD_DURABLE, TIMERD_CLOCK(.manual = true)));
}

static void tear_down(void)
{
    expect_story_so_far("");
    for (size_t i = 0; i < COUNT(clients); i++)
        if (clients[i])
            close_client(clients[i]);
    test_daemon_stop(&server);
}

Suite *story_suite_of(const char *name, const TTest *const tests[])
{
    Suite *suite = suite_create(name);

    /* A case for each test, so that CK_RUN_CASE can pick one. */
    for (; *tests; tests++) {
        TCase *tcase = tcase_create((*tests)->name);

        tcase_add_checked_fixture(tcase, set_up, tear_down);
        tcase_set_timeout(tcase, TEST_TIMEOUT_SECONDS);
        tcase_add_test(tcase, *tests);
        suite_add_tcase(suite, tcase);
    }
    return suite;
}

/* ---- Answers */

const timerd_answer *expect_status_at(timerd *td, timerd_request request, timerd_status status,
                                      int line)
{
    const timerd_answer *answer = NULL;
    int result = timerd_wait(td, request, PATIENCE_NS, &answer);

    if (result < 0)
        ck_abort_msg("line %d: %s: %s", line, strerror(-result), timerd_last_error(td));
    if (answer->status != status)
        ck_abort_msg("line %d: expected %s, got %s: %s", line, timerd_status_name(status),
                     timerd_status_name(answer->status), answer->message);
    return answer;
}

void advance(timerd_ns by)
{
    ck_assert_int_eq(ok(game, timerd_clock_advance(game, "sim", by, NULL))->moved, by);
}

void tick(timerd_ns dt)
{
    ck_assert_int_eq(timerd_tick(game, "sim", dt, PATIENCE_NS), TIMERD_OK);
}

void ticks(int count, timerd_ns dt)
{
    while (count-- > 0)
        tick(dt);
}

void advance_unread(timerd_ns by)
{
    timerd *driver = open_unattended(NULL);

    ok(driver, timerd_clock_advance(driver, "sim", by, NULL));
    /* The daemon writes to every client in the turn that answers, so this answer follows that. */
    status_of(driver);
    ck_assert_int_eq(timerd_close(driver), 0);
}

static void keep_status(timerd *td, const timerd_status_row *row, void *data)
{
    (void)td;
    *(timerd_status_row *)data = *row;
}

timerd_status_row status_of(timerd *td)
{
    timerd_status_row row = {0};

    ok(td, timerd_show_status(td, keep_status, &row));
    row.version = row.store = row.space = NULL;
    return row;
}

static void keep_timer(timerd *td, const timerd_timer_row *row, void *data)
{
    (void)td;
    *(timerd_timer_row *)data = *row;
}

timerd_timer_row timer_row(timerd *td, const char *name)
{
    timerd_timer_row row = {0};

    ck_assert_uint_eq(ok(td, timerd_list_timers(td, name, NULL, keep_timer, &row))->count, 1);
    row.payload = row.name = row.clock = row.queue = row.client = NULL;
    return row;
}

uint64_t count_timers(timerd *td, const char *group, const timerd_list_options *options)
{
    timerd_timer_row row;

    return ok(td, timerd_list_timers(td, group, options, keep_timer, &row))->count;
}

static void keep_clock(timerd *td, const timerd_clock_row *row, void *data)
{
    (void)td;
    *(timerd_clock_row *)data = *row;
}

timerd_clock_row clock_row(timerd *td, const char *name)
{
    timerd_clock_row row = {0};

    ok(td, timerd_list_clocks(td, name, NULL, keep_clock, &row));
    row.name = row.parent = row.client = NULL;
    return row;
}

static void keep_queue(timerd *td, const timerd_queue_row *row, void *data)
{
    (void)td;
    *(timerd_queue_row *)data = *row;
}

timerd_queue_row queue_row(timerd *td, const char *name)
{
    timerd_queue_row row = {0};

    ok(td, timerd_list_queues(td, name, NULL, keep_queue, &row));
    row.name = row.lease_clock = NULL;
    return row;
}

/* ---- The story */

void note(const char *format, ...)
{
    char line[400];
    size_t used = strlen(story);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    int size = snprintf(story + used, sizeof story - used, "%s%s", used ? "; " : "", line);
    if ((size_t)size >= sizeof story - used)
        ck_abort_msg("the story is too long: %s", story);
}

static void round_trip_everyone(void)
{
    for (size_t i = 0; i < COUNT(clients); i++) {
        timerd *td = clients[i];
        timerd_status_row row;

        if (!td)
            continue;
        int result = timerd_wait(td, timerd_show_status(td, keep_status, &row), PATIENCE_NS, NULL);
        ck_assert_msg(result != -ETIMEDOUT, "the daemon does not answer");
    }
}

void settle(void)
{
    /* A quiet round may still have carried one client's request, whose events reach another. */
    for (int quiet_rounds = 0; quiet_rounds < 2;) {
        size_t before = strlen(story);

        round_trip_everyone();
        quiet_rounds = strlen(story) == before ? quiet_rounds + 1 : 0;
    }
}

void await_length_of(const char *expected)
{
    int64_t deadline = steady_ns() + PATIENCE_NS;

    while (strlen(story) < strlen(expected) && strncmp(story, expected, strlen(story)) == 0 &&
           steady_ns() < deadline) {
        struct pollfd fds[COUNT(clients)];

        for (size_t i = 0; i < COUNT(clients); i++)
            fds[i] = (struct pollfd){clients[i] ? timerd_fd(clients[i]) : -1, POLLIN, 0};
        poll(fds, COUNT(fds), 1000);
        for (size_t i = 0; i < COUNT(clients); i++)
            if (clients[i] && fds[i].revents)
                timerd_dispatch(clients[i], 64);
    }
}

void expect_story_at(const char *expected, int line)
{
    ck_assert_msg(strcmp(story, expected) == 0, "line %d:\n  expected: %s\n  happened: %s", line,
                  expected, story);
    story[0] = '\0';
}

void *label(const char *text)
{
    ck_assert_uint_lt(label_count, COUNT(labels));
    snprintf(labels[label_count], sizeof labels[0], "%s", text);
    return labels[label_count++];
}
