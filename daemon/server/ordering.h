/* Which replies rest on a durable change, and so must wait until it is on disk. */
#ifndef DAEMON_SERVER_ORDERING_H
#define DAEMON_SERVER_ORDERING_H

#include "daemon/server/session.h"

/* For an event that is about to be sent. */
enum order ordering_of_event(struct session *session, const struct event *event);

/* For the answer to the session's open request. */
enum order ordering_of_answer(const struct session *session, const struct result *result);

/* See Reply.paired in the protocol. */
bool ordering_is_paired(const struct session *session, const struct event *event);

#endif
