/* The request that makes a timer, and the rules for a name that is taken. */
#ifndef DAEMON_CORE_TIMER_TIMER_SET_H
#define DAEMON_CORE_TIMER_TIMER_SET_H

#include "daemon/core/timer/timer.h"

/* The numbers are the protocol's. */
enum if_exists {
    IF_EXISTS_REPLACE,
    IF_EXISTS_KEEP,
    IF_EXISTS_UPDATE,
    IF_EXISTS_FAIL,
};

/* Where a timer stands, for one that is brought back after a restart. */
struct timer_progress {
    uint64_t id;
    int64_t due;
    int64_t since_ns;
    int64_t after_ns; /* these two only if `has_after` and `has_seen` */
    int64_t seen_ns;  /* from a client: the clock's reading when it last heard of the timer */
    uint64_t n;
    uint64_t dropped;
    uint64_t applied_through;
    unsigned pause_count; /* from a client, only whether there were any */
    bool has_after;
    bool has_seen;
    bool paused;
    bool finished;
};

/* What a timer that is imported has been through. */
struct timer_past {
    uint64_t id; /* 0 for a new one */
    uint64_t n;
    bool finished;
    bool first_by_period;
};

struct set_request {
    struct bytes name;
    struct bytes clock;
    struct bytes queue;
    struct bytes payload;
    struct bytes cron;
    struct bytes tz;
    uint64_t tag;
    uint64_t if_id;
    int64_t delay;
    int64_t at_ns;
    int64_t period;
    uint64_t count;
    int64_t grace_ns;
    int32_t priority;
    enum missed_rule missed;
    enum if_exists if_exists;
    bool has_delay;
    bool has_at;
    bool has_period;
    bool has_count;
    bool has_grace;
    bool frames;
    bool paused;
    const struct timer_past *past; /* or NULL */
    /* For a client that restores its own timer. */
    const struct timer_progress *progress;
    uint64_t clock_id;
};

void timer_set(struct client *caller, const struct set_request *request, struct result *result);

/* A durable timer from the store, in place of `old`, which may be NULL. Refuses nonsense. */
bool timer_restore(struct clock *clock, const struct set_request *request, struct timer *old,
                   struct result *result);

/* It must be rescheduled afterwards. */
void timer_set_progress(struct timer *timer, const struct timer_progress *progress);

#endif
