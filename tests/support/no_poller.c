/*
 * Replaces the library's poller in programs that simulate its sockets, and so have no real
 * descriptor to poll.
 */
#include <errno.h>

#include "client/lib/link/transport.h"

int poller_open(struct poller *poller)
{
    (void)poller;
    return -ENOSYS;
}

void poller_close(struct poller *poller)
{
    (void)poller;
}

void poller_set(struct poller *poller, int socket_fd, bool writing, int64_t wake_ns)
{
    (void)poller;
    (void)socket_fd;
    (void)writing;
    (void)wake_ns;
}
