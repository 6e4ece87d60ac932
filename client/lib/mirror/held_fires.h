/*
 * Holds back fires that were on their way when this handle cancelled, replaced or paused their
 * timer. So the application never sees a fire of a timer after a cancel of it that succeeds.
 *
 * The normal path:
 * 1. The application cancels, replaces or pauses. Until it is answered, that request is a claim on
 *    the timers that it would reach.
 * 2. A fire arrives for a claimed timer. The daemon sends the replies about one timer in order, so
 *    it sent this fire before it applied the request. The fire is copied and held, and the timer's
 *    later fires queue behind it.
 * 3. The answer arrives. If the request ended the timer, its held fires are dropped. Otherwise they
 *    are marked for review.
 * 4. A review delivers a fire unless its timer is paused or has another claim on it. A fire that
 *    stays is reviewed again whenever the timer, its groups or its clocks change. Fires that are
 *    let go together are delivered in the order in which they came.
 *
 * The ways in which it fails, and the special cases:
 * - The request is refused, or only repeats an earlier answer to its once key. The review then
 *   delivers the fires, as if nothing had happened.
 * - The held fire was the timer's last, so the daemon no longer has the timer. The library then
 *   acts for the daemon: the timer can still be cancelled, replaced, paused, resumed and fired, and
 *   a TIMERD_NOT_FOUND from the daemon becomes TIMERD_OK.
 * - A fire that timerd_fire_now forced passes any pause, and takes the fires ahead of it along.
 * - Without memory nothing changes, and the same reply is tried again later.
 * - When the handle closes, or its link is down for good, held fires are dropped.
 *
 * Requests are read back from the outbox and indexed as claims only when a fire arrives while they
 * are unanswered. So a cancel costs nothing extra unless it races with a fire.
 */
#ifndef CLIENT_LIB_MIRROR_HELD_FIRES_H
#define CLIENT_LIB_MIRROR_HELD_FIRES_H

#include "client/lib/link/outbox.h"
#include "client/lib/mirror/timers.h"

/*
 * Holds a fire if it must wait. Returns 1 if it has kept a copy, 0 if the fire is to be delivered
 * now, or -ENOMEM.
 */
int held_fires_hold(timerd *td, struct timer *timer, const timerd_fire *fire, bool forced);

/*
 * Call for the answer to a request that has `concerns_held_fires`. It may change the answer's
 * status, message and count. Returns false, having changed nothing, without memory.
 */
bool held_fires_on_answer(timerd *td, struct slot *slot, timerd_answer *answer);

/* Marks held fires for review: those of a timer, of a group, or on and below a clock. */
void held_fires_review(timerd *td, const struct timer *timer);
void held_fires_review_group(timerd *td, struct bytes group);
void held_fires_review_clock(timerd *td, const struct mirrored_clock *clock);

/*
 * Reviews the oldest fire that is marked, and makes an event of it if it may go. Returns 1, or 0 if
 * none is marked, or fails as replies_next does.
 */
int held_fires_release_one(timerd *td, struct delivery *delivery);

/* Frees a timer's held fires, if it has any, without delivering them. */
void held_fires_drop(struct timer *timer);

/*
 * Whether an unanswered request may end or pause the timer: 1, 0 or -ENOMEM. If the timer has held
 * fires, a resume counts too, so that the fires of a whole group are let go together.
 */
int claims_cover(timerd *td, const struct timer *timer);

#endif
