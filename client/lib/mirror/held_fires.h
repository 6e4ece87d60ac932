/*
 * Fires that were on their way when this handle cancelled, replaced or paused their timer.
 *
 * The daemon answers in order, so a fire that arrives before such a request's answer left before
 * the request was applied. It is held until the answer. Then it is dropped if the timer was ended,
 * kept if it was paused, and delivered if the request was refused.
 *
 * If that was its last fire, the daemon no longer has the timer. The library then plays the
 * daemon's part: it can still be cancelled, paused, resumed and fired, and the answer is "ok".
 *
 * Fires that are let go together are delivered in the order that they came.
 */
#ifndef CLIENT_LIB_MIRROR_HELD_FIRES_H
#define CLIENT_LIB_MIRROR_HELD_FIRES_H

#include "client/lib/link/outbox.h"
#include "client/lib/mirror/timers.h"

/* Returns 1 if it has kept a copy of the fire, 0 if that is to be delivered, or -ENOMEM. */
int held_fires_hold(timerd *td, struct timer *timer, const timerd_fire *fire, bool forced);

/* May change the answer. Returns false, having changed nothing, without memory. */
bool held_fires_on_answer(timerd *td, struct slot *slot, timerd_answer *answer);
enum handling held_fires_on_group_state(timerd *td, const Timerd__GroupState *state);

/* What kept back the fires of a timer, of a group, or on and below a clock may have changed. */
void held_fires_review(timerd *td, const struct timer *timer);
void held_fires_review_group(timerd *td, struct bytes group);
void held_fires_review_clock(timerd *td, const struct mirrored_clock *clock);

/*
 * Looks at one fire that is under review, and may make an event. Returns 1, 0 if there is none, or
 * fails as replies_next does.
 */
int held_fires_release_one(timerd *td, struct delivery *delivery);

void held_fires_drop(struct timer *timer);

/*
 * Whether an unanswered request may end or pause the timer: 1, 0 or -ENOMEM. For one with fires
 * kept back a resume counts too, so that those of a whole group are let go together.
 */
int claims_cover(timerd *td, const struct timer *timer);

void claims_free(timerd *td);

#endif
