/*
 * Who gets into which space, and what they may do there; and the log of what operators have done.
 * The rules themselves are in the configuration (daemon/config/config.h).
 */
#ifndef DAEMON_SERVICE_ACCESS_H
#define DAEMON_SERVICE_ACCESS_H

#include "common/digest.h"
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
    PRINCIPAL_TOKEN,  /* whoever has shown a token's secret */
};

enum {
    PEER_ADDRESS_SIZE = 56 /* room for "[IPV6]:PORT" */
};

/* Whose rights a session has. A zeroed principal is nobody, and not root. */
struct principal {
    enum principal_kind kind;
    uint32_t pid;            /* only for logs and listings */
    struct credentials user; /* of PRINCIPAL_UNIX. Its groups must outlast the session */
    struct digest token;     /* of PRINCIPAL_TOKEN: the hash of the secret */

    /* What is known of a peer on the network. Such a peer is nobody until its Hello says more. */
    char address[PEER_ADDRESS_SIZE]; /* only for logs; "" on the Unix socket */
    bool has_key;
    struct digest key; /* the hash of a public key whose private half the peer has proved to have */
};

/* Whether the session's principal is root or the daemon's own user, whom no rule keeps out. */
bool access_is_privileged(const struct session *session);

/*
 * What the present configuration lets the session's principal do in a space, which need not exist.
 */
enum access access_of_session(const struct session *session, const char *space);

/*
 * Whether a listing of spaces shows this space to the session. The session's own space is left out
 * if nothing but the session is in it.
 */
bool access_may_see(const struct session *session, const struct space_host *host);

/* How many of the spaces that are served the session may read. */
uint64_t access_count_readable(const struct session *session);

/*
 * For a Hello: sets the session's `access` to the space. Refuses, and returns false, if it has
 * none, or if the daemon has reached its limit of clients or spaces. A privileged operator may go a
 * little past those limits.
 */
bool access_check(struct session *session, struct bytes space, bool is_operator,
                  struct result *result);

/*
 * After the configuration has changed: gives each space its new quotas, and closes the sessions
 * that have lost a right.
 */
void access_review(struct service *service);

/* The core's `audit` callback: logs what an operator has done to a clock, a group or a queue. */
void access_audit(const struct client *by, const struct history_entry *entry);

#endif
