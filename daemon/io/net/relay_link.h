/*
 * The link of a relayed session: dials the relay's target, and moves bytes between that transport
 * and the relay. All decisions are the relay's (daemon/service/relay/relay.h).
 */
#ifndef DAEMON_IO_NET_RELAY_LINK_H
#define DAEMON_IO_NET_RELAY_LINK_H

struct connections;
struct relay;

/* The part of a connection that is used once its session is relayed. It starts zeroed. */
struct relay_link {
    struct connections *all;
    struct relay *relay;
    struct transport *transport; /* NULL before the link is dialled, and after it is closed */
};

/* For a session in `changed` whose relay is running: dials, sends or closes, as the relay needs. */
void relay_link_tend(struct relay_link *link, struct connections *all, struct relay *relay);

/* Does nothing if the link is not open. */
void relay_link_close(struct relay_link *link);

#endif
