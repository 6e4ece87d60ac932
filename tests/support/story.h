/*
 * The fixture of the Check tests that use the library against a real daemon. Each test gets a
 * private daemon, a client `game` and a durable manual clock "sim". Callbacks add a note of each
 * event to a text, the story, and the test compares the story with what it expects:
 *
 *     timerd_set(game, "bomb", NOTED(.in = MS(50)));
 *     advance(MS(80));
 *     expect_story("bomb at 50; bomb ended: fired");
 *
 * A refusal that nobody takes is noted as "refused: STATUS", and a lost link as "link down". A test
 * fails if it ends with notes that it has not compared.
 */
#ifndef TESTS_SUPPORT_STORY_H
#define TESTS_SUPPORT_STORY_H

#include <check.h>
#include <timerd.h>

#include "tests/support/daemon.h"
#include "tests/support/suite.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define MS(n) TIMERD_MILLIS(n)
/* The options of a timer on the clock "sim". */
#define ON_SIM(...) TIMERD_TIMER(.clock = "sim", __VA_ARGS__)
/* As ON_SIM, for a timer whose fires go to note_time and whose end goes to note_end. */
#define NOTED(...) ON_SIM(.on_fire = note_time, .on_end = note_end, __VA_ARGS__)

extern struct test_daemon server;
extern timerd *game;

/* A suite of the tests listed, each with this fixture. */
#define story_suite(name, ...) story_suite_of(name, (const TTest *[]){__VA_ARGS__, NULL})
Suite *story_suite_of(const char *name, const TTest *const tests[]);

/* ---- Clients. The fixture runs their callbacks, and closes those that are left. */

/* Opens a client that reconnects for ever, and returns once the daemon has answered it. */
timerd *open_client(const char *name);
/* As open_client, for a client that gives up when the daemon has been away for `patience`. */
timerd *open_patient_client(const char *name, timerd_ns patience);
/* Closes a client of the fixture, and returns the result of timerd_close. */
int close_client(timerd *td);
/* Closes a client, and waits until `witness` sees that the daemon has let it go. */
void depart(timerd *td, timerd *witness);
/* Opens a client that the fixture does not know: the test must dispatch and close it. */
timerd *open_unattended(const timerd_options *options);

/* ---- Answers */

/*
 * These wait for the answer to `request`, and fail the test unless it has the status. The answer
 * that they return is valid until the next wait.
 */
#define expect_status(td, request, status) expect_status_at(td, request, status, __LINE__)
#define ok(td, request) expect_status(td, request, TIMERD_OK)
const timerd_answer *expect_status_at(timerd *td, timerd_request request, timerd_status status,
                                      int line);

/* These move "sim" by requests of `game`, and return once its callbacks have run. */
void advance(timerd_ns by);
void tick(timerd_ns dt);
void ticks(int count, timerd_ns dt);
/* Moves "sim" through another client, so that the fires wait in the socket of `game`. */
void advance_unread(timerd_ns by);

/*
 * These ask the daemon for one row, or for a count. Do not use the strings and payload of a row:
 * the library only lent them.
 */
timerd_status_row status_of(timerd *td);
timerd_timer_row timer_row(timerd *td, const char *name);
timerd_clock_row clock_row(timerd *td, const char *name);
timerd_queue_row queue_row(timerd *td, const char *name);
uint64_t count_timers(timerd *td, const char *group, const timerd_list_options *options);

/* ---- The story */

/* Adds a note to the story. */
__attribute__((format(printf, 1, 2))) void note(const char *format, ...);

/* Has every client make round trips and run its callbacks, until the story stops growing. */
void settle(void);

/*
 * These compare `story` with the notes since the last comparison, joined by "; ". expect_story
 * settles first, and expect_story_so_far does not.
 */
#define expect_story_so_far(story) expect_story_at(story, __LINE__)
#define expect_story(story) (settle(), expect_story_so_far(story))
/*
 * As expect_story, but first waits until the notes are as long as `story`. Use it for events that
 * take real time, or that follow a disconnect.
 */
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

/* These add one to the unsigned that `data` points to. */
timerd_fire_fn count_fire;
timerd_answer_fn count_answer;

/* The latest token that note_start saw with this payload. */
timerd_token token_of(const char *payload);
void forget_starts(void);

/*
 * Pushes a task with `name` as its payload, and returns its id. Its end is noted as "NAME:
 * OUTCOME".
 */
uint64_t push_work(timerd *td, const char *queue, const char *name);
/* As push_work, for a task that goes to its pusher. Its start and its revocation are noted too. */
uint64_t push_self(timerd *td, const char *queue, const char *name);

#endif
