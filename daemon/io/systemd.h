/*
 * What the daemon tells a service manager, by the protocol of sd_notify(3). Without a manager,
 * every call does nothing.
 */
#ifndef DAEMON_IO_SYSTEMD_H
#define DAEMON_IO_SYSTEMD_H

#include <event2/event.h>

#include "daemon/service/service.h"

/* From now until the daemon is ready, asks for more time whenever it has worked. */
void systemd_notify_starting(void);

/* From now on the loop feeds the watchdog. Returns false, having logged why, if it cannot. */
bool systemd_notify_ready(struct event_base *base, const struct service *service);

void systemd_notify_reloading(void);
void systemd_notify_reloaded(void);

/* Ends what the calls above began, whether or not the daemon became ready. */
void systemd_notify_stopping(void);

#endif
