/* The connection to the daemon: making it, moving bytes, and losing it. */
#ifndef CLIENT_LIB_LINK_LINK_H
#define CLIENT_LIB_LINK_LINK_H

#include "client/lib/delivery.h"

/* Buffers the greeting, and tries to connect. `path` may be NULL for the default places. */
int link_open(timerd *td, const char *path, int64_t patience_ns);

/* An inherited socket does not count, so a child never sends, reads or polls on it. */
static inline bool link_has_socket(const timerd *td)
{
    return td->link.fd >= 0 && !handle_is_inherited(td);
}

/* Connects if it is time to try, and sends as much as the socket takes. */
void link_send(timerd *td);

/* For a request that must leave in the middle of a dispatch. It does no part of a reconnect. */
void link_send_requests(timerd *td);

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
void link_abandon(timerd *td, const char *message);

/* As if it had been cut just before the reply that is being handled. */
void link_start_over(timerd *td, const char *message);

void link_on_welcome(timerd *td, const Timerd__Answer *answer, struct delivery *delivery);

/* Once all that came has been handled. */
void link_report_down(timerd *td, struct delivery *delivery);

#endif
