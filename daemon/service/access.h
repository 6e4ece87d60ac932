/* Who gets into which space, and what they may do there. */
#ifndef DAEMON_SERVICE_ACCESS_H
#define DAEMON_SERVICE_ACCESS_H

#include "daemon/service/session.h"

/* Root, or the daemon's own user. */
bool admission_is_privileged(const struct session *session);

enum access admission_access(const struct session *session, const char *space);

/* Whether a session may learn that a space is there. Its own counts only if it holds something. */
bool admission_may_see(const struct session *session, const struct realm *realm);
uint64_t admission_count_readable(const struct session *session);

/* Refuses a greeting for lack of rights or of room. Otherwise it sets the session's `access`. */
bool admission_check(struct session *session, struct bytes space, bool is_operator,
                     struct result *result);

/* After the configuration has changed: ends the sessions that have lost a right. */
void admission_review(struct service *service);

#endif
