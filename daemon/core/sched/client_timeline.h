/*
 * One owner's share of one clock: its timers there, and whether it follows the clock's state.
 *
 * A lane is parked while its client does not read. That costs the same for a million timers as for
 * one, and leaves them where they are, to be late by their own rules.
 */
#ifndef DAEMON_CORE_SCHED_CLIENT_TIMELINE_H
#define DAEMON_CORE_SCHED_CLIENT_TIMELINE_H

#include "daemon/core/clock/clock.h"

struct lane {
    struct table_node node; /* its flags are the lane's */
    struct client *client;
    struct clock *clock;
    struct timeline *time; /* these two are NULL until a timer needs them */
    struct timeline *ticks;
    struct list client_link;
    struct list clock_link;
    struct list parked_link;
    struct list stale_link;
    size_t followed_children; /* clocks right below this one that the client follows */
};

enum {
    LANE_FOLLOWING = 1,
    LANE_POOLED = 2,
};

static inline bool lane_is_following(const struct lane *lane)
{
    return lane->node.flags & LANE_FOLLOWING;
}

/* NULL if there is none. */
struct lane *lane_find(const struct client *client, uint64_t clock_id);

/* Finds or makes it, with the lanes above that lane_follow needs. NULL without memory. */
struct lane *lane_get(struct client *client, struct clock *clock);

/* It must have no timers. */
void lane_free(struct lane *lane);

/* Finds or makes one of its timelines. NULL without memory. */
struct timeline *lane_timeline(struct lane *lane, bool ticks);

/* The client is told the state of the clock and of those above, now and when it changes. */
void lane_follow(struct lane *lane);
void lanes_note_change(struct clock *clock);

/*
 * Ends that for this clock alone, and frees the lane. It does nothing while the client needs the
 * states: for its timers on the clock, to read a clock below it, or to restore its own clock.
 */
void lane_unfollow(struct lane *lane);

/* To be called before a clock is cut off from its parent. */
void lanes_leave_parent(struct clock *clock);

void lane_park(struct lane *lane);
void lanes_unpark(struct client *client);

#endif
