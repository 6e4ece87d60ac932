/*
 * The requests that cancel, shift and fire timers. pause.h has those that pause and resume them,
 * and plan.h explains the *_prepare functions.
 */
#ifndef DAEMON_CORE_TIMER_TIMER_CHANGE_H
#define DAEMON_CORE_TIMER_TIMER_CHANGE_H

#include "daemon/core/plan.h"
#include "daemon/core/timer/timer.h"

struct cancel_request {
    struct target target;
    uint64_t if_id;  /* if not 0, the timer must have this id */
    bool keep_fired; /* leave the tasks that the timer has fired */
    /* These options are for a group only. */
    struct bytes clock;
    bool has_min_priority;
    int32_t min_priority;
    bool dry_run;
};

/* Exactly one of `by` and `at_least` must be given. */
struct shift_request {
    struct target target;
    uint64_t if_id;
    bool has_by;
    bool has_at_least;
    int64_t by;       /* how far to move the deadline; negative is earlier */
    int64_t at_least; /* move the deadline only if less than this is left */
    bool frames;      /* the amount is in frames, and not nanoseconds */
};

/*
 * Plans the cancel of a timer, or of a group if the name ends in "/". The answer counts the fired
 * tasks that were withdrawn, and those that remain.
 */
void timer_cancel_prepare(struct plan *plan, const struct cancel_request *request,
                          struct result *result);

/* Plans moving a timer's next deadline and all later ones, but not to before now. */
void timer_shift_prepare(struct plan *plan, const struct shift_request *request,
                         struct result *result);

/*
 * Plans firing a timer's next period now, even if it is paused. With `last`, that is its last fire.
 */
void timer_fire_prepare(struct plan *plan, struct target target, bool last, struct result *result);

/* Refuses, with STATUS_TOO_LATE, a timer whose last fire has been handed to a worker. */
bool timer_check_cancel(const struct timer *timer, struct result *result);

#endif
