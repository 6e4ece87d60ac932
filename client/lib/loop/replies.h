/* Produces the next event. */
#ifndef CLIENT_LIB_LOOP_REPLIES_H
#define CLIENT_LIB_LOOP_REPLIES_H

#include "client/lib/delivery.h"

/*
 * Takes one step, without reading. Returns 1 if it took one, which may have filled in an event;
 * 0 if there is nothing to do until more is read; or -ENOMEM. Release the delivery after a 1.
 * With `stops_for_pull`, it returns -EAGAIN in front of a fire, a start or a task's end that has no
 * callback, and so is meant for timerd_next.
 */
int replies_next(timerd *td, struct delivery *delivery);

bool replies_have_work(const timerd *td);

/* Drops the replies that have been read, when there is no memory for them and no time to wait. */
void replies_skip(timerd *td);

void delivery_release(struct delivery *delivery);

void message_release(struct message *message);

#endif
