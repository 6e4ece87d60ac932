/* The handle's clocks after a reconnect: following the durable ones again, and making its own. */
#ifndef CLIENT_LIB_MIRROR_CLOCK_SYNC_H
#define CLIENT_LIB_MIRROR_CLOCK_SYNC_H

#include "client/lib/mirror/clocks.h"

/*
 * Each appends the request that brings back a clock of its kind, and passes over any other. Parents
 * go first. They return false without memory.
 */
bool clock_restore_durable(timerd *td, struct mirrored_clock *clock);
bool clock_restore_own(timerd *td, const struct mirrored_clock *clock);

/*
 * Whether the first state since the reconnect comes from another copy of the store than the last
 * state did. If not, a change is an ordinary one, which timers feel as they always do.
 */
bool clock_has_jumped(const timerd *td, const struct mirrored_clock *clock,
                      const Timerd__ClockState *state);

/* Once it has taken that state: makes its local readings go on from where the link broke. */
void clock_absorb_jump(struct mirrored_clock *clock);

void real_time_on_welcome(timerd *td, const Timerd__Welcome *welcome);

/* For the answer to the List with which it measures. */
void real_time_on_measurement(timerd *td, const Timerd__Answer *answer);

#endif
