/* What a request is answered with. */
#ifndef DAEMON_CORE_RESULT_H
#define DAEMON_CORE_RESULT_H

#include <stdbool.h>
#include <stdint.h>

#include "proto/option.h"

/* The numbers are the protocol's. */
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
    /* No answer: nothing has changed, and the request is to be made again after EVENT_RETRY. */
    STATUS_WAIT,
};

enum timer_phase {
    PHASE_NONE,
    PHASE_ARMED,
    PHASE_PAUSED,
    PHASE_FIRING,
    PHASE_DEAD,
};

/* Plain values, so that it can be remembered. Zeroed is a bare "ok". */
struct answer {
    enum status status;
    enum timer_phase phase;
    uint64_t id;
    uint64_t in_flight;
    uint64_t withdrawn;
    uint64_t count;
    int64_t moved;
    int64_t left;
    bool created;
    bool frames;
    bool replayed;
};

static inline bool answer_equals(const struct answer *a, const struct answer *b)
{
    return a->status == b->status && a->phase == b->phase && a->id == b->id &&
           a->in_flight == b->in_flight && a->withdrawn == b->withdrawn && a->count == b->count &&
           a->moved == b->moved && a->left == b->left && a->created == b->created &&
           a->frames == b->frames && a->replayed == b->replayed;
}

enum {
    MESSAGE_SIZE = 768,
    PAYLOAD_BYTES_MAX = 64 << 10,
};

struct result {
    struct answer answer;
    bool no_memory;             /* that is why it was refused */
    bool tracked;               /* the request's tag was taken */
    const struct timer *timer;  /* the tracked timer, until the next call into the core */
    char message[MESSAGE_SIZE]; /* of a refusal */
};

static inline void result_init(struct result *result)
{
    result->answer = (struct answer){0};
    result->no_memory = false;
    result->tracked = false;
    result->timer = NULL;
    result->message[0] = '\0';
}

/* Records a refusal. */
__attribute__((format(printf, 3, 4))) void result_refuse(struct result *result, enum status status,
                                                         const char *format, ...);

/* The same as an expression that is false, for `return REFUSE(...)`. */
#define REFUSE(result, ...) (result_refuse(result, __VA_ARGS__), false)
#define NO_MEMORY_MESSAGE "the daemon is out of memory"
#define REFUSE_NO_MEMORY(result)                                                                   \
    ((result)->no_memory = true, REFUSE(result, STATUS_UNAVAILABLE, NO_MEMORY_MESSAGE))

/* Each of these refuses what is not valid, and returns whether it is. `what` starts the message. */
bool check_name(struct result *result, const char *what, struct bytes name);
bool check_path(struct result *result, const char *what, struct bytes path);
bool check_reason(struct result *result, struct bytes reason);
bool check_payload(struct result *result, const char *what, struct bytes payload);
bool check_duration(struct result *result, const char *what, int64_t duration_ns);

/* Refuses a request as invalid, by a rule of proto/ that is not about its clock. Returns false. */
bool refuse_by_rule(struct result *result, const struct broken_rule *broken);

#endif
