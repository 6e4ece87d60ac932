/* The connection to the daemon: making it, moving bytes, and losing it. */
#ifndef CLIENT_LIB_LINK_LINK_H
#define CLIENT_LIB_LINK_LINK_H

#include "client/lib/handle.h"

int link_connect(struct link *link);

/* An inherited socket does not count, so a child never sends, reads or polls on it. */
static inline bool link_has_socket(const timerd *td)
{
    return td->link.fd >= 0 && !handle_is_inherited(td);
}

/* For a request that must leave in the middle of a dispatch. It does no part of a reconnect. */
void link_send_requests(timerd *td);

size_t link_send_bytes(timerd *td, const uint8_t *bytes, size_t size);

bool link_can_restore(const timerd *td);

bool link_has_unsent(const timerd *td);

/* One read. Returns 1 if there may be more to read, 0 if not, or -ENOMEM. */
int link_receive(timerd *td);

/* Blocks until the socket has something to do, or it is time to connect. Returns 0, -ETIMEDOUT or
 * -EINTR. */
int link_wait(timerd *td, int64_t until_boottime_ns);

/* Makes the application's descriptor say whether there is work. */
void link_update_poller(timerd *td);

/*
 * Closes the socket. What has been read is still handled, unless it is abandoned as nonsense. The
 * link is tried again only after a break with TIMERD_UNAVAILABLE or TIMERD_LIMIT.
 */
void link_break(timerd *td, timerd_status status, const char *message);
void link_end(timerd *td, const char *message);

#endif
