/* Who gets into which space, and what they may do there. */
#ifndef DAEMON_SERVICE_ACCESS_H
#define DAEMON_SERVICE_ACCESS_H

#include "daemon/config/config.h"
#include "daemon/core/inspect/history_entry.h"

struct service;
struct session;
struct space_host;

/* Stands for a user or group that the kernel cannot name. No access rule can list it but "*". */
#define UNIX_ID_UNKNOWN UINT32_MAX

enum principal_kind {
    PRINCIPAL_NOBODY, /* has no right at all, even where a rule says "*" */
    PRINCIPAL_UNIX,   /* a process on this host, as the kernel reports it on the Unix socket */
};

/* Whose rights a session has. A zeroed principal is nobody, and not root. */
struct principal {
    enum principal_kind kind;
    uint32_t pid;            /* only for logs and listings */
    struct credentials user; /* of PRINCIPAL_UNIX. Its groups must outlast the session */
};

/* Root, or the daemon's own user. */
bool access_is_privileged(const struct session *session);

enum access access_of_session(const struct session *session, const char *space);

/* Whether a session may learn that a space is there. Its own counts only if it holds something. */
bool access_may_see(const struct session *session, const struct space_host *host);
uint64_t access_count_readable(const struct session *session);

/* Refuses a greeting for lack of rights or of room. Otherwise it sets the session's `access`. */
bool access_check(struct session *session, struct bytes space, bool is_operator,
                  struct result *result);

/* After the configuration has changed: ends the sessions that have lost a right. */
void access_review(struct service *service);

/* The core's `audit` callback: logs what an operator has done to a clock, a group or a queue. */
void access_audit(const struct client *by, const struct history_entry *entry);

#endif
