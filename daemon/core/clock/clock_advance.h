/* Moving a clock by request. Each move is a job, and a tree of clocks has one at a time. */
#ifndef DAEMON_CORE_CLOCK_CLOCK_ADVANCE_H
#define DAEMON_CORE_CLOCK_CLOCK_ADVANCE_H

#include "daemon/core/clock/clock.h"
#include "daemon/core/plan.h"

enum {
    TICKS_PER_REQUEST_MAX = 100000000
};

/* The numbers are the protocol's. */
enum advance_mode {
    ADVANCE_WALK,
    ADVANCE_JUMP,
    ADVANCE_STEP,
    ADVANCE_SETTLE, /* a step that clock_settle.h follows */
};

void clock_tick_prepare(struct plan *plan, struct target target, int64_t dt_ns, uint64_t frames,
                        struct result *result);
void clock_advance_prepare(struct plan *plan, struct target target, int64_t by_ns,
                           enum advance_mode mode, struct result *result);

/* In ticks or nanoseconds. */
struct unfinished_move {
    bool ticks;
    enum advance_mode mode;
    int64_t done;
    int64_t left;
    int64_t dt_ns;
};

/* For a request that was cut off by a reconnect: fires what is still due, and does the rest. */
void clock_continue_move_prepare(struct plan *plan, struct target target,
                                 const struct unfinished_move *rest, struct result *result);

/*
 * For a move of a durable clock that was done before a reconnect. The caller's timers have been
 * restored to where they were before it, so this fires those that are due, and no others.
 */
void clock_fire_own_due_prepare(struct plan *plan, struct target target, struct result *result);

/* It is not being removed, and its tree has no move. */
bool clock_is_free_to_move(struct clock *clock);

/* Makes way for the removal of `clock`: no move has it or one below it, nor any of their alarms. */
void clock_move_interrupt(struct clock *clock);

struct job *clock_move_restore(const struct job_checkpoint *checkpoint);

#endif
