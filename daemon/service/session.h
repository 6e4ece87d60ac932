/*
 * One client's conversation, as bytes in and bytes out.
 *
 * Its connection appends to `input` and sends from `output`, and says so. When either has something
 * new for the connection to do, the session is in its service's `changed` list.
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
    enum access access; /* to its space */
    bool only_looks;    /* its Hello said so */
    bool is_read_only;  /* it only looks, or may only read. It neither takes nor keeps a lease */
    int64_t opened_ns;

    struct space_host *space_host; /* NULL before the handshake, and after an eviction */
    struct list member_link;       /* in the space host's `members` */
    struct client *client;         /* NULL then too, and as soon as a closing session has run */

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
};

void session_init(struct session *session, struct service *service, struct principal principal);
void session_free(struct session *session);

void session_enter_space_host(struct session *session, struct space_host *host);

/* Ends its client in the core. Its replies that wait for the disk are still sent. */
void session_leave_space(struct session *session);

/* The replies that wait for the disk are dropped. */
void session_leave_space_host(struct session *session);

/* Ends it now, because its client has connected again. */
void session_abandon(struct session *session);

/* False once its socket is closed for writing, or the lease of its space has lapsed. */
bool session_may_send(const struct session *session);

#endif
