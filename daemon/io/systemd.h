/*
 * What the daemon and systemd, or another service manager, say to each other: the sockets that are
 * passed by the protocol of sd_listen_fds(3), and notifications by that of sd_notify(3). Without a
 * manager, no call has any effect.
 */
#ifndef DAEMON_IO_SYSTEMD_H
#define DAEMON_IO_SYSTEMD_H

#include <event2/event.h>

#include "daemon/service/service.h"

/* Whether standard error is connected to systemd's journal. */
bool systemd_journal_has_stderr(void);

/*
 * Takes the sockets that were passed. Returns false, having logged why, unless they all listen, and
 * are at most one Unix socket and one TCP socket.
 */
bool systemd_take_socket(void);

/* The path of the Unix socket that was taken, or NULL. */
const char *systemd_socket_path(void);

/* The Unix socket and the TCP socket that were taken, or -1. They do not block. */
int systemd_socket_fd(void);
int systemd_port_fd(void);

/* From now until the daemon is ready, asks for more time to start whenever it has done work. */
void systemd_notify_starting(void);

/*
 * Says that the daemon is ready, and from now on has the loop feed the watchdog. Returns false,
 * having logged why, if it cannot.
 */
bool systemd_notify_ready(struct event_base *base, const struct service *service);

/* Say that a reload of the configuration begins, and that it is over. */
void systemd_notify_reloading(void);
void systemd_notify_reloaded(void);

/* Says that the daemon is stopping, whether or not it became ready, and ends the notifications. */
void systemd_notify_stopping(void);

#endif
