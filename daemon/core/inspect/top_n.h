/* The first so many of a stream of timers: fired ones, then by time left, then by ticks left. */
#ifndef DAEMON_CORE_INSPECT_TOP_N_H
#define DAEMON_CORE_INSPECT_TOP_N_H

#include "daemon/core/timer/timer.h"

/* A timer is kept by name, because it may end before the ranking is read. */
struct rank {
    int tier;
    int32_t priority;
    int64_t key;
    uint64_t id;
    uint64_t owner_id;
    char name[NAME_SIZE];
};

struct top_n;

/* NULL without memory. */
struct top_n *top_n_new(uint32_t limit);

void top_n_offer(struct top_n *top_n, const struct timer *timer);

/* After the last offer: each in order, and then NULL. */
const struct rank *top_n_next(struct top_n *top_n);

#endif
