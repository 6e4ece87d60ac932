/*
 * How long the handle follows a durable clock, which costs memory here and in the daemon.
 *
 * One that the application has created or followed is pinned until it unfollows it. Any other is
 * followed while a timer or a clock below needs it. After that it is idle, and only the most
 * recently used idle clocks are kept: the next timer is likely to be on one of those.
 */
#ifndef CLIENT_LIB_MIRROR_FOLLOWING_H
#define CLIENT_LIB_MIRROR_FOLLOWING_H

#include "client/lib/mirror/clocks.h"

/* The clock may have become idle, or ceased to be; or it has been read. */
void following_note_use(timerd *td, struct mirrored_clock *clock);

/* Takes it out of the idle clocks, if it is there. */
void following_leave_idle(timerd *td, struct mirrored_clock *clock);

/* For a ClockCreate or a ClockFollow. Returns false, having changed nothing, without memory. */
bool following_on_answer(timerd *td, const Timerd__Answer *answer, bool internal);

#endif
