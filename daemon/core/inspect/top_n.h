/*
 * Picks the first N out of a stream of timers, for `ls --limit`, in memory that depends only on N.
 * Timers that have had their last fire rank first, then timers by their time left, and last those
 * that count ticks, by their ticks left.
 */
#ifndef DAEMON_CORE_INSPECT_TOP_N_H
#define DAEMON_CORE_INSPECT_TOP_N_H

#include "daemon/core/timer/timer.h"

/* A timer's place in the order. It is kept by name, because the timer may end before it is read. */
struct rank {
    int tier;
    int32_t priority;
    int64_t key; /* the time or ticks left */
    uint64_t id;
    uint64_t owner_id;
    char name[NAME_SIZE];
};

struct top_n;

/* Makes an empty ranking that keeps `limit` timers. Release it with free(). NULL without memory. */
struct top_n *top_n_new(uint32_t limit);

/* Considers a timer for the ranking. */
void top_n_offer(struct top_n *top_n, const struct timer *timer);

/* After the last offer, returns the ranked timers one by one, in order, and then NULL. */
const struct rank *top_n_next(struct top_n *top_n);

#endif
