/*
 * Removing a clock. It is cut from its tree at once, and then dismantled in slices. Meanwhile,
 * whatever is on or below it is ended as soon as a request touches it.
 */
#ifndef DAEMON_CORE_CLOCK_CLOCK_REMOVE_H
#define DAEMON_CORE_CLOCK_CLOCK_REMOVE_H

#include "daemon/core/clock/clock.h"
#include "daemon/core/plan.h"

void clock_remove_prepare(struct plan *plan, struct target target, bool force,
                          struct result *result);

/* All at once, for a replay. */
void clock_destroy(struct clock *clock);

/* A step in removing all the clocks of an owner. Returns false if none were left. */
bool clocks_remove_own(struct client *owner);

/*
 * Starts a removal that no client waits for, such as one that a restart cut short. NULL without
 * memory.
 */
struct job *clock_start_removal(struct clock *clock);

#endif
