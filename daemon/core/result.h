/*
 * The result of a request, and the checks of arguments that many requests share.
 *
 * Every request function of the core takes a struct result that result_init has prepared. It fills
 * in `answer` if it succeeds. Otherwise it "refuses": it records a status and a message for the
 * user, and leaves the space as it was. A helper that may refuse also returns false or NULL when it
 * has.
 */
#ifndef DAEMON_CORE_RESULT_H
#define DAEMON_CORE_RESULT_H

#include <stdbool.h>
#include <stdint.h>

#include "proto/option.h"

/* The values are those of the protocol, except for STATUS_WAIT. */
enum status {
    STATUS_OK,
    STATUS_NOT_FOUND,
    STATUS_CONFLICT,
    STATUS_TOO_LATE,
    STATUS_LEASE_LOST,
    STATUS_INVALID,
    STATUS_LIMIT,
    STATUS_DENIED,
    STATUS_UNAVAILABLE,
    STATUS_UNSUPPORTED,
    STATUS_UNKNOWN,
    STATUS_SPACE_LOST,
    /*
     * Not an answer: nothing has changed, and the driver makes the request again after EVENT_RETRY.
     */
    STATUS_WAIT,
};

/* The state of a timer, as clients see it. */
enum timer_phase {
    PHASE_NONE,
    PHASE_ARMED,
    PHASE_PAUSED,
    PHASE_FIRING, /* a durable timer has had its last fire, and its tasks remain */
    PHASE_DEAD,   /* like PHASE_FIRING, but all of those tasks are dead */
};

/*
 * What a request answers. It has no pointers, so that once keys and reply caches can keep a copy.
 * Each request uses a few of the fields, and a zeroed answer is a bare "ok".
 */
struct answer {
    enum status status;
    enum timer_phase phase;
    uint64_t id;        /* of the timer, clock or task */
    uint64_t in_flight; /* fired tasks that remain under the timer's name */
    uint64_t withdrawn; /* fired tasks that were cancelled before a worker saw them */
    uint64_t count;     /* how many objects the request affected */
    int64_t moved;      /* how far a clock or a deadline moved */
    int64_t left;       /* until the timer's next fire */
    int64_t eta_ns;     /* the real time until that fire, if `has_eta` */
    bool has_eta;
    bool created;
    bool frames;   /* `moved` and `left` are frames, and not nanoseconds */
    bool replayed; /* this is the remembered answer of an earlier request */
    uint32_t step; /* the step of a transaction that was refused, from 1; or 0 */
};

static inline bool answer_equals(const struct answer *a, const struct answer *b)
{
    return a->status == b->status && a->phase == b->phase && a->id == b->id &&
           a->in_flight == b->in_flight && a->withdrawn == b->withdrawn && a->count == b->count &&
           a->moved == b->moved && a->left == b->left && a->eta_ns == b->eta_ns &&
           a->has_eta == b->has_eta && a->created == b->created && a->frames == b->frames &&
           a->replayed == b->replayed && a->step == b->step;
}

enum {
    MESSAGE_SIZE = 768,
    PAYLOAD_BYTES_MAX = 64 << 10,
};

struct result {
    struct answer answer;
    bool no_memory; /* the request was refused because an allocation failed */
    bool tracked;   /* later events about the timer or task will carry the request's tag */
    const struct timer *timer; /* the tracked timer, valid until the next call into the core */
    /* Of a transaction that was applied, and otherwise NULL. Release it: durable/kept_answer.h. */
    struct step_answers *steps;
    char message[MESSAGE_SIZE]; /* why the request was refused */
};

static inline void result_init(struct result *result)
{
    result->answer = (struct answer){0};
    result->no_memory = false;
    result->tracked = false;
    result->timer = NULL;
    result->steps = NULL;
    result->message[0] = '\0';
}

/* Records a refusal, with a message for the user. A message that is too long is cut. */
__attribute__((format(printf, 3, 4))) void result_refuse(struct result *result, enum status status,
                                                         const char *format, ...);

/* result_refuse as an expression whose value is false, for `return REFUSE(...)`. */
#define REFUSE(result, ...) (result_refuse(result, __VA_ARGS__), false)
#define NO_MEMORY_MESSAGE "the daemon is out of memory"
#define REFUSE_NO_MEMORY(result)                                                                   \
    ((result)->no_memory = true, REFUSE(result, STATUS_UNAVAILABLE, NO_MEMORY_MESSAGE))

/* Returns `object`. If that is NULL, because an allocation has failed, it also refuses. */
static inline void *check_allocated(struct result *result, void *object)
{
    if (!object)
        (void)REFUSE_NO_MEMORY(result);
    return object;
}

/*
 * Each check returns true if the value is valid, and otherwise refuses. `what` starts the message,
 * as in "the timer's name". A path is a name, or a group that ends in "/".
 */
bool check_name(struct result *result, const char *what, struct bytes name);
bool check_path(struct result *result, const char *what, struct bytes path);
bool check_reason(struct result *result, struct bytes reason);
bool check_payload(struct result *result, const char *what, struct bytes payload);
bool check_duration(struct result *result, const char *what, int64_t duration_ns);

/* Refuses a request as invalid, by a rule of proto/ that is not about its clock. Returns false. */
bool refuse_by_rule(struct result *result, const struct broken_rule *broken);

#endif
