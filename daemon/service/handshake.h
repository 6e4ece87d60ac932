/*
 * A session's first request, the Hello: it joins a space, and may take up where an earlier
 * connection of the same client left off.
 *
 * The normal path:
 * 1. The Hello's version, names and required features are checked.
 * 2. The principal's rights to the space are checked, and the limits on clients and spaces.
 * 3. The space is found or made. In a fleet, this daemon must first hold the space's lease, so the
 *    Hello may have to wait. It is then handled again from step 1.
 * 4. The session gets a client in the core. A Hello with a session id also gets the reply cache of
 *    that id, from which resent requests are answered. An older connection with that id is ended.
 * 5. The answer carries a Welcome.
 *
 * The ways in which it fails:
 * - Any step can refuse. The answer then says why, and the session is closed.
 * - A client resumes, but its reply cache is gone, because the client was away too long or this is
 *   another store. It is let in, and its resent requests are answered with UNKNOWN.
 * - No Hello comes in time, and the session is dropped (session_timeout.h).
 */
#ifndef DAEMON_SERVICE_HANDSHAKE_H
#define DAEMON_SERVICE_HANDSHAKE_H

#include "daemon/service/session.h"

/*
 * Answers a session's first request, after which the session has a client or is closing. Returns
 * false, without an answer, if the request has to wait for a lease.
 */
bool handshake_handle(struct session *session, const Timerd__Request *request);

#endif
