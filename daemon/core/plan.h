/*
 * A request that changes something is done in two halves, with a plan between them.
 *
 * 1. Prepare. The request's own *_prepare function checks it and reserves all that it needs: it
 *    allocates the new objects, and may take their names and their share of the quotas. It sends
 *    no event, and writes no record and no history. If it refuses the request, or finds that there
 *    is nothing to change, it leaves the answer in `result`, and the plan stays empty.
 * 2. Then exactly one of two things follows. plan_apply() makes the change, tells of it, and fills
 *    in the answer; it cannot fail. plan_abandon() gives up what was reserved, and leaves the space
 *    as it was. Both do nothing to an empty plan.
 *
 * A plan points at live objects and borrows the request's bytes, and what it has reserved is only
 * half made. So until it is applied or abandoned, the space must not be run, listed or committed.
 * Other plans may be prepared and applied meanwhile, if they change other objects and none of the
 * plans starts a job. transaction/plan_list.h does that.
 */
#ifndef DAEMON_CORE_PLAN_H
#define DAEMON_CORE_PLAN_H

#include <stdlib.h>

#include "daemon/core/inspect/history_entry.h"
#include "daemon/core/scope.h"

/* A pause or resume of a group: which owners' flags it changes, and to what. See pause.c. */
struct flag_plan {
    struct bytes group;
    struct scope scope;
    int64_t threshold; /* the least priority that the flag is to cover, or NO_FLAG */
    struct group_op *op;
    struct watcher *watcher; /* the caller's new watch of a durable flag, or NULL */
};

struct plan {
    struct client *caller;
    struct result *result;              /* set while the plan is applied */
    void (*apply)(struct plan *plan);   /* NULL if nothing is to change */
    void (*abandon)(struct plan *plan); /* NULL if nothing is reserved */
    bool name_is_vacated; /* for a set: an earlier plan ends the durable timer that has the name */

    /* What prepare has found and reserved. Only the module that filled it in reads it. */
    union {
        struct {
            struct timer *timer;
            struct timer *old; /* the timer that it replaces, or NULL */
            struct bytes name;
            enum action action;  /* for the history */
            bool recalls;        /* it withdraws the unseen tasks of the old timer's last fire */
            bool date_was_reset; /* the date was reset while its client was away */
        } set;
        struct {
            struct timer *timer;
            struct bytes name;
            int64_t due;                 /* of a shift */
            int64_t share;               /* that the shift asks for, in millionths; or 0 */
            struct task *task;           /* for a durable timer's forced fire */
            struct in_flight *in_flight; /* where that task will belong */
            bool keep_fired;             /* of a cancel */
            bool paused;                 /* the pause that the timer is to have */
            bool last;                   /* of a fire */
        } timer;
        struct flag_plan flags;
        struct {
            struct clock *clock;
            struct client_timeline *follower; /* of a hold, or of a create that follows */
            enum action action;               /* of a create, for the history */
            bool is_new;                      /* of a create */
            bool paused;                      /* the pause that the clock is to have */
            int64_t scale;                    /* the scale that the clock is to have */
            int64_t for_ns;                   /* how long that scale is to last */
        } clock;
        struct {
            struct task *task;
            struct bytes text;           /* a result or a reason; for an import, the timer's name */
            struct in_flight *in_flight; /* of an import that a timer fired, or NULL */
            uint64_t tag;                /* of a push */
            int64_t after_ns;            /* of a release */
            int verdict;                 /* of a report: an enum verdict */
            bool seen;                   /* of an import: a worker has had it */
        } task;
        struct transaction *transaction;
        void *job; /* a job that has not started, in its module's own struct */
    };
};

/* Makes an empty plan, for a *_prepare function to fill in. */
static inline void plan_init(struct plan *plan, struct client *caller)
{
    plan->caller = caller;
    plan->apply = NULL;
    plan->abandon = NULL;
    plan->name_is_vacated = false;
}

static inline void plan_apply(struct plan *plan, struct result *result)
{
    plan->result = result;
    if (plan->apply)
        plan->apply(plan);
}

static inline void plan_abandon(struct plan *plan)
{
    if (plan->abandon)
        plan->abandon(plan);
}

static inline void plan_free_job(struct plan *plan)
{
    free(plan->job);
}

/*
 * For a request that needs a job: allocates `size` zeroed bytes as `plan->job`, which `start` will
 * start, and returns them. Refuses and returns NULL without memory.
 */
static inline void *plan_job(struct plan *plan, size_t size, void (*start)(struct plan *),
                             struct result *result)
{
    plan->job = check_allocated(result, calloc(1, size));
    if (!plan->job)
        return NULL;
    plan->apply = start;
    plan->abandon = plan_free_job;
    return plan->job;
}

#endif
