/*
 * How a in-flight set is found. The timer that has its name holds it, so a fire costs no lookup.
 * Only one that outlives its timer is entered in a tree of the space's, where it stays until it
 * ends.
 */
#ifndef DAEMON_CORE_TIMER_IN_FLIGHT_INDEX_H
#define DAEMON_CORE_TIMER_IN_FLIGHT_INDEX_H

#include "daemon/core/timer/in_flight.h"

/* NULL if no task remains under that name. */
struct in_flight *in_flight_find(const struct space *space, struct bytes name);

/* An empty one, for a name that has none. `timer` has that name, or is NULL. NULL without memory.
 */
struct in_flight *in_flight_new(struct space *space, struct bytes name, struct timer *timer);
void in_flight_free(struct space *space, struct in_flight *in_flight);

/* For a timer that has just taken its name: from `old`, or else as a durable one. */
void in_flight_adopt(struct timer *timer, struct bytes name, struct timer *old);

/* For a timer that is about to be freed. It cannot fail. */
void in_flight_leave(struct timer *timer);

/*
 * Adds up the tasks of a group's in-flight sets, in slices. None that remains is left out, but one
 * that moves meanwhile may count twice. Zeroed, it is ready to start.
 */
struct in_flight_tally {
    struct name_walk walk;
    uint8_t stage;
};

/* Adds to `*tasks`, and returns whether it is complete. One that is not must be stopped. */
bool in_flight_tally_run(struct in_flight_tally *tally, struct space *space, struct bytes group,
                         uint64_t *tasks, int *budget);
void in_flight_tally_stop(struct in_flight_tally *tally);

#endif
