/*
 * Hands each reply from the daemon to the mirror that it concerns. A new kind of reply, or an
 * answer that a mirror must see, is added here.
 */
#ifndef CLIENT_LIB_LOOP_ROUTE_H
#define CLIENT_LIB_LOOP_ROUTE_H

#include "client/lib/delivery.h"

/* Takes one step with message->reply, which may fill in an event. */
enum handling route_reply(timerd *td, struct message *message, struct delivery *delivery);

/*
 * For a link that is down for good: ends one open request, timer or task, in that order. Enters
 * LINK_DOWN when none is left.
 */
void route_end_one(timerd *td, struct delivery *delivery);

#endif
