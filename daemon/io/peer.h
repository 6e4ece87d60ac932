/* Asks the kernel who is at the other end of a Unix socket. */
#ifndef DAEMON_IO_PEER_H
#define DAEMON_IO_PEER_H

#include "daemon/service/access.h"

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

#endif
