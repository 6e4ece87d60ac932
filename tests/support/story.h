/*
 * The fixture of the library's system tests. Each test gets a private daemon, a client `game` and
 * a durable manual clock "sim". Callbacks note what happens, and the test says what it expects:
 *
 *     timerd_set(game, "bomb", NOTED(.in = MS(50)));
 *     advance(MS(80));
 *     expect_story("bomb at 50; bomb ended: fired");
 *
 * A refusal that nobody takes is noted as "refused: STATUS", and a lost link as "link down".
 */
#ifndef TESTS_SUPPORT_STORY_H
#define TESTS_SUPPORT_STORY_H

#include <check.h>
#include <timerd.h>

#include "tests/support/daemon.h"
#include "tests/support/suite.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define MS(n) TIMERD_MILLIS(n)
#define ON_SIM(...) TIMERD_TIMER(.clock = "sim", __VA_ARGS__)
/* The same, for a timer whose fires go to note_time and whose end goes to note_end. */
#define NOTED(...) ON_SIM(.on_fire = note_time, .on_end = note_end, __VA_ARGS__)

extern struct test_daemon server;
extern timerd *game;

/* A suite of the tests listed, each with this fixture. */
#define story_suite(name, ...) story_suite_of(name, (const TTest *[]){__VA_ARGS__, NULL})
Suite *story_suite_of(const char *name, const TTest *const tests[]);

/* ---- Clients. The fixture runs their callbacks, and closes those that are left. */

timerd *open_client(const char *name);
timerd *open_patient_client(const char *name, timerd_ns patience);
/* Returns what timerd_close does. */
int close_client(timerd *td);
/* Closes a client, and waits until `witness` sees that the daemon has let it go. */
void depart(timerd *td, timerd *witness);
/* A client with these options alone, which the fixture leaves to the test. */
timerd *open_unattended(const timerd_options *options);

/* ---- Answers */

/* Wait for an answer, fail unless it has the status, and lend it until the next wait. */
#define expect_status(td, request, status) expect_status_at(td, request, status, __LINE__)
#define ok(td, request) expect_status(td, request, TIMERD_OK)
const timerd_answer *expect_status_at(timerd *td, timerd_request request, timerd_status status,
                                      int line);

/* Move "sim" through `game`, and return after the callbacks. */
void advance(timerd_ns by);
void tick(timerd_ns dt);
void ticks(int count, timerd_ns dt);
/* Moves "sim" through another client, so that the fires wait in the socket of `game`. */
void advance_unread(timerd_ns by);

/* Ask the daemon. A row's strings and payload are left out. */
timerd_status_row status_of(timerd *td);
timerd_timer_row timer_row(timerd *td, const char *name);
timerd_clock_row clock_row(timerd *td, const char *name);
timerd_queue_row queue_row(timerd *td, const char *name);
uint64_t count_timers(timerd *td, const char *group, const timerd_list_options *options);

/* ---- The story */

__attribute__((format(printf, 1, 2))) void note(const char *format, ...);

/* Lets every client handle all that has been caused so far, and all that this causes. */
void settle(void);

/* Each compares what has been noted since the last comparison, joined by "; ". */
#define expect_story_so_far(story) expect_story_at(story, __LINE__)
#define expect_story(story) (settle(), expect_story_so_far(story))
/* For what takes real time, or follows a disconnection: first waits for that much story. */
#define await_story(story) (await_length_of(story), expect_story(story))
void expect_story_at(const char *expected, int line);
void await_length_of(const char *expected);

/* A copy of `text` that lasts for the test, to pass as `data`. */
void *label(const char *text);

/* ---- Callbacks that take notes. Where `data` is a label, the note starts with "LABEL: ". */

timerd_fire_fn note_fire;         /* "NAME", or "NAME(PAYLOAD)" */
timerd_fire_fn note_time;         /* "NAME at MS", and " missed N" */
timerd_fire_fn note_frame;        /* "NAME in frame N" */
timerd_timer_end_fn note_end;     /* "NAME ended: REASON", and " by us" */
timerd_answer_fn note_answer;     /* "answer STATUS" */
timerd_task_fn note_start;        /* "start PAYLOAD", and " attempt N" from the second */
timerd_revoked_fn note_revoked;   /* "revoked PAYLOAD" */
timerd_task_end_fn note_task_end; /* "OUTCOME", and "(RESULT OR REASON)" */
timerd_drained_fn note_drained;   /* "drained QUEUE" */

/* Adds one to the unsigned that `data` points to. */
timerd_fire_fn count_fire;
timerd_answer_fn count_answer;

/* The latest token that note_start saw with this payload. */
timerd_token token_of(const char *payload);
void forget_starts(void);

/* Push a task with `name` as its payload, and return its id. Its end is noted under that label. */
uint64_t push_work(timerd *td, const char *queue, const char *name);
/* The same for a task that goes to its pusher, which notes its start and its revocation. */
uint64_t push_self(timerd *td, const char *queue, const char *name);

#endif
