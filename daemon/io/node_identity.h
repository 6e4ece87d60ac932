/*
 * Works out who this daemon is in a fleet: the name that operators see, the node that clients come
 * back to, and the id of this instance. See `struct lease_holder`.
 */
#ifndef DAEMON_IO_NODE_IDENTITY_H
#define DAEMON_IO_NODE_IDENTITY_H

#include "daemon/service/service.h"

/*
 * Fills in `holder`. The socket must be this daemon's by now. Returns false, having logged why, if
 * the node's id cannot be kept in a file.
 */
bool node_identity_find(struct lease_holder *holder, const struct service *service,
                        const char *socket_path);

#endif
