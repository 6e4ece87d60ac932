/*
 * A count of a space's timers by how soon they are next due in real time, which clients know as the
 * forecast. It is taken a step at a time, so timers that change meanwhile may be counted twice or
 * not at all.
 */
#ifndef DAEMON_CORE_INSPECT_DUE_HISTOGRAM_H
#define DAEMON_CORE_INSPECT_DUE_HISTOGRAM_H

#include "daemon/core/space.h"

/* Zero it to start. All three series begin now, so a timer may be counted in each of them. */
struct due_histogram {
    uint64_t seconds[60];
    uint64_t minutes[60];
    uint64_t hours[24];
    uint64_t later;   /* timers that are due in 24 hours or more */
    uint64_t stopped; /* timers that time alone will not fire, such as paused ones */

    /*
     * Where the count has got to. Owners and their heaps may change between steps, so the position
     * is kept as ids and an index, and not as pointers.
     */
    uint64_t owner_id;
    uint64_t clock_id; /* 0 for the owner's first client timeline */
    uint32_t slot;
    uint64_t running; /* timers counted so far */
};

/* Counts a bounded number of timers. Returns false once the histogram is complete. */
bool due_histogram_step(struct due_histogram *histogram, struct space *space);

#endif
