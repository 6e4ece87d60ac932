/* Asks the kernel who is at the other end of a Unix socket. */
#ifndef DAEMON_IO_PEER_H
#define DAEMON_IO_PEER_H

#include "daemon/service/access.h"

/*
 * In a user namespace, the kernel reports every user or group that the namespace does not map under
 * one "overflow" id, usually 65534. So that id says nothing about a peer, even if it is the
 * daemon's own. These are UNIX_ID_UNKNOWN where all ids are mapped.
 */
struct overflow_ids {
    uint32_t uid;
    uint32_t gid;
};

/* Reads the overflow ids of this process's user namespace from /proc. */
struct overflow_ids peer_find_overflow_ids(void);

/* The number of a peer's supplementary groups, or -1 if the kernel does not report them. */
int peer_count_groups(int fd);

/*
 * The principal of a socket's peer. `groups` has room for `group_count` ids, and the result borrows
 * it. An id that the kernel cannot tell is UNIX_ID_UNKNOWN.
 */
struct principal peer_identify(int fd, struct overflow_ids overflow, uint32_t *groups,
                               size_t group_count);

#endif
