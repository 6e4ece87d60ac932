/*
 * The model: a plain calculation, which shares no code with the daemon, of what one player's orders
 * must do. If each order is applied once and in sequence, then every answer and every fire follows
 * from the orders alone, whatever crashes in between. A move to another space and back changes
 * nothing but fractions of a nanosecond, so the model does not have to follow it.
 */
#ifndef TESTS_SIM_MODEL_MODEL_H
#define TESTS_SIM_MODEL_MODEL_H

#include "tests/sim/model/clocks.h"
#include "tests/sim/model/order.h"

enum {
    EXPECTED_MAX = 1 << 16
};

struct model_timer {
    bool armed;
    bool paused;
    bool spent; /* durable and past its last fire, so the daemon may or may not still have it */
    uint64_t id;
    uint64_t n;
    uint64_t count;
    int64_t left;
    int64_t period;
    int32_t priority;
};

/* A fire or a pushed task that has to come. */
struct expected {
    uint64_t id; /* the timer's, or the task's */
    uint64_t n;  /* 0 for a task */
    int64_t due;
    int slot;
    int clock;
    uint64_t instant; /* fires of one instant on different clocks may come in any order */
    size_t cause;     /* the index of the order that brings it about */
    bool withdrawn;
    bool may_be_dropped; /* its timer was cancelled or replaced while it was on its way */
};

struct model_side {
    struct model_clock clocks[CLOCKS];
    int clock_of[SLOTS]; /* it stays the same throughout a seed */
    struct model_timer timers[SLOTS];
    bool has_fired[SLOTS]; /* so tasks may be in flight under that name */
    bool group_paused[GROUPS];
    uint64_t instant;
    size_t expected_count;
    struct expected expected[EXPECTED_MAX];
};

struct model_crowd {
    uint64_t size;
    bool paused;
    int64_t shifted;                    /* the sum of all its shifts */
    int64_t shifted_before[ORDERS_MAX]; /* that sum when the order with this index joined it */
};

struct model {
    struct model_side side[SIDES];
    struct model_crowd crowd;
    bool queue_paused;
    bool has_paused; /* an ephemeral timer was paused, so fires may be kept back for long */
    const struct order *first_speed_up[ONCE_KEYS]; /* under each key, or NULL */
    const struct order *keyed_commit;              /* the latest whose answer is kept, or NULL */
    uint64_t highest_id;
};

/* Starts afresh, and spreads the slots over the clocks at random if `uses_chain`. */
void model_reset(struct model *model, bool uses_chain);

/*
 * Applies an answered order to the model, and fails the seed if the answer is not the one that the
 * model expects. Call it for the orders in the sequence in which they were given. They must be in
 * one array, and stay there.
 */
void model_apply(struct model *model, const struct order *order, size_t index);

/* Whether the timer in `slot` is paused, by its own flag or by its group's. */
bool model_is_frozen(const struct model_side *side, int slot);

/* The state that the daemon must give for the armed timer in `slot`. */
timerd_timer_state model_state(const struct model_side *side, int slot);

#endif
