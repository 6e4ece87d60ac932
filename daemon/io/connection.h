/*
 * The clients' sockets. A connection moves bytes between the kernel and its session
 * (daemon/service/session_io.h), and is freed when that session is over.
 */
#ifndef DAEMON_IO_CONNECTION_H
#define DAEMON_IO_CONNECTION_H

#include <event2/event.h>

#include "daemon/io/peer.h"
#include "daemon/service/service.h"

struct connections {
    struct event_base *base;
    struct service *service;
    struct list all;
    uint64_t count;
    uint64_t most; /* connections that there are descriptors for */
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
 * Takes over a non-blocking socket, and starts a session for it. It closes the socket if there is
 * no descriptor or memory to spare.
 */
void connections_add(struct connections *connections, int fd);

/* Tells a client that there is no descriptor to spare for it, and closes its socket. */
void connections_turn_away(struct connections *connections, int fd);

/* After a turn: makes one write for each session that has output, and frees those that are over. */
void connections_flush(struct connections *connections);

/* Tells each client `why`, as far as its socket takes that at once, and closes them all. */
void connections_close(struct connections *connections, const char *why);

#endif
