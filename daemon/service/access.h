/*
 * Who gets into which space, and what they may do there; and the log of what operators have done.
 * The rules themselves are in the configuration (daemon/config/config.h).
 *
 * A Hello passes two checks: access_identify settles who the client is, and access_check what that
 * principal may do in the space. From then on, each reload reviews the session. A relayed session
 * passes both checks at both daemons, and has the lesser of the two rights.
 */
#ifndef DAEMON_SERVICE_ACCESS_H
#define DAEMON_SERVICE_ACCESS_H

#include "common/digest.h"
#include "daemon/config/config.h"
#include "daemon/core/inspect/history_entry.h"
#include "proto/timerd.pb-c.h"

struct service;
struct session;
struct space_host;

/* Stands for a user or group that the kernel cannot name. No access rule can list it but "*". */
#define UNIX_ID_UNKNOWN UINT32_MAX

enum principal_kind {
    PRINCIPAL_NOBODY, /* has no right at all, even where a rule says "*" */
    PRINCIPAL_UNIX,   /* a process on this host, as the kernel reports it on the Unix socket */
    PRINCIPAL_TOKEN,  /* whoever has shown a token's secret, here or to a daemon of the fleet */
    PRINCIPAL_RELAYED_USER, /* a process on another host, as its daemon reports it */
};

enum {
    PEER_ADDRESS_SIZE = 56 /* room for "[IPV6]:PORT" */
};

/* Whose rights a session has. A zeroed principal is nobody, and not root. */
struct principal {
    enum principal_kind kind;
    uint32_t pid;            /* only for logs and listings */
    struct credentials user; /* of a process. The groups must outlast the session */
    struct digest token;     /* of PRINCIPAL_TOKEN: the hash of the secret */
    char token_name[TOKEN_NAME_BYTES_MAX + 1]; /* "" for the other kinds */

    /* What a daemon of the fleet has said about its client. */
    bool is_relayed;
    struct {
        enum access most;   /* that its rules allow in the session's space */
        bool is_privileged; /* on its own host */
        uint32_t *groups;   /* the memory of `user.groups`, which the session frees */
        char via[VIA_BYTES_MAX + 1];
    } relayed;

    /* What is known of a peer on the network. Such a peer is nobody until its Hello says more. */
    char address[PEER_ADDRESS_SIZE]; /* only for logs; "" on the Unix socket */
    bool has_key;
    struct digest key; /* the hash of a public key whose private half the peer has proved to have */
};

/* ---- Who the client is (access_greeting.c) --------------------------------------------------- */

/*
 * For a Hello: makes its token, or the client that it relays, the session's principal. Returns
 * false with a refusal, which it logs, or with STATUS_WAIT while the store is asked about a key.
 */
bool access_identify(struct session *session, const Timerd__Hello *hello, struct result *result);

/*
 * Rewrites a copy of an admitted session's Hello for another daemon of the fleet: takes out any
 * secret, and says in `relayed` who the client is. `relayed` borrows from the session.
 */
void access_vouch(const struct session *session, Timerd__Hello *hello, Timerd__Relayed *relayed);

/* ---- The principal (access_principal.c) ------------------------------------------------------ */

/*
 * Whether the principal is root or the daemon's own user on this host, whom no rule keeps out. Only
 * they may act on the daemon or its store as a whole.
 */
bool access_is_privileged(const struct session *session);

/* The principal as listings and the history show it. It borrows from the session. */
struct identity access_identity(const struct session *session);

struct peer_text {
    char text[sizeof "the client with  at " + sizeof(struct identity_text) + PEER_ADDRESS_SIZE];
};

/* For the log: "the client with pid 912", or "the client with token shop at 10.0.0.7:50112". */
struct peer_text access_describe(const struct session *session);

/* Whether to log a message that this session's peer can cause at will. */
bool access_may_complain(const struct session *session);

/* Logs, at a bounded rate, why a session is not let in. */
void access_log_refusal(const struct session *session, const struct result *refusal);

/* ---- What it may do (access.c) --------------------------------------------------------------- */

/*
 * What the present configuration lets the session's principal do in a space, which need not exist.
 * A confined session may do nothing outside its own space.
 */
enum access access_of_session(const struct session *session, const char *space);

/*
 * Whether the session may see only its own space, whatever its Hello says. That is so if the daemon
 * that answers its listings is not the only one with rules for it.
 */
bool access_must_confine(const struct session *session);

/*
 * Whether a listing of spaces shows this space to the session. The session's own space is left out
 * if nothing but the session is in it.
 */
bool access_may_see(const struct session *session, const struct space_host *host);

/* How many of the spaces that are served the session may read. */
uint64_t access_count_readable(const struct session *session);

/*
 * For a Hello: sets the session's `space_name`, and its `access` there. Refuses, and returns false,
 * if it has none, or if the daemon has reached its limit of clients or spaces. A privileged
 * operator may go a little past those limits.
 */
bool access_check(struct session *session, struct bytes space, bool is_operator,
                  struct result *result);

/* Refuses, and returns false, if the daemon may not make or take one more space for the session. */
bool access_check_space_limit(const struct session *session, struct result *result);

/*
 * After the configuration has changed: gives each space its new quotas, and closes the sessions
 * that have lost a right.
 */
void access_review(struct service *service);

/* The core's `audit` callback: logs what an operator has done to a clock, a group or a queue. */
void access_audit(const struct client *by, const struct history_entry *entry);

#endif
