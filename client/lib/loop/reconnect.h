/* The life of the connection: greeting the daemon, losing it, and trying again. */
#ifndef CLIENT_LIB_LOOP_RECONNECT_H
#define CLIENT_LIB_LOOP_RECONNECT_H

#include "client/lib/delivery.h"

int reconnect_open(timerd *td, const char *path, int64_t patience_ns);
void reconnect_and_send(timerd *td);
void reconnect_on_welcome(timerd *td, const Timerd__Answer *answer, struct delivery *delivery);
void reconnect_on_answer(timerd *td, const Timerd__Answer *answer, struct delivery *delivery);
void reconnect_on_break(timerd *td, struct delivery *delivery);
void reconnect_abandon(timerd *td, const char *message);
void reconnect_say_goodbye(timerd *td);

#endif
