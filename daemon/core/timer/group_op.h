/*
 * A cancel, pause or resume of a group of timers.
 *
 * It holds from one instant, but visits its timers in slices. It has an id from the same counter
 * as timers, and each timer knows the id up to which it is settled. So a timer that is touched
 * before its visit can be brought up to date, and one that is set later is left alone.
 */
#ifndef DAEMON_CORE_TIMER_GROUP_OP_H
#define DAEMON_CORE_TIMER_GROUP_OP_H

#include "daemon/core/plan.h"
#include "daemon/core/timer/timer_change.h"

/* A flag is described by the least priority that it covers, and its absence by this. */
#define NO_FLAG INT64_MAX

struct flag_change {
    int64_t from;
    int64_t to;
};

struct group_op;

void group_op_cancel_prepare(struct plan *plan, const struct cancel_request *request,
                             struct result *result);

/* A pause or resume is put together, which can fail for lack of memory, and then started. */
struct group_op *group_op_new(struct space *space, struct bytes group, struct bytes clock);
bool group_op_add_change(struct group_op *op, struct client *flag_owner, struct flag_change change);
void group_op_discard(struct group_op *op);
void group_op_start(struct group_op *op, struct client *requester);

/* Applies the group operations that are owed to a timer. Returns false if one ended it. */
bool group_ops_apply(struct timer *timer);

/* To be called before a clock's readings change, and before a clock or an owner is freed. */
void group_ops_save_reading(struct clock *clock);
void group_ops_forget_clock(struct clock *clock);
void group_ops_forget_owner(struct client *owner);

/* Each kind's part of that. */
struct job *group_op_restore(struct space *space, const struct job_checkpoint *checkpoint);

#endif
