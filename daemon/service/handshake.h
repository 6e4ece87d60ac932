/* A session's first request: it joins a space, and may take up where an earlier connection left
 * off. */
#ifndef DAEMON_SERVICE_HANDSHAKE_H
#define DAEMON_SERVICE_HANDSHAKE_H

#include "daemon/service/session.h"

/* Answers it, and the session then has a client or is closing. Returns false if it has to wait. */
bool handshake_handle(struct session *session, const Timerd__Request *request);

#endif
