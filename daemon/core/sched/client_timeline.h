/*
 * A client timeline is one owner's share of one clock. It holds that owner's timers on the clock,
 * and says whether the owner "follows" the clock: is sent its state whenever that changes.
 *
 * Timers are kept apart by owner so that a client that stops reading can be "parked": its timelines
 * are stopped, which costs the same for a million timers as for one. The timers stay where they
 * are, and when the client reads again they are late, each under its own rule for missed periods.
 */
#ifndef DAEMON_CORE_SCHED_CLIENT_TIMELINE_H
#define DAEMON_CORE_SCHED_CLIENT_TIMELINE_H

#include "daemon/core/clock/clock.h"

struct client_timeline {
    struct table_node node; /* in the client's `timelines_by_clock`; has the flags below */
    struct client *client;
    struct clock *clock;
    struct timeline *time;  /* for timers that count time or frames; NULL until one is set */
    struct timeline *ticks; /* for timers that count ticks; NULL until one is set */
    struct list client_link;
    struct list clock_link;
    struct list parked_link;  /* in the client's `parked_timelines`, if it is parked */
    struct list stale_link;   /* in the client's `stale_timelines`, if a state is owed */
    size_t followed_children; /* how many children of the clock the client follows */
};

enum {
    CLIENT_TIMELINE_FOLLOWING = 1,
    CLIENT_TIMELINE_POOLED = 2,  /* its memory is from the pool, and not from malloc */
    CLIENT_TIMELINE_HOLDING = 4, /* the client holds the clock; see clock_hold.c */
};

static inline bool client_timeline_is_following(const struct client_timeline *share)
{
    return share->node.flags & CLIENT_TIMELINE_FOLLOWING;
}

static inline bool client_timeline_is_holding(const struct client_timeline *share)
{
    return share->node.flags & CLIENT_TIMELINE_HOLDING;
}

/* Returns the client's share of the clock with this id, or NULL if it has none. */
struct client_timeline *client_timeline_find(const struct client *client, uint64_t clock_id);

/*
 * Finds or makes the client's share of a clock. It also makes the shares of the clock's ancestors,
 * so that client_timeline_follow cannot fail. Returns NULL without memory.
 */
struct client_timeline *client_timeline_get(struct client *client, struct clock *clock);

/* Frees a share, which must hold no timers. The client is not told. */
void client_timeline_free(struct client_timeline *share);

/* Finds or makes the share's `ticks` or `time`. Returns NULL without memory. */
struct timeline *client_timeline_for_unit(struct client_timeline *share, bool ticks);

/*
 * Has the client follow the clock and its ancestors, which it needs in order to work out the
 * clock's reading. It is sent their states before its next event, and after each change.
 */
void client_timeline_follow(struct client_timeline *share);

/* Notes that each follower of the clock is owed its new state. See client_catch_up. */
void client_timelines_note_change(struct clock *clock);

/*
 * Stops following this one clock, tells the client so, and frees the share. It does nothing while
 * the client still needs the clock's states: because it has timers on the clock, follows a clock
 * below it, holds it, or owns it and may have to restore it after a reconnect.
 */
void client_timeline_unfollow(struct client_timeline *share);

/*
 * Corrects `followed_children` of the parent's shares. Call it before a clock is cut from its
 * parent.
 */
void client_timelines_leave_parent(struct clock *clock);

/* Holds back the fires of all timers in the share, until client_timelines_unpark. */
void client_timeline_park(struct client_timeline *share);

/* Lets the timers of all the client's parked shares fire again. */
void client_timelines_unpark(struct client *client);

#endif
