/*
 * Moving a clock by request, with `tick` or `advance`. Either is called a "move", and is a job.
 *
 * An advance goes from deadline to deadline, and fires each alarm with the clock at exactly its
 * deadline. A tick is one instant: the clock jumps by a frame, all alarms that are then due are
 * collected into a batch, and they fire by priority.
 *
 * A tree of clocks has one move at a time. A request that finds another move under way gets
 * STATUS_WAIT, or STATUS_UNAVAILABLE if that move is stalled on a client that does not read. A move
 * stalls while its requester is not reading, so that the requester misses no fire, and a move of a
 * durable clock also stalls while the store is behind. A move whose clock is removed, or an advance
 * whose clock is paused, ends early with STATUS_CONFLICT.
 */
#ifndef DAEMON_CORE_CLOCK_CLOCK_ADVANCE_H
#define DAEMON_CORE_CLOCK_CLOCK_ADVANCE_H

#include "daemon/core/clock/clock.h"
#include "daemon/core/plan.h"

enum {
    TICKS_PER_REQUEST_MAX = 100000000
};

/* The values are those of the protocol. */
enum advance_mode {
    ADVANCE_WALK,   /* stops at each deadline on the way */
    ADVANCE_JUMP,   /* goes the whole way at once, so that timers fire late */
    ADVANCE_STEP,   /* ends at the first deadline */
    ADVANCE_SETTLE, /* a step whose fires the client then waits for; see clock_settle.c */
};

/* Plans moving a manual clock by `frames` ticks, each of `dt_ns` before scaling. See plan.h. */
void clock_tick_prepare(struct plan *plan, struct target target, int64_t dt_ns, uint64_t frames,
                        struct result *result);

/* Plans moving a clock by `by_ns` of its own time. The answer says how far it moved. */
void clock_advance_prepare(struct plan *plan, struct target target, int64_t by_ns,
                           enum advance_mode mode, struct result *result);

/* How far a move had got when its client lost the connection. */
struct unfinished_move {
    bool ticks; /* it is a tick, and not an advance */
    enum advance_mode mode;
    int64_t done; /* in ticks or nanoseconds */
    int64_t left; /* in the same unit */
    int64_t dt_ns;
};

/*
 * Plans the end of a move that a reconnect cut off: it fires what is still due, and then moves the
 * rest of the way.
 */
void clock_continue_move_prepare(struct plan *plan, struct target target,
                                 const struct unfinished_move *rest, struct result *result);

/*
 * For a resent move of a durable clock that had been completed before the reconnect. The caller has
 * restored its timers to where they stood before that move, so this fires those of them that are
 * due, and nobody else's.
 */
void clock_fire_own_due_prepare(struct plan *plan, struct target target, struct result *result);

/* Whether a move of the clock could start: it is not being removed, and its tree has no move. */
bool clock_is_free_to_move(struct clock *clock);

/*
 * Returns true if no tick or advance is under way in the clock's tree. Otherwise it answers
 * STATUS_WAIT, or refuses if that move waits for a client that is not reading.
 */
bool clock_check_no_move(struct clock *clock, struct result *result);

/*
 * Call it before `clock` is cut from its tree. Any move in that tree puts its batch back, and a
 * move of `clock` itself or of a descendant is ended.
 */
void clock_move_interrupt(struct clock *clock);

/* Starts a move again from its checkpoint, without a requester. Returns NULL without memory. */
struct job *clock_move_restore(const struct job_checkpoint *checkpoint);

/*
 * Whether the shift of a group to earlier times has held up a move that has yet to make up for it.
 * A new shift of that kind must then wait, since a stream of them would hold the move up for ever.
 */
bool clock_moves_are_behind_shifts(const struct space *space);

#endif
