/* A count of a space's timers by when they are next due, taken a step at a time. */
#ifndef DAEMON_CORE_INSPECT_DUE_HISTOGRAM_H
#define DAEMON_CORE_INSPECT_DUE_HISTOGRAM_H

#include "daemon/core/space.h"

/* Zeroed, it is about to start. Each series starts now, in real time. */
struct due_histogram {
    uint64_t seconds[60];
    uint64_t minutes[60];
    uint64_t hours[24];
    uint64_t later;
    uint64_t stopped;

    /* Where it has got to. Client timelines and their heaps may change between steps, so these are
     * no pointers. */
    uint64_t owner_id;
    uint64_t clock_id; /* 0 for the owner's first client timeline */
    uint32_t slot;
    uint64_t running;
};

/* Returns false once it is complete. */
bool due_histogram_step(struct due_histogram *histogram, struct space *space);

#endif
