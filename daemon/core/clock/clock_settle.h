/*
 * The daemon's part of `advance --settle`: telling when the fires of one step have been handled.
 *
 * The client advances a clock to its next deadline (a "step"), and polls clock_settle_count_open
 * until that is 0 before it takes the next. So the timers that handlers set take part in the
 * advance too. Two kinds of work are waited for:
 * - Another client whose timer fired is sent a probe after its fires, and answers the probe once it
 *   has handled them.
 * - The tasks that the step fired, and the work that was pushed since, must have ended. A task that
 *   cannot end by a worker's effort alone, as in a paused queue, is not waited for.
 */
#ifndef DAEMON_CORE_CLOCK_CLOCK_SETTLE_H
#define DAEMON_CORE_CLOCK_CLOCK_SETTLE_H

#include "daemon/core/clock/clock.h"

/* Call it before the step, which `client` takes on `clock`. */
void clock_settle_begin(struct client *client, const struct clock *clock);

/* Call it after the step. It sends the probes. */
void clock_settle_end(struct client *client, const struct clock *clock);

/* Notes a client's answer to a probe: it has handled all events that came before that probe. */
void clock_settle_note_probed(struct client *client, uint64_t probe);

/*
 * Returns how many probes and tasks the client's latest step is known to wait for. The search is
 * bounded, so a count above 0 is only a hint, but 0 means that the step has settled.
 */
uint64_t clock_settle_count_open(struct client *client);

#endif
