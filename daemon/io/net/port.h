/*
 * The daemon's TLS port: it listens, has the key, and accepts connections.
 *
 * Anybody who reaches the port can connect. Until its Hello has shown who it is, a connection is a
 * stranger, and there is room for only so many of those. When that is full, a stranger that stalls
 * makes way, from the address that has the most. If none stalls, new connections wait in the
 * kernel.
 */
#ifndef DAEMON_IO_NET_PORT_H
#define DAEMON_IO_NET_PORT_H

#include "daemon/io/connection.h"

/*
 * Listens on the port that systemd has passed, or else on `listen`, loads the key, and tells the
 * service. `connections` must have its `tls`. Returns NULL, having logged why, if it cannot.
 */
struct port *port_open(struct connections *connections);

/* After a reload: reads the key and the certificate again. Bad ones are logged, and not used. */
void port_reload(struct port *port);

/* Stops listening. NULL is ignored. */
void port_close(struct port *port);

/* The address at which others reach a daemon with these settings. False if they name no port. */
bool port_advertised(const struct config *config, char address[static PORT_ADDRESS_SIZE]);

#endif
