/*
 * A turn is a place in one of the two kinds of lists from which dispatch takes the first member.
 *
 * - A group's "rotation" has its members that have a task for a worker, in the order in which they
 *   are served. A queue is in its group's rotation while it is ready, and a group is in its
 *   parent's while any of its members is. So a worker finds a task without looking at idle queues.
 * - A rate's `waiting` list has what that rate holds up; see rate.h. A queue or a group that waits
 *   there is out of its parent's rotation meanwhile.
 */
#ifndef DAEMON_CORE_QUEUE_TURN_H
#define DAEMON_CORE_QUEUE_TURN_H

#include "common/list.h"

/* Which struct a turn is a member of. */
enum turn_kind {
    TURN_GROUP, /* must be 0, because a struct queue_group starts out zeroed */
    TURN_QUEUE,
    TURN_ROUTE,
    TURN_RATE,
};

struct turn {
    struct list link;
    enum turn_kind kind;
    bool waits_for_rate; /* `link` is in a list of turns that wait, and not in a rotation */
    bool stands_apart;   /* it is the group MOVE_QUEUES, which never joins its parent's rotation */
};

static inline void turn_init(struct turn *turn, enum turn_kind kind)
{
    *turn = (struct turn){.kind = kind};
    list_init(&turn->link);
}

/* Puts a turn that is in no list at the back of a list of turns that wait for a rate. */
static inline void turn_wait(struct turn *turn, struct list *waiting)
{
    list_append(waiting, &turn->link);
    turn->waits_for_rate = true;
}

/* Takes the turn out of whichever list it is in, if any. */
static inline void turn_leave(struct turn *turn)
{
    list_remove(&turn->link);
    turn->waits_for_rate = false;
}

#endif
