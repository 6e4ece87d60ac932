/*
 * The daemon's sockets: those of its clients, the one that it listens on, and the metrics port.
 *
 * A connection moves bytes between its transport (transport.h) and its session
 * (daemon/service/session_io.h), and is freed when that session is over.
 */
#ifndef DAEMON_IO_CONNECTION_H
#define DAEMON_IO_CONNECTION_H

#include "daemon/io/net/relay_link.h"
#include "daemon/io/net/tls.h"
#include "daemon/service/session.h"

struct connection {
    struct session session;
    struct transport *transport;
    struct relay_link relay_link;
    struct connections *all;
    struct list link;
    struct list stranger_link;
    uint8_t source;    /* of a stranger: a hash of where it comes from */
    uint32_t groups[]; /* the principal's supplementary groups */
};

struct connections {
    struct event_base *base;
    struct service *service;
    struct tls *tls;           /* NULL unless the daemon has a port or an upstream */
    struct upstream *upstream; /* or NULL */
    struct list all;
    struct list strangers; /* the oldest first: see connections_next_stranger */
    uint64_t count;        /* of the connections, and of their relays' links */
    uint64_t most;         /* connections that there are descriptors for */
    /*
     * In a user namespace, the kernel reports every user or group that the namespace does not map
     * under one "overflow" id, usually 65534. So that id says nothing about a peer, even if it is
     * the daemon's own. These are UNIX_ID_UNKNOWN where all ids are mapped.
     */
    uint32_t overflow_uid;
    uint32_t overflow_gid;
    bool lacks_groups; /* the log has said that the kernel does not report clients' groups */
};

/* Starts with no connection. It reads the limit on descriptors, so raise that first. */
void connections_init(struct connections *connections, struct event_base *base,
                      struct service *service);

/*
 * Takes over a non-blocking Unix socket, and starts a session for it. It closes the socket if there
 * is no descriptor or memory to spare.
 */
void connections_add(struct connections *connections, int fd);

/* As connections_add for a socket from the port (net/port.h), which has seen to the descriptors. */
void connections_add_stranger(struct connections *connections, int fd, const struct principal *peer,
                              uint8_t source);

/*
 * Walks the connections from the port that have not shown who they are, from NULL to NULL. It takes
 * those that have out of `strangers`.
 */
struct connection *connections_next_stranger(struct connections *connections,
                                             const struct connection *previous);

/* Closes and frees a stranger, to make room. */
void connection_evict(struct connection *stranger);

/* Tells a client that there is no descriptor to spare for it, and closes its socket. */
void connections_turn_away(struct connections *connections, int fd);

/* After a turn: makes one write for each session that has output, and frees those that are over. */
void connections_flush(struct connections *connections);

/* Tells each client `why`, as far as its socket takes that at once, and closes them all. */
void connections_close(struct connections *connections, const char *why);

/* ---- Who a client is (peer.c) ---------------------------------------------------------------- */

/* Reads the overflow ids of this process's user namespace from /proc. */
void peer_find_overflow_ids(struct connections *all);

/*
 * The number of a peer's supplementary groups. If the kernel does not report them it is 0, and the
 * first time the log says so.
 */
size_t peer_count_groups(struct connections *all, int fd);

/*
 * The principal of a socket's peer. `groups` has room for `group_count` ids, and the result borrows
 * it. An id that the kernel cannot tell is UNIX_ID_UNKNOWN.
 */
struct principal peer_identify(const struct connections *all, int fd, uint32_t *groups,
                               size_t group_count);

/* ---- The listening socket (listener.c) ------------------------------------------------------- */

/*
 * Listens on `path`, or on the socket that systemd has passed. Logs why and returns NULL if it
 * cannot, as when another daemon has the path.
 */
struct listener *listener_open(const char *path, struct connections *connections);

/* Stops listening, and removes the socket unless it is systemd's. NULL is ignored. */
void listener_close(struct listener *listener);

#endif
