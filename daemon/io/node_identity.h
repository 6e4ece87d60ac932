/* Who this daemon is in a fleet: its name, its node and its seat. */
#ifndef DAEMON_IO_NODE_IDENTITY_H
#define DAEMON_IO_NODE_IDENTITY_H

#include "daemon/service/service.h"

/* The socket must be this daemon's by now. Returns false, having logged why. */
bool tenant_identify(struct tenant *tenant, const struct service *service, const char *socket_path);

#endif
