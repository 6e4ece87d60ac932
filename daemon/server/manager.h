/*
 * What the daemon and a service manager tell each other, by the protocols of sd_listen_fds(3) and
 * sd_notify(3). Without a manager, every call does nothing.
 */
#ifndef DAEMON_SERVER_MANAGER_H
#define DAEMON_SERVER_MANAGER_H

#include <event2/event.h>

#include "daemon/server/service.h"

/*
 * If the manager passed a socket, replaces `*path`, which may be NULL, with that socket's. Returns
 * false, having logged why, if what it passed is of no use.
 */
bool manager_take_socket(const char **path);

/* The socket that was taken, which is listening and does not block; or -1. */
int manager_socket(void);

/* From now until the daemon is ready, asks for more time whenever the calling thread has worked. */
void manager_note_starting(void);

/* From now on the loop feeds the watchdog. Returns false, having logged why, if it cannot. */
bool manager_note_ready(struct event_base *base, const struct service *service);

void manager_note_reloading(void);
void manager_note_reloaded(void);

/* Ends what the calls above began, whether or not the daemon became ready. */
void manager_note_stopping(void);

#endif
