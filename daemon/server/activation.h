/* The listening socket that a service manager may pass, by the protocol of sd_listen_fds(3). */
#ifndef DAEMON_SERVER_ACTIVATION_H
#define DAEMON_SERVER_ACTIVATION_H

#include <stdbool.h>

/*
 * If the manager passed a socket, replaces `*path`, which may be NULL, with that socket's. Returns
 * false, having logged why, if what it passed is of no use.
 */
bool activation_take_socket(const char **path);

/* The socket that was taken, which is listening and does not block; or -1. */
int activation_socket(void);

#endif
