/* Drops connections that hold on to a descriptor and memory without getting anywhere. */
#ifndef DAEMON_SERVICE_SESSION_TIMEOUT_H
#define DAEMON_SERVICE_SESSION_TIMEOUT_H

#include "daemon/service/service.h"

#define HANDSHAKE_TIMEOUT_NS (10 * NS_PER_SECOND)
/* Long enough for a game that sent half a message just before it loaded a level. */
#define FRAME_TIMEOUT_NS (60 * NS_PER_SECOND)

void session_timeout_start(struct session *session);

/* After its requests have had their turn. */
void session_timeout_update(struct session *session, bool took_a_message);

/* In boot time, or TIME_NEVER. */
int64_t session_timeouts_next(const struct service *service);
void session_timeouts_enforce(struct service *service);

#endif
