/*
 * The few of an owner's timers that could be among the first so many by time left. They are found
 * from the keys of the heaps, which is far quicker than visiting each timer.
 */
#ifndef DAEMON_CORE_INSPECT_SHORTLIST_H
#define DAEMON_CORE_INSPECT_SHORTLIST_H

#include "daemon/core/timer/timer.h"

enum {
    SHORTLIST_MAX = 4096
};

struct shortlist {
    uint32_t limit;
    bool (*wanted)(const struct timer *timer, const void *data);
    const void *data;

    /* They are settled, and good until the next change. */
    const struct timer *timers[SHORTLIST_MAX];
    uint32_t count;
    uint32_t visits;
};

/* Whether it has so many timers that this pays, and few enough to be read at one go. */
bool shortlist_suits(const struct client *owner);

/*
 * Fills in the timers. Returns false if that takes more than SHORTLIST_MAX visits, as when many are
 * paused, tied or not wanted, or if a change to them is under way.
 */
bool shortlist_draw_up(struct shortlist *shortlist, const struct client *owner);

#endif
