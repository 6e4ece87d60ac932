/*
 * The request that moves deadlines: of one timer by an amount or by a share of its time left, or of
 * all timers in a group by an amount.
 */
#ifndef DAEMON_CORE_TIMER_TIMER_SHIFT_H
#define DAEMON_CORE_TIMER_TIMER_SHIFT_H

#include "daemon/core/plan.h"

/* Exactly one of `by`, `at_least` and `by_share` must be given. */
struct shift_request {
    struct target target;
    uint64_t if_id;
    bool has_by;
    bool has_at_least;
    bool has_by_share;
    int64_t by;       /* how far to move the deadline; negative is earlier */
    int64_t at_least; /* move the deadline only if less than this is left */
    int64_t by_share; /* as `by`, but in millionths of what is left */
    int64_t min;      /* the least that `by_share` moves the deadline, in either direction */
    bool frames;      /* the amounts are in frames, and not nanoseconds */
    bool dated;       /* for a group: also move the timers that were set with a date */
};

/*
 * Plans moving a timer's next deadline and all later ones, but not to before now (see plan.h). If
 * the name ends in "/" it starts a job, whose answer counts the timers.
 */
void timer_shift_prepare(struct plan *plan, const struct shift_request *request,
                         struct result *result);

#endif
