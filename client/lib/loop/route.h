/* Hands each reply to the mirror that it concerns. */
#ifndef CLIENT_LIB_LOOP_ROUTE_H
#define CLIENT_LIB_LOOP_ROUTE_H

#include "client/lib/delivery.h"

enum handling route_reply(timerd *td, struct message *message, struct delivery *delivery);
void route_end_one(timerd *td, struct delivery *delivery);

#endif
