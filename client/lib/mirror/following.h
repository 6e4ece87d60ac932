/*
 * Decides how long the handle follows a durable clock. To follow a clock is to be sent its states,
 * which costs memory here and in the daemon.
 *
 * A clock that the application has created or followed is pinned until it unfollows the clock. Any
 * other clock is followed while a timer or a clock below it needs it. After that it is idle. The
 * most recently used idle clocks are kept, since the next timer is likely to be on one of them.
 */
#ifndef CLIENT_LIB_MIRROR_FOLLOWING_H
#define CLIENT_LIB_MIRROR_FOLLOWING_H

#include "client/lib/mirror/clocks.h"

/*
 * Call when a clock has been read, or may have become idle. It may stop following the idle clock
 * that was used longest ago.
 */
void following_note_use(timerd *td, struct mirrored_clock *clock);

/* Takes the clock out of the list of idle clocks, if it is there. */
void following_leave_idle(timerd *td, struct mirrored_clock *clock);

/*
 * Handles the answer to a ClockCreate or a ClockFollow, which `internal` says was the library's
 * own. Returns false, having changed nothing, without memory.
 */
bool following_on_answer(timerd *td, const Timerd__Answer *answer, bool internal);

#endif
