/* A client's socket: it moves bytes between the kernel and the client's session. */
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
    uint64_t most; /* that there are descriptors for */
    struct overflow_ids overflow_ids;
    bool lacks_groups; /* the log has said that the kernel does not report them */
};

void connections_init(struct connections *connections, struct event_base *base,
                      struct service *service);

/* Takes a non-blocking socket, and closes it if there is no room. */
void connections_add(struct connections *connections, int fd);

/* Takes a socket for which there is no descriptor to spare, and tells the client so. */
void connections_turn_away(struct connections *connections, int fd);

/* After a turn: one write for each session that has output, and the end of those that are over. */
void connections_flush(struct connections *connections);

/* Tells each client why, as far as its socket takes that at once, and closes them all. */
void connections_close(struct connections *connections, const char *why);

#endif
