/*
 * The model: a plain calculation, which shares no code with the daemon, of what one player's
 * requests must do. A request together with its answer is called an order.
 *
 * A player has names of its own, and two manual clocks: a durable one with durable timers, and an
 * ephemeral one with ephemeral timers. Each clock with its timers is a side, and each timer's name
 * on a side is a slot. If each request is applied once and in order, then every answer and every
 * fire follows from the requests alone, whatever crashes in between.
 */
#ifndef TESTS_SIM_MODEL_H
#define TESTS_SIM_MODEL_H

#include <timerd.h>

enum {
    GROUPS = 2,
    SLOTS_PER_GROUP = 4,
    SLOTS = GROUPS * SLOTS_PER_GROUP,
    ONCE_KEYS = 4,
    EXPECTED_MAX = 1 << 16,
};

enum side {
    DURABLE,
    EPHEMERAL,
    SIDES,
};

enum verb {
    SET,
    CANCEL,
    SHIFT,
    PAUSE,
    RESUME,
    FIRE,
    CANCEL_GROUP,
    PAUSE_GROUP,
    RESUME_GROUP,
    ADVANCE,
    TICK,
    /* The verbs from here on do not choose a side. */
    CANCEL_ALL,
    PUSH,
    SPEED_UP, /* a shift under a once key */
    /* The crowd: durable timers that never fire, so many that their group is worked in slices. */
    JOIN_CROWD,
    CANCEL_CROWD,
    PAUSE_CROWD,
    RESUME_CROWD,
    VERBS,
};

struct order {
    enum verb verb;
    enum side side;
    int slot; /* or the number of the group or once key, if the verb takes one */
    int32_t priority;
    int64_t amount;
    int64_t period;
    uint64_t count; /* of periods, or of ticks */
    size_t seen;    /* how many orders had been answered when this one was given */
    bool answered;
    timerd_answer answer;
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
    size_t cause; /* the index of the order that brings it about */
    bool withdrawn;
    bool may_be_dropped; /* its timer was cancelled or replaced while it was on its way */
};

struct model_side {
    int64_t now;
    struct model_timer timers[SLOTS];
    bool group_paused[GROUPS];
    struct expected expected[EXPECTED_MAX];
    size_t expected_count;
};

struct model {
    struct model_side side[SIDES];
    bool has_paused; /* an ephemeral timer was paused, so fires may be kept back for long */
    uint64_t crowd;  /* how many timers the crowd has */
    bool crowd_paused;
    bool key_used[ONCE_KEYS];
    timerd_answer key_answer[ONCE_KEYS];
    uint64_t highest_id;
};

void model_reset(struct model *model);

/*
 * Applies an answered order to the model, and fails the seed if the answer is not the one that the
 * model expects. Call it for the orders in the sequence in which they were given.
 */
void model_apply(struct model *model, const struct order *order, size_t index);

/* Whether the timer in `slot` is paused, by its own flag or by its group's. */
bool model_is_frozen(const struct model_side *side, int slot);

#endif
