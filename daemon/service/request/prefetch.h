/* Looks at the requests that wait in a session's input, to prefetch what they will need. */
#ifndef DAEMON_SERVICE_REQUEST_PREFETCH_H
#define DAEMON_SERVICE_REQUEST_PREFETCH_H

#include "common/buffer.h"
#include "daemon/core/client.h"

/* Returns how many requests it looked at. */
int prefetch_requests(const struct client *client, struct buffer input);

#endif
