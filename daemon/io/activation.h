/* The listening socket that a service manager may pass, by the protocol of sd_listen_fds(3). */
#ifndef DAEMON_IO_ACTIVATION_H
#define DAEMON_IO_ACTIVATION_H

#include <stdbool.h>

/* Takes the socket, if one was passed. Returns false, having logged why, if it is of no use. */
bool activation_take_socket(void);

/* The path of the socket that was taken, or NULL. */
const char *activation_path(void);

/* The socket that was taken, which is listening and does not block; or -1. */
int activation_socket(void);

#endif
