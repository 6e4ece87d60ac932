/* Who this daemon is in a fleet: its name, its node and its instance id. */
#ifndef DAEMON_IO_NODE_IDENTITY_H
#define DAEMON_IO_NODE_IDENTITY_H

#include "daemon/service/service.h"

/* The socket must be this daemon's by now. Returns false, having logged why. */
bool node_identity_find(struct lease_holder *holder, const struct service *service,
                        const char *socket_path);

#endif
