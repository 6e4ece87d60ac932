/*
 * One owner's share of one clock: its timers there, and whether it follows the clock's state.
 *
 * A client timeline is parked while its client does not read. That costs the same for a million
 * timers as for one, and leaves them where they are, to be late by their own rules.
 */
#ifndef DAEMON_CORE_SCHED_CLIENT_TIMELINE_H
#define DAEMON_CORE_SCHED_CLIENT_TIMELINE_H

#include "daemon/core/clock/clock.h"

struct client_timeline {
    struct table_node node; /* its flags are the client timeline's */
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
    CLIENT_TIMELINE_FOLLOWING = 1,
    CLIENT_TIMELINE_POOLED = 2,
};

static inline bool client_timeline_is_following(const struct client_timeline *share)
{
    return share->node.flags & CLIENT_TIMELINE_FOLLOWING;
}

/* NULL if there is none. */
struct client_timeline *client_timeline_find(const struct client *client, uint64_t clock_id);

/* Finds or makes it, with the client timelines above that client_timeline_follow needs. NULL
 * without memory. */
struct client_timeline *client_timeline_get(struct client *client, struct clock *clock);

/* It must have no timers. */
void client_timeline_free(struct client_timeline *share);

/* Finds or makes one of its timelines. NULL without memory. */
struct timeline *client_timeline_for_unit(struct client_timeline *share, bool ticks);

/* The client is told the state of the clock and of those above, now and when it changes. */
void client_timeline_follow(struct client_timeline *share);
void client_timelines_note_change(struct clock *clock);

/*
 * Ends that for this clock alone, and frees the client timeline. It does nothing while the client
 * needs the states: for its timers on the clock, to read a clock below it, or to restore its own
 * clock.
 */
void client_timeline_unfollow(struct client_timeline *share);

/* To be called before a clock is cut off from its parent. */
void client_timelines_leave_parent(struct clock *clock);

void client_timeline_park(struct client_timeline *share);
void client_timelines_unpark(struct client *client);

#endif
