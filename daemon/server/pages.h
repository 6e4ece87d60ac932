/*
 * Listings as pages of rows, and the cursors between them. What these return lives in the service's
 * reply arena until the next call, and is NULL after a refusal.
 */
#ifndef DAEMON_SERVER_PAGES_H
#define DAEMON_SERVER_PAGES_H

#include "daemon/core/listing.h"
#include "daemon/server/session.h"

Timerd__Page *pages_first(struct session *session, const struct list_request *request,
                          struct result *result);
Timerd__Page *pages_next(struct session *session, uint64_t cursor_id, struct result *result);
void pages_close_cursors(struct session *session);

#endif
