/* The part of the operations for whole spaces that comes after their handlers. */
#ifndef DAEMON_SERVICE_REQUEST_SPACES_H
#define DAEMON_SERVICE_REQUEST_SPACES_H

#include "daemon/service/session.h"

/* Answers a ListSpaces that has waited for a shared store. */
void answer_with_space_list(struct session *session, const struct fleet_query *fleet_query);

#endif
