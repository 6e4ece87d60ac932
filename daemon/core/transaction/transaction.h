/*
 * Transactions: changes to several durable timers, tasks and clocks, which are made at one instant
 * or not at all.
 *
 * Each step is prepared just as a request of its own would be, against the state before the
 * transaction, and plan_list.h then applies them all. That is sound only if no step changes what a
 * later one has planned on. This module has the rules that see to that:
 * - Only one step may change a given timer, task or clock. A step also changes what it reaches
 *   indirectly: a timer's unseen tasks, the finished timer whose last task it ends, and any
 *   barrier behind a task that it ends.
 * - A clock that a step creates may be used by later steps, and changed by one of them.
 * - A set may follow the cancel of its name, or the `done` that ends the timer of that name.
 */
#ifndef DAEMON_CORE_TRANSACTION_TRANSACTION_H
#define DAEMON_CORE_TRANSACTION_TRANSACTION_H

#include "daemon/core/transaction/plan_list.h"

enum step_kind {
    STEP_SET,
    STEP_CANCEL,
    STEP_FIRE,
    STEP_CHANGE_TIMER, /* a shift, pause or resume */
    STEP_PUSH,
    STEP_DONE,
    STEP_FAIL,
    STEP_CANCEL_TASK,
    STEP_CREATE_CLOCK,
    STEP_CHANGE_CLOCK, /* a scale, pause or resume */
};

/* What a step is about. It must not name a group, or make something ephemeral. */
struct step {
    struct target target; /* the timer or clock */
    uint64_t task;
    enum step_kind kind;
    bool keep_fired;  /* of a cancel */
    bool replaces_id; /* of a set: it replaces a timer, which it names by `if_id` */
};

struct transaction_request {
    size_t count;
    const struct step *steps;
    plan_list_prepare_fn *prepare; /* calls the *_prepare function of one step */
    void *context;
    bool *tracked; /* gets each step's `tracked` when the plan is applied */
};

/*
 * Plans the request (see plan.h). The answer's `count` is the number of steps, and the result's
 * `steps` has their answers. If a step is refused, the result is that refusal, with its `step`.
 */
void transaction_prepare(struct plan *plan, const struct transaction_request *request,
                         struct result *result);

#endif
