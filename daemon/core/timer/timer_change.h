/* The requests that cancel, shift and fire timers. For pauses, see pause.h. */
#ifndef DAEMON_CORE_TIMER_TIMER_CHANGE_H
#define DAEMON_CORE_TIMER_TIMER_CHANGE_H

#include "daemon/core/plan.h"
#include "daemon/core/timer/timer.h"

struct cancel_request {
    struct target target;
    uint64_t if_id;
    bool keep_fired;
    /* For a group only. */
    struct bytes clock;
    bool has_min_priority;
    int32_t min_priority;
    bool dry_run;
};

struct shift_request {
    struct target target;
    uint64_t if_id;
    bool has_by;
    bool has_at_least;
    int64_t by;
    int64_t at_least;
    bool frames;
};

void timer_cancel_prepare(struct plan *plan, const struct cancel_request *request,
                          struct result *result);
void timer_shift_prepare(struct plan *plan, const struct shift_request *request,
                         struct result *result);
void timer_fire_prepare(struct plan *plan, struct target target, bool last, struct result *result);

/* Refuses, as too late, a timer that cannot be. */
bool timer_check_cancel(const struct timer *timer, struct result *result);

#endif
