/*
 * Produces the handle's events, one step at a time, from the replies that have been read and from
 * what the mirrors still have to report. It does not read the socket, and runs no callback.
 */
#ifndef CLIENT_LIB_LOOP_REPLIES_H
#define CLIENT_LIB_LOOP_REPLIES_H

#include "client/lib/delivery.h"

/*
 * Takes one step, which is the first of these that is possible:
 * 1. Report the end of a timer.
 * 2. Review a held fire.
 * 3. Report the end of a task or push of which the daemon will say nothing.
 * 4. Handle the next reply, or the next part of the present one.
 * 5. Once the replies of a broken link have all been handled, report the break.
 * 6. Once the link is down for good, end one thing that is still open.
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

#endif
