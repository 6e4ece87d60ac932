/* The request that makes a timer, and the rules for a name that is taken. */
#ifndef DAEMON_CORE_TIMER_TIMER_SET_H
#define DAEMON_CORE_TIMER_TIMER_SET_H

#include "daemon/core/plan.h"
#include "daemon/core/timer/timer.h"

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

void timer_set_prepare(struct plan *plan, const struct set_request *request, struct result *result);

/* A durable timer from the store, in place of `old`, which may be NULL. Refuses nonsense. */
bool timer_restore(struct clock *clock, const struct set_request *request, struct timer *old,
                   struct result *result);

/* It must be rescheduled afterwards. */
void timer_set_progress(struct timer *timer, const struct timer_progress *progress);

#endif
