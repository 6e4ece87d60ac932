/* Who gets into which space, and what they may do there. */
#ifndef DAEMON_SERVICE_ACCESS_H
#define DAEMON_SERVICE_ACCESS_H

#include "daemon/core/inspect/history_entry.h"
#include "daemon/service/session.h"

/* Root, or the daemon's own user. */
bool access_is_privileged(const struct session *session);

enum access access_of_session(const struct session *session, const char *space);

/* Whether a session may learn that a space is there. Its own counts only if it holds something. */
bool access_may_see(const struct session *session, const struct space_host *space_host);
uint64_t access_count_readable(const struct session *session);

/* Refuses a greeting for lack of rights or of room. Otherwise it sets the session's `access`. */
bool access_check(struct session *session, struct bytes space, bool is_operator,
                  struct result *result);

/* After the configuration has changed: ends the sessions that have lost a right. */
void access_review(struct service *service);

/* The core's `audit` callback: logs what an operator has done to a clock, a group or a queue. */
void access_audit(const struct client *by, const struct history_entry *history_entry);

#endif
