/* A request's way from its frame to its handler, and from there to its answer. */
#ifndef DAEMON_SERVICE_REQUEST_REQUEST_H
#define DAEMON_SERVICE_REQUEST_REQUEST_H

#include "daemon/service/session.h"

/* Returns false if the request has to wait, and is to be handled again after EVENT_RETRY. */
bool request_handle(struct session *session, struct bytes body);

#endif
