/* Logs what operators do to clocks, groups and queues. */
#ifndef DAEMON_SERVICE_AUDIT_H
#define DAEMON_SERVICE_AUDIT_H

#include "daemon/core/inspect/history_entry.h"

/* The core's `audit`, for clients whose context is their session. */
void audit_log(const struct client *by, const struct history_entry *history_entry);

#endif
