/* A session's first request: it joins a space, and may take up where an earlier connection left
 * off. */
#ifndef DAEMON_SERVER_GREETING_H
#define DAEMON_SERVER_GREETING_H

#include "daemon/server/session.h"

/* Answers it, and the session then has a client or is closing. Returns false if it has to wait. */
bool greeting_handle(struct session *session, const Timerd__Request *request);

#endif
