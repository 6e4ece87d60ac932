/* What the service does when memory is short: which requests go ahead, and how it recovers. */
#ifndef DAEMON_SERVICE_LOW_MEMORY_H
#define DAEMON_SERVICE_LOW_MEMORY_H

#include "daemon/service/request/request.h"

/* Sets the headroom aside. Without this the service has none. */
void shortage_prepare(struct service *service, size_t bytes);

/* Applies a request, with what it may have of the headroom, or refuses it. */
void shortage_apply(struct call *call);

/* Before each turn, so that memory that has come free goes to the headroom first. */
void shortage_tend(struct service *service);

#endif
