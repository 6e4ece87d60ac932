/* The daemon's socket: claiming its path, and accepting clients. */
#ifndef DAEMON_IO_LISTENER_H
#define DAEMON_IO_LISTENER_H

#include "daemon/io/connection.h"

struct listener;

/*
 * Uses the service manager's socket, if one was taken. Logs why and returns NULL if it cannot
 * listen, as when another daemon has the path.
 */
struct listener *listener_open(const char *path, struct connections *connections);

/* Removes the socket, unless it is the manager's. NULL is ignored. */
void listener_close(struct listener *listener);

#endif
