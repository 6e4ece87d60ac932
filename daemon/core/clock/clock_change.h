/*
 * Changes to how a clock runs: its scale, its pause, and the time that it skips while the daemon is
 * down. Any change to a clock's reading or speed goes between group_ops_save_reading and
 * clock_note_change.
 */
#ifndef DAEMON_CORE_CLOCK_CLOCK_CHANGE_H
#define DAEMON_CORE_CLOCK_CLOCK_CHANGE_H

#include "daemon/core/clock/clock.h"
#include "daemon/core/plan.h"

/*
 * These plan a change of a clock's speed against its parent, and of its pause. Its reading does not
 * jump.
 */
void clock_scale_prepare(struct plan *plan, struct target target, int64_t scale,
                         struct result *result);

void clock_pause_prepare(struct plan *plan, struct target target, bool paused,
                         struct result *result);

/*
 * For a space that has just been loaded: sets each clock that `freezes` back to what it read at
 * `stopped`, the moment when the daemon went down.
 */
void clocks_skip_downtime(struct space *space, struct moment stopped);

/*
 * Call it after changing a clock's reading or speed. It updates the deadlines above the clock, and
 * has the clock's followers and the store told.
 */
void clock_note_change(struct clock *clock);

#endif
