/* A request's way from its frame to its handler, and from there to its answer. */
#ifndef DAEMON_SERVER_REQUESTS_H
#define DAEMON_SERVER_REQUESTS_H

#include "daemon/server/session.h"

/* Returns false if the request has to wait, and is to be handled again after EVENT_RETRY. */
bool request_handle(struct session *session, struct bytes body);

#endif
