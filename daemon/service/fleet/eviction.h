/* Parting sessions from a space that this daemon does not serve, or no longer. */
#ifndef DAEMON_SERVICE_FLEET_EVICTION_H
#define DAEMON_SERVICE_FLEET_EVICTION_H

#include "daemon/service/session.h"

/* Refuses the greeting that has been waiting. */
void eviction_of_pending_hello(struct session *session, const struct result *refusal);

/* After the space's last commit: its sessions get all that they have coming, and then `why`. */
void eviction_in_order(struct space_host *space_host, const struct result *why);

/* Another daemon may have the space by now, so what they have coming is never sent. */
void eviction_at_once(struct space_host *space_host, const struct result *why);

#endif
