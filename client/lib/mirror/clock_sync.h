/*
 * Brings the mirrored clocks into line with a new connection. It finds out how the daemon's clock
 * "real" relates to this process's boot time, follows the durable clocks again, notices if they
 * have jumped, and makes the handle's own clocks again.
 */
#ifndef CLIENT_LIB_MIRROR_CLOCK_SYNC_H
#define CLIENT_LIB_MIRROR_CLOCK_SYNC_H

#include "client/lib/mirror/clocks.h"

/*
 * Each of these buffers the request that restores a clock of its kind, and skips a clock of the
 * other kind. `link` is a member of td->clocks.all, where parents come before their children. They
 * return false without memory.
 */
bool clock_restore_durable(timerd *td, struct list *link);
bool clock_restore_own(timerd *td, struct list *link);

/*
 * Whether a clock's first state after a reconnect comes from another copy of the store than its
 * previous state did. Any other change is an ordinary one, which timers feel as they always do.
 */
bool clock_has_jumped(const timerd *td, const struct mirrored_clock *clock,
                      const Timerd__ClockState *state);

/*
 * Call once the clock has taken such a state. Sets its shift so that its local readings go on from
 * where the link broke.
 */
void clock_absorb_jump(struct mirrored_clock *clock);

/*
 * Finds how far "real" is ahead of boot time. The daemon usually has the same boot time as this
 * process, and then its Welcome gives the exact amount. In another time namespace it has not, and
 * the amount is measured over a round trip.
 */
void real_time_on_welcome(timerd *td, const Timerd__Welcome *welcome);

/* Handles the answer to the List request that makes that round trip. */
void real_time_on_measurement(timerd *td, const Timerd__Answer *answer);

#endif
