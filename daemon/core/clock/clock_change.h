/* Changes to how a clock runs: its scale, its pause, and the daemon's downtime. */
#ifndef DAEMON_CORE_CLOCK_CLOCK_CHANGE_H
#define DAEMON_CORE_CLOCK_CLOCK_CHANGE_H

#include "daemon/core/clock/clock.h"
#include "daemon/core/plan.h"

void clock_scale_prepare(struct plan *plan, struct target target, int64_t scale,
                         struct result *result);

void clock_pause_prepare(struct plan *plan, struct target target, bool paused,
                         struct result *result);

/* Takes the time since `stopped`, when the daemon went down, off the clocks that freeze. */
void clocks_skip_downtime(struct space *space, struct moment stopped);

void clock_note_change(struct clock *clock);

#endif
