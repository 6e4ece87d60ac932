/*
 * What the files of loop/ offer to each other and to api/. This layer drives the handle: it keeps
 * the connection up, reads the replies, and turns them into events. dispatch.c has the public calls
 * that run it, and is the place to start reading. Each file opens with how it works.
 */
#ifndef CLIENT_LIB_LOOP_LOOP_H
#define CLIENT_LIB_LOOP_LOOP_H

#include "client/lib/delivery.h"

/* ---- lifetime.c: making a handle, and freeing it once no call uses it */

/* Returns an empty handle that has no connection yet, or NULL without memory. */
timerd *handle_new(void);

/*
 * Closes the handle's descriptors and frees it. It runs no callback, so its timers, tasks and
 * requests must have been ended first.
 */
void handle_free(timerd *td);

/*
 * Every public call that may run callbacks or hand out events goes between handle_enter and
 * handle_leave. Entering ends the loan of the event that timerd_next last returned.
 */
void handle_enter(timerd *td);

/*
 * Returns `result`, or -ECANCELED if the handle has been closed meanwhile. In that case it may have
 * freed the handle, so the caller must not touch it again.
 */
int handle_leave(timerd *td, int result);

/* Like link_update_poller, but first finds out whether any events are waiting. */
void handle_update_poller(timerd *td);

/* ---- replies.c: the next event */

/*
 * Takes one step, which is the first of these that is possible:
 * 1. Report the end of a timer.
 * 2. Review a held fire.
 * 3. Report the end of a task or push of which the daemon will say nothing.
 * 4. Handle the next reply, or the next part of the present one.
 * 5. Once the replies of a broken link have all been handled, report the break.
 * 6. Complete a step of a transaction that will never be sent.
 * 7. Once the link is down for good, end one thing that is still open.
 *
 * `delivery` must be zeroed, or have been released since its last step.
 *
 * Returns 1 if it took a step, which may have filled in an event; release the delivery afterwards.
 * Returns 0 if there is nothing to do until more is read. Fails with -ENOMEM, or with -EAGAIN
 * because of delivery->stops_for_pull, and the same step can then be tried again.
 */
int replies_next(timerd *td, struct delivery *delivery);

/* Whether there is something to handle or report without reading from the socket. */
bool replies_have_work(const timerd *td);

/* Drops the replies that have been read, and ends the link. For a close that has no memory left. */
void replies_skip(timerd *td);

/* Frees what an event borrowed from. Releasing a delivery twice is harmless. */
void delivery_release(struct delivery *delivery);

/* Gives up one reference to a message. NULL is ignored. */
void message_release(struct message *message);

/* ---- route.c: handing a reply to its mirror */

/* Takes one step with message->reply, which may fill in an event. */
enum handling route_reply(timerd *td, struct message *message, struct delivery *delivery);

/* Completes the oldest step of a transaction that will never be sent. There must be one. */
enum handling route_dropped_step(timerd *td, struct delivery *delivery);

/*
 * For a link that is down for good: ends one open request, timer or task, in that order. Enters
 * LINK_DOWN when none is left.
 */
void route_end_one(timerd *td, struct delivery *delivery);

/* ---- reconnect.c: the states of the link */

/*
 * Buffers the first Hello, and tries to connect. `path` may be NULL for the default paths. Returns
 * 0 or a negative errno value.
 */
int reconnect_open(timerd *td, const char *path, int64_t patience_ns);

/* Connects if an attempt is due, and sends what the socket takes of the restore or the outbox. */
void reconnect_and_send(timerd *td);

/* Handles the answer to a Hello, and may make an event for on_link. */
void reconnect_on_welcome(timerd *td, const Timerd__Answer *answer, struct delivery *delivery);

/*
 * Tells on_link that the link is up, if that is owed. It waits for the default clock's state, so
 * that the callback can read that clock as it could read "real".
 */
void reconnect_report_up(timerd *td, struct delivery *delivery);

/*
 * Call in LINK_BROKEN, once all replies have been handled. Goes on to LINK_WAITING or LINK_ENDING,
 * and may make an event for on_link.
 */
void reconnect_on_break(timerd *td, struct delivery *delivery);

/* Breaks the link as if it had been cut just before the present reply, and tries a new one. */
void reconnect_start_over(timerd *td, const char *message);

/* Ends the link for good, and drops the replies that have been read but not handled. */
void reconnect_abandon(timerd *td, const char *message);

/* Tells the daemon, if that takes no waiting, that it need not expect this handle back. */
void reconnect_say_goodbye(timerd *td);

/* ---- restore.c: giving a new connection what the handle had */

/* Call at a break. Drops any restore that was under way, and holds back the outbox. */
void restore_reset(timerd *td);

/* Call at the Welcome that follows a break. */
void restore_begin(timerd *td);

/*
 * Sends one portion, so that restoring a million timers does not hold up a frame of the game. After
 * the last portion it lets the outbox go on. Without memory it breaks the link.
 */
void restore_send_portion(timerd *td);

#endif
