/*
 * The fixture of the core's tests: one space, its injected time, and actors that stand for clients.
 *
 * Nothing runs by itself. SEND makes a request, and runs only the first slice of any job that the
 * request starts, so the test decides what happens before the next slice. ASK makes a request, and
 * runs passes of the space until the request is answered.
 */
#ifndef TESTS_UNIT_SUPPORT_WORLD_H
#define TESTS_UNIT_SUPPORT_WORLD_H

#include "daemon/core/clock/clock.h"
#include "daemon/core/clock/clock_advance.h"
#include "daemon/core/inspect/listing.h"
#include "daemon/core/queue/task_request.h"
#include "daemon/core/queue/worker.h"
#include "daemon/core/space.h"
#include "daemon/core/timer/timer_change.h"
#include "daemon/core/timer/timer_set.h"
#include "tests/unit/support/suites.h"
#include "tests/unit/support/whole_requests.h"

#define SECONDS(n) ((int64_t)(n)*NS_PER_SECOND)

enum {
    MANY = 3000 /* so many objects that a job over them takes a dozen slices */
};

/* A client of the space, with a record of the events that it has been sent. */
struct actor {
    struct client *client; /* NULL once it has left */
    struct result result;  /* of its latest request */
    bool answered;
    unsigned heard[EVENT_RETRY + 1]; /* events, by type */
    unsigned fires_until_slow;       /* then it stops reading; 0 means never */
    struct fire fire;                /* the latest */
    struct report_request token;     /* of the latest start */
    char story[1024];                /* the first events since expect_story, in words */
};

struct world {
    struct core core;
    struct space *space;
    struct moment now;
    void (*observer)(struct actor *actor, const struct event *event); /* if set, sees each event */
};

extern struct world world;
/* Three actors that world_setup joins to the space, under the names "game", "other" and "admin". */
extern struct actor game, other, admin;

void world_setup(void);
void world_teardown(void);
#define WORLD_SUITE(name, ...) SUITE_WITH(name, world_setup, world_teardown, __VA_ARGS__)

void join(struct actor *actor, const char *name);
void leave(struct actor *actor);

/* Moves both built-in clocks, and runs nothing. */
void elapse(int64_t ns);
/* Moves only "wall", and runs nothing. */
void step_date(int64_t to_ns);
void run_pass(void);
void run_until_idle(void);

/* The steps of SEND and ASK. begin_request returns the client to make the request as. */
struct client *begin_request(struct actor *actor);
/* Returns whether the request has its answer. */
bool end_request(struct actor *actor);
struct answer await_answer(struct actor *actor);

#define SEND(actor, request, ...)                                                                  \
    (request(begin_request(actor), __VA_ARGS__, &(actor)->result), end_request(actor))
#define ASK(actor, ...) ((void)SEND(actor, __VA_ARGS__), await_answer(actor))

/*
 * As ASK. DO fails the test unless the request is accepted, and REFUSED unless it gets the status
 * `refusal` with `cause` in its message.
 */
#define DO(actor, ...) REQUIRE(ASK(actor, __VA_ARGS__).status == STATUS_OK)
#define REFUSED(refusal, cause, actor, ...)                                                        \
    do {                                                                                           \
        ck_assert_int_eq(ASK(actor, __VA_ARGS__).status, refusal);                                 \
        expect_fault("the request", (actor)->result.message, cause);                               \
    } while (0)

/* As SEND, but fails the test unless the request leaves a job unfinished after its first slice. */
#define BEGIN(actor, ...) ck_assert(!SEND(actor, __VA_ARGS__) && (actor)->client->job)

/* The arguments of requests. */
#define NAMED(text) ((struct target){.name = bytes_of(text)})
#define OF(whose, text) ((struct target){.name = bytes_of(text), .client = bytes_of(whose)})
#define ONLY(lifetime, whose, text)                                                                \
    ((struct target){bytes_of(text), bytes_of(whose), LIFETIME_##lifetime})
#define IN(ns) .has_delay = true, .delay = (ns)
#define EVERY(ns) .has_period = true, .period = (ns)
#define AT(ns) .has_at_ns = true, .at_ns = (ns)
#define CRON(text) .cron = bytes_of(text)
#define ZONE(text) .tz = bytes_of(text)
#define ON(text) .clock = bytes_of(text)
#define INTO(text) .queue = bytes_of(text)
#define TIMER(text, ...) (&(struct set_request){.name = bytes_of(text), __VA_ARGS__})
#define CANCEL(...) (&(struct cancel_request){.target = __VA_ARGS__})
#define PAUSE(...) (&(struct pause_request){.target = __VA_ARGS__})
#define PUSH(...) (&(struct push_request){__VA_ARGS__})
#define CLOCK(text, ...)                                                                           \
    (&(struct clock_create_request){.name = bytes_of(text), .scale = SCALE_ONE, __VA_ARGS__})
#define MANUAL(text) CLOCK(text, .manual = true)
#define WATCH(kind, text) (&(struct watch_request){.subject = (kind), .name = bytes_of(text)})

/* Returns `prefix` followed by `number`. The text is valid until the next call. */
const char *numbered(const char *prefix, unsigned number);

/* Sets MANY timers like `request`. Each is named after the request, with a number added. */
void set_many(struct actor *actor, const struct set_request *request);
void push_many(struct actor *actor, const struct push_request *request);
void set_concurrency(const char *queue, int64_t concurrency);

/* Reports on the latest task that the actor was handed. */
struct answer report(struct actor *actor, enum verdict verdict);

/*
 * Finds the actor's own timer or a durable one, as a request would. Returns NULL if there is none.
 */
struct timer *look_up(struct actor *actor, const char *name);

/* The number of rows in a whole listing. */
unsigned count_rows(struct actor *actor, enum list_subject subject, struct target target);

/*
 * Compares the actor's events since the last comparison with `expected`, which reads like "fire a;
 * gone b cancelled; ".
 */
#define expect_story(actor, expected)                                                              \
    do {                                                                                           \
        ck_assert_str_eq((actor)->story, expected);                                                \
        (actor)->story[0] = '\0';                                                                  \
    } while (0)

#endif
