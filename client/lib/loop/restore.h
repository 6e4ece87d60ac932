/*
 * Gives a new connection what the handle had. The daemon drops a client's ephemeral things with its
 * connection, so the mirrors send them again as they last knew them, and the unanswered requests
 * follow. enum restore_stage has the order, and RECONNECTING in timerd.proto the rules.
 *
 * The answer to an ephemeral Set may have overtaken the answers to earlier requests. So each timer
 * is restored at its own place among the requests, where an earlier cancel that is sent again
 * cannot reach it.
 *
 * The application goes on running meanwhile, and its new requests wait in the outbox until the
 * restore has been sent. A clock that the daemon refuses is forgotten, a timer ends as lost, and a
 * task in hand is revoked. A refused pause, serve or watch is reported to on_error.
 */
#ifndef CLIENT_LIB_LOOP_RESTORE_H
#define CLIENT_LIB_LOOP_RESTORE_H

#include "client/lib/delivery.h"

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
