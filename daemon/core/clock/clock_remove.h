/*
 * Removing a clock, with its descendants and all that is on them.
 *
 * The clock is cut from its tree at once, which stops it and hides it from clients. A job then
 * takes it down in slices, leaves first: timers are ended, sleeping tasks are cancelled, and leases
 * and back-offs move to "real". A timer that a request touches in the meantime is ended on the spot
 * (see timer_apply_pending).
 */
#ifndef DAEMON_CORE_CLOCK_CLOCK_REMOVE_H
#define DAEMON_CORE_CLOCK_CLOCK_REMOVE_H

#include "daemon/core/clock/clock.h"
#include "daemon/core/plan.h"

/* Plans the request. Without `force`, it refuses a clock that has children or is in use. */
void clock_remove_prepare(struct plan *plan, struct target target, bool force,
                          struct result *result);

/* Removes a clock at once instead of in slices, for a replay and for the removal of a space. */
void clock_destroy(struct clock *clock);

/* Takes one step in removing all clocks of an owner. Returns false if none was left. */
bool clocks_remove_own(struct client *owner);

/* Starts a removal that no client waits for, as after a restart. Returns NULL without memory. */
struct job *clock_start_removal(struct clock *clock);

#endif
