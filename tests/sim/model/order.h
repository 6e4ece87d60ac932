/*
 * An order is one request of a player, together with its answer.
 *
 * A player has a group of names of its own, its town. The town has a durable side and an ephemeral
 * side. Each side has a chain of clocks (clocks.h) with a manual root, and a few names for timers,
 * which are called slots. The town also has the crowd: durable timers on the real clock that never
 * fire, so many that their group is worked in slices.
 */
#ifndef TESTS_SIM_MODEL_ORDER_H
#define TESTS_SIM_MODEL_ORDER_H

#include <timerd.h>

/* The crowd's timers are set this far ahead, and are shifted by whole weeks. */
#define CROWD_DELAY TIMERD_DAYS(7000)
#define WEEK TIMERD_DAYS(7)

enum {
    GROUPS = 2,
    SLOTS_PER_GROUP = 4,
    SLOTS = GROUPS * SLOTS_PER_GROUP,
    ONCE_KEYS = 4,
    ORDERS_MAX = 8192,
};

enum side {
    DURABLE,
    EPHEMERAL,
    SIDES,
};

/* The verbs are sorted by their targets. */
enum verb {
    SET,
    CANCEL,
    SHIFT,
    SHIFT_SHARE,
    PAUSE,
    RESUME,
    FIRE,
    SPEED_UP, /* a shift under a once key */

    CANCEL_GROUP,
    SHIFT_GROUP,
    PAUSE_GROUP,
    RESUME_GROUP,

    CREATE_CLOCK, /* the last of the durable chain, which does not exist at first */
    SCALE,
    SCALE_FOR,
    PAUSE_CLOCK,
    RESUME_CLOCK,

    ADVANCE,
    TICK,

    CANCEL_ALL,
    SHIFT_ALL,
    PUSH,
    COMMIT, /* of the steps that come just before it */
    PACK,
    PAUSE_QUEUE, /* so that a pack finds tasks that wait */
    RESUME_QUEUE,

    JOIN_CROWD,
    CANCEL_CROWD,
    SHIFT_CROWD,
    PAUSE_CROWD,
    RESUME_CROWD,
    VERBS,
};

enum order_target {
    A_TIMER,
    A_GROUP,
    A_CLOCK, /* other than the root */
    THE_ROOT,
    THE_TOWN,
    THE_CROWD,
};

struct order {
    enum verb verb;
    enum side side;
    int slot; /* or the number of the group or the clock, if the verb takes one */
    int32_t priority;
    int64_t amount;   /* a time, a share or a scale; the last two are in millionths */
    int64_t period;   /* or the least that a share moves, or how long a scale lasts */
    uint64_t count;   /* of periods, ticks or steps */
    bool only_if_new; /* a set that fails if the name is taken */
    bool is_step;     /* of a transaction */
    int key;          /* a commit's once key, from 1; or 0 */

    size_t seen;      /* how many orders had been answered when this one was given */
    uint64_t outages; /* how many the machine had had by then */
    bool answered;
    bool met_outage; /* there was a crash or a reconnect before it was answered */
    timerd_answer answer;
};

static inline enum order_target target_of(enum verb verb)
{
    return verb < CANCEL_GROUP   ? A_TIMER
           : verb < CREATE_CLOCK ? A_GROUP
           : verb < ADVANCE      ? A_CLOCK
           : verb < CANCEL_ALL   ? THE_ROOT
           : verb < JOIN_CROWD   ? THE_TOWN
                                 : THE_CROWD;
}

#endif
