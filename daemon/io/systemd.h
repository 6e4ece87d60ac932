/*
 * What the daemon tells a service manager, by the protocol of sd_notify(3). Without a manager,
 * every call does nothing.
 */
#ifndef DAEMON_IO_SYSTEMD_H
#define DAEMON_IO_SYSTEMD_H

#include <event2/event.h>

#include "daemon/service/service.h"

/* Whether standard error is connected to systemd's journal. */
bool systemd_journal_has_stderr(void);

/* Takes the socket, if one was passed. Returns false, having logged why, if it is of no use. */
bool systemd_take_socket(void);

/* The path of the socket that was taken, or NULL. */
const char *systemd_socket_path(void);

/* The socket that was taken, which is listening and does not block; or -1. */
int systemd_socket(void);

/* From now until the daemon is ready, asks for more time whenever it has worked. */
void systemd_notify_starting(void);

/* From now on the loop feeds the watchdog. Returns false, having logged why, if it cannot. */
bool systemd_notify_ready(struct event_base *base, const struct service *service);

void systemd_notify_reloading(void);
void systemd_notify_reloaded(void);

/* Ends what the calls above began, whether or not the daemon became ready. */
void systemd_notify_stopping(void);

#endif
