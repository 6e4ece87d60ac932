/*
 * Group operations: the cancel, pause, resume or shift of all timers in a group.
 *
 * To clients, the operation takes effect at one instant. But a group may hold millions of timers,
 * so a job visits them in slices, with other requests and fires in between. Four rules hide that:
 * - The operation takes an id from the counter that timers' ids come from, and each timer has in
 *   `applied_through` the id up to which operations have been applied to it. So no operation is
 *   applied twice, and none is applied to a timer that was set after it.
 * - Whatever touches a timer first calls timer_apply_pending, which applies the operations that
 *   have not reached the timer yet, oldest first.
 * - A pause, resume or shift uses the clock's reading at the operation's instant. If the clock is
 *   changed before the job ends, that reading is saved first.
 * - A shift to earlier times makes timers due that the heaps still have at their old deadlines. So
 *   until it has visited an owner's timers, that owner's later fires wait, and so do moves of the
 *   clocks that the owner uses.
 *
 * If the daemon stops, the part that concerns durable timers goes on after the restart
 * (durable/job_checkpoint.h).
 */
#ifndef DAEMON_CORE_TIMER_GROUP_OP_H
#define DAEMON_CORE_TIMER_GROUP_OP_H

#include "daemon/core/plan.h"
#include "daemon/core/timer/timer_change.h"

/* The value in a struct flag_change for a group that has no pause flag. */
#define NO_FLAG INT64_MAX

/*
 * A group's pause flag before and after a request: the least priority that it covers, or NO_FLAG.
 */
struct flag_change {
    int64_t from;
    int64_t to;
};

struct group_shift {
    int64_t by_ns; /* negative is earlier */
    bool dated;    /* it also covers the timers that were set with a date */
};

struct group_op;

/* Plans the cancel of a group (see plan.h). The job's answer counts the timers and their tasks. */
void group_op_cancel_prepare(struct plan *plan, const struct cancel_request *request,
                             struct result *result);

/* Plans the shift of a group. The job's answer counts the timers that it covers. */
void group_op_shift_prepare(struct plan *plan, struct target target, struct group_shift shift,
                            struct result *result);

/*
 * Makes an operation that holds from now and covers no timers yet. `clock` is absent except for a
 * cancel of one clock's timers. Both names are copied. Returns NULL without memory.
 *
 * For a pause or resume, follow with group_op_add_change for each flag, and then with
 * group_op_start or group_op_discard.
 */
struct group_op *group_op_new(struct space *space, struct bytes group, struct bytes clock);

/*
 * Makes the operation apply a change of one owner's flag. A change of the durable flag must be
 * added first. Returns false without memory.
 */
bool group_op_add_change(struct group_op *op, struct client *flag_owner, struct flag_change change);

/* Returns the operation's own copy of its group's name. */
struct bytes group_op_group(const struct group_op *op);

/* Frees an operation that was not started. NULL is ignored. */
void group_op_discard(struct group_op *op);

/* Starts the operation's job, which then owns it. `requester` may be NULL. This cannot fail. */
void group_op_start(struct group_op *op, struct space *space, struct client *requester);

/*
 * Applies the operations that have not reached the timer yet. Returns false if one of them freed
 * it.
 */
bool group_ops_apply(struct timer *timer);

/* Whether a shift to earlier times has yet to visit timers of this owner. */
bool group_ops_hasten(const struct client *owner);

/*
 * Whether such a shift may yet put another of the owner's timers ahead of this one, which is due.
 * It is then parked, and the shift lets it go again. No shift moves a deadline to before its own
 * instant, so a timer never waits for one that began after it had come due.
 */
bool group_ops_hold_fire(const struct timer *timer);

/*
 * Call it before a tick or an advance looks at deadlines. If a shift may yet bring deadlines on or
 * below the clock forward, this does a step of that shift and returns true, and the move must not
 * go on.
 */
bool group_ops_step_before_move(const struct clock *clock);

/*
 * Call it before a clock's reading or speed changes, so that each unfinished operation keeps
 * what the clock read at its instant.
 */
void group_ops_save_reading(struct clock *clock);

/* Drops the readings that were saved for a clock. Call it before the clock is freed. */
void group_ops_forget_clock(struct clock *clock);

/* Drops the operations' parts for an owner. Call it before the owner is freed. */
void group_ops_forget_owner(struct client *owner);

/* Starts an operation again from its checkpoint, without a requester. NULL without memory. */
struct job *group_op_restore(struct space *space, const struct job_checkpoint *checkpoint);

#endif
