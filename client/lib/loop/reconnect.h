/*
 * The life of the connection: greeting the daemon, losing it, and trying again.
 *
 * The normal path, through the states of enum link_state:
 * 1. GREETING. The socket is connected, and a Hello is sent. The first Hello is request 1 of the
 *    outbox, and the application's requests follow it without waiting.
 * 2. UP. The Welcome has come, and on_link is told.
 * 3. BROKEN. The stream has ended, or the daemon has sent a Closing. The replies that were read
 *    before that are still handled.
 * 4. WAITING. on_link is told, and the handle's ephemeral tasks end as lost. Its timers, clocks and
 *    unanswered requests are kept. It tries to connect after 5 ms, and doubles that up to 250 ms.
 * 5. GREETING again. This Hello says how far the earlier connections got, so that the daemon can
 *    tell which requests it has already applied. Nothing else is sent until the Welcome.
 * 6. UP again. restore.h gives the daemon back what the handle had, and then the outbox goes on.
 *
 * The ways in which it fails:
 * - No daemon is listening at timerd_open. With patience, the handle starts in BROKEN; without, the
 *   open fails. Any other error of the first connect fails the open.
 * - The daemon refuses a Hello, or closes the connection, with TIMERD_UNAVAILABLE or TIMERD_LIMIT.
 *   The handle goes on trying. on_link hears of the outage once, and once of a refusal during it.
 * - The new connection breaks too, or either side has no memory for the restore. The next
 *   connection starts the restore afresh.
 * - The daemon gives any other status, or sends nonsense, or the patience runs out. The link is
 *   then down for good. In ENDING, every open request completes as TIMERD_UNKNOWN, and every timer
 *   and task ends. DOWN follows.
 */
#ifndef CLIENT_LIB_LOOP_RECONNECT_H
#define CLIENT_LIB_LOOP_RECONNECT_H

#include "client/lib/delivery.h"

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

#endif
