/*
 * The upstream of a daemon that has one: how it is dialled, and whether it can be reached.
 *
 * Relays find that out as they are used. When there are none, a probe does: a connection that is
 * closed as soon as the upstream has proved who it is. The daemon probes while the upstream cannot
 * be reached, and when a client asks whether it is ready. If it has a metrics port, whose /readyz
 * may be asked at any time, it always probes.
 */
#ifndef DAEMON_IO_NET_UPSTREAM_H
#define DAEMON_IO_NET_UPSTREAM_H

#include "daemon/io/connection.h"

/*
 * Has the service relay every session to the URL in its configuration. Returns NULL, having logged
 * why, if it cannot.
 */
struct upstream *upstream_open(struct connections *connections);

/* Every session must have been freed. NULL is ignored. */
void upstream_close(struct upstream *upstream);

/*
 * Reads the certificates that the URL trusts, if it has no pin. Returns false, having logged why,
 * and then keeps those from before. NULL is ignored.
 */
bool upstream_load_roots(struct upstream *upstream);

/* As tls_dial. */
struct transport *upstream_dial(struct upstream *upstream, struct transport_owner owner);

/* After a relay has ended: plans the next probe, if one is needed. NULL is ignored. */
void upstream_watch(struct upstream *upstream);

/* After each turn: starts a probe if a Hello waits for one. NULL is ignored. */
void upstream_probe_if_wanted(struct upstream *upstream);

#endif
