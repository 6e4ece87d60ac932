/*
 * The requests that change timers which exist: cancel, fire, pause and resume. timer_shift.h has
 * shift, and plan.h explains the *_prepare functions.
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

/*
 * Plans the cancel of a timer, or of a group if the name ends in "/". The answer counts the fired
 * tasks that were withdrawn, and those that remain. For one timer, it also says what was left.
 */
void timer_cancel_prepare(struct plan *plan, const struct cancel_request *request,
                          struct result *result);

/*
 * Plans firing a timer's next period now, even if it is paused. With `last`, that is its last fire.
 */
void timer_fire_prepare(struct plan *plan, struct target target, bool last, struct result *result);

/* Refuses, with STATUS_TOO_LATE, a timer whose last fire has been handed to a worker. */
bool timer_check_cancel(const struct timer *timer, struct result *result);

/* ---- Pause and resume (pause.c) -------------------------------------------------------------- */

/*
 * The flag on a group. A durable flag covers everyone's timers, and an ephemeral flag only its
 * owner's.
 */
struct pause_flag {
    struct name_entry entry;
    struct client *owner;
    int32_t min_priority; /* it covers the timers whose priority is at least this */
};

struct pause_request {
    struct target target;
    /* These options are for a group only. */
    bool ephemeral;
    bool has_min_priority;
    int32_t min_priority;
};

/*
 * These plan the requests (see plan.h). The target is a timer, or a group if its name ends in "/".
 * For a group they start a job, whose answer counts the timers.
 */
void timer_pause_prepare(struct plan *plan, const struct pause_request *request,
                         struct result *result);
void timer_resume_prepare(struct plan *plan, struct target target, struct result *result);

/*
 * For a move: plans adding a durable flag that covers the priorities from `threshold` on, or with
 * NO_FLAG, removing one that exists. Timers that are prepared after a new flag are under it. The
 * name is copied, and the caller does not wait for the job.
 */
void pause_flag_move_prepare(struct plan *plan, struct bytes group, int64_t threshold,
                             struct result *result);

/* Returns how many groups' flags cover a timer that has this owner, name and priority. */
unsigned pauses_covering(const struct client *owner, struct bytes name, int32_t priority);

/* Sets a durable flag from the store, without changing any timer. Returns false without memory. */
bool pause_flag_restore(struct space *space, struct bytes group, int32_t min_priority);

/* Frees a flag. It changes no timer, and does not tell the store. */
void pause_flag_free(struct pause_flag *flag);

#endif
