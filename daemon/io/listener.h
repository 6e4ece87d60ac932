/*
 * The daemon's Unix socket: claims its path, so that only one daemon has it, and accepts clients.
 */
#ifndef DAEMON_IO_LISTENER_H
#define DAEMON_IO_LISTENER_H

#include "daemon/io/connection.h"

struct listener;

/*
 * Listens on `path`, or on the socket that systemd has passed. Logs why and returns NULL if it
 * cannot, as when another daemon has the path.
 */
struct listener *listener_open(const char *path, struct connections *connections);

/* Stops listening, and removes the socket unless it is systemd's. NULL is ignored. */
void listener_close(struct listener *listener);

#endif
