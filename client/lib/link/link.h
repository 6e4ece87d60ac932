/*
 * The socket to the daemon: connecting it, moving bytes over it, and closing it. Only link_wait
 * blocks. This module does not know what the bytes mean, and loop/reconnect.c decides when to
 * connect.
 */
#ifndef CLIENT_LIB_LINK_LINK_H
#define CLIENT_LIB_LINK_LINK_H

#include "client/lib/handle.h"

/*
 * Connects to link->path. If that is "", it tries the default paths, and remembers the one that
 * worked. Returns 0 and enters LINK_GREETING, or returns a negative errno value.
 */
int link_connect(struct link *link);

/* A socket that was inherited through fork does not count, so a child never uses it. */
static inline bool link_has_socket(const timerd *td)
{
    return td->link.fd >= 0 && !handle_is_inherited(td);
}

/*
 * Offers bytes to the socket, and returns how many it took. A failure counts as 0 bytes: it is
 * noticed by link_receive, after the replies that the daemon still sent.
 */
size_t link_send_bytes(timerd *td, const uint8_t *bytes, size_t size);

/*
 * Sends as much of the outbox as the socket takes. It does nothing during a reconnect, so it is
 * safe in the middle of handling a reply.
 */
void link_send_requests(timerd *td);

/*
 * Whether a restore has more to send now. It has not while it awaits the states of the durable
 * clocks: what is on those clocks can be restored only once it is known whether they have jumped.
 */
bool link_can_restore(const timerd *td);

/* Whether there is a socket, and something that could be sent on it now. */
bool link_has_unsent(const timerd *td);

/*
 * Reads once from the socket into td->link.input, and breaks the link at the end of the stream.
 * Returns 1 if there may be more to read, 0 if not, or -ENOMEM.
 */
int link_receive(timerd *td);

/*
 * Blocks until the socket can be read, can take what is unsent, or is due to be connected again.
 * Returns 0, -ETIMEDOUT or -EINTR.
 */
int link_wait(timerd *td, int64_t until_boottime_ns);

/*
 * Arranges that the descriptor of timerd_fd is readable whenever timerd_dispatch has work. Inside a
 * call that runs callbacks it does nothing, because that call does it when it returns.
 */
void link_update_poller(timerd *td);

/*
 * Closes the socket, notes why, and enters LINK_BROKEN. The replies that have been read are still
 * handled. Only a break with TIMERD_UNAVAILABLE or TIMERD_LIMIT is followed by a reconnect, and
 * only if the handle has any patience.
 */
void link_break(timerd *td, timerd_status status, const char *message);

/* Breaks the link for good, with TIMERD_UNAVAILABLE. */
void link_end(timerd *td, const char *message);

#endif
