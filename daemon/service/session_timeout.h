/*
 * Drops the sessions that hold on to a descriptor and memory without getting anywhere: those that
 * do not say Hello, do not finish a frame, or do not read their last replies.
 */
#ifndef DAEMON_SERVICE_SESSION_TIMEOUT_H
#define DAEMON_SERVICE_SESSION_TIMEOUT_H

#include "daemon/service/service.h"

#define HANDSHAKE_TIMEOUT_NS (10 * NS_PER_SECOND)
/* Long enough for a game that sent half a message just before it loaded a level. */
#define FRAME_TIMEOUT_NS (60 * NS_PER_SECOND)

/* Gives a new session HANDSHAKE_TIMEOUT_NS for its Hello. */
void session_timeout_start(struct session *session);

/*
 * After a session has had its turn: starts or stops its FRAME_TIMEOUT_NS. That starts afresh if the
 * turn has handled a message.
 */
void session_timeout_update(struct session *session, bool took_a_message);

/* The boot time of the earliest timeout, or TIME_NEVER. */
int64_t session_timeouts_next(const struct service *service);

/* Drops the sessions whose time is up. */
void session_timeouts_enforce(struct service *service);

#endif
