/*
 * A session is one client's conversation with the daemon, from its connection to its end.
 *
 * The normal path:
 * 1. The connection calls session_init, and from then on moves bytes in and out (session_io.h).
 * 2. The first request is a Hello (handshake.c). The session enters a space host, and gets a
 *    `client` in that space's core.
 * 3. Each turn handles some of its requests, in order (turn.c). Answers and events are appended to
 *    its output, at once or after a commit (reply/reply_order.h).
 * 4. The client shuts its socket. When its last request has been handled, the session is `closing`
 *    and leaves its space, which ends its ephemeral timers, clocks and tasks.
 * 5. When its last reply has been sent, session_is_over says so, and the connection frees it.
 *
 * A session that is relayed enters no space, and its turns only pass frames on (relay/relay.h).
 *
 * The other ways in which it ends:
 * - It is closed, after a reply that says why: its Hello was refused, it sent a frame that is too
 *   long, a reload took away its rights, or its space left this daemon.
 * - It is dropped, with only a line in the log: it read too slowly, it ran into a timeout
 *   (session_timeout.c), or there was no memory for its messages.
 * - Its socket fails for writing. The requests that had arrived still take effect.
 * - It is abandoned, because its client has connected again.
 */
#ifndef DAEMON_SERVICE_SESSION_H
#define DAEMON_SERVICE_SESSION_H

#include "daemon/service/access.h"
#include "daemon/service/request/request_state.h"
#include "daemon/service/service.h"
#include "daemon/service/session_io.h"

struct session {
    struct service *service;
    struct principal principal;
    char space_name[LABEL_BYTES_MAX + 1]; /* that its Hello asked for */
    enum access access;                   /* to that space */
    struct list admitted_link;            /* in the service's `admitted`, once it has any access */
    bool only_looks;                      /* its Hello said so */
    bool is_read_only; /* it only looks, or may only read. It neither takes nor keeps a lease */
    bool is_guest;     /* its Hello said so */
    bool is_confined;  /* no listing or count shows it another space than its own */
    bool is_operator;  /* it is timerctl, run by a privileged user */
    int64_t opened_ns;
    uint64_t attempt; /* see Resumption.attempt in the protocol */

    struct space_host *space_host; /* NULL before the handshake, and after an eviction */
    struct list member_link;       /* in the space host's `members` */
    struct client *client;         /* NULL then too, and once it has left its space */

    /* Whether and when a turn handles its requests. */
    struct list runnable_link; /* in the service's `light` or `heavy` */
    bool is_heavy;             /* it had much to do in its last turn */
    bool waiting;              /* its next request waits for EVENT_RETRY, or for a lease */
    bool awaits_store;         /* the store will bring the answer to its open request */
    bool closing;              /* it takes no more requests */

    struct io_state io;
    struct request_state request;
    struct reply_state reply;
    struct fleet_state fleet;
    struct relay *relay;        /* NULL unless another daemon is to serve it */
    struct heartbeat heartbeat; /* stopped unless its peer is a daemon */
};

/* Starts a session, which has HANDSHAKE_TIMEOUT_NS to say Hello. It must not move afterwards. */
void session_init(struct session *session, struct service *service, struct principal principal);

/* Ends a session in any state, and frees what it holds, but not the struct itself. */
void session_free(struct session *session);

/* Has the next turn handle again the request that has had to wait. */
static inline void session_retry(struct session *session)
{
    session->waiting = false;
    session_wake(session);
}

/*
 * Refuses with STATUS_UNAVAILABLE, because of a fault of the store. The holder of a token is not
 * told the fault, which may name the database's server and user. Returns false.
 */
static inline bool session_refuse_for_store(const struct session *session, const char *fault,
                                            struct result *result)
{
    return REFUSE(result, STATUS_UNAVAILABLE, "%s",
                  session->principal.kind == PRINCIPAL_TOKEN
                      ? "the store cannot be used just now; the daemon's log says why"
                      : fault);
}

/* Makes the session a member of a space host, which it keeps from being freed. */
void session_enter_space_host(struct session *session, struct space_host *host);

/*
 * Ends the session's client in the core, with its listings and whatever it awaits from the store.
 * The session stays a member of its space host, so its replies that wait for the disk are still
 * sent. It does nothing if there is no client.
 */
void session_leave_space(struct session *session);

/*
 * Leaves the space, and then the space host too, which may be freed by that. The replies that wait
 * for the disk are dropped.
 */
void session_leave_space_host(struct session *session);

/* Ends the session and its client at once, because that client has connected again. */
void session_abandon(struct session *session);

/*
 * Whether the connection may send the output. It may not once the socket is closed for writing, or
 * once the lease of the session's space has lapsed.
 */
bool session_may_send(const struct session *session);

/* ---- The first request (handshake.c) --------------------------------------------------------- */

/*
 * Answers a session's first request, after which the session has a client, is relayed or is
 * closing. Returns false, without an answer, if the request has to wait for a lease.
 */
bool handshake_handle(struct session *session, const Timerd__Request *request);

#endif
