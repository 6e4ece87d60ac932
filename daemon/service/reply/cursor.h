/*
 * Listings as pages of rows, and the cursors between them. What these return lives in the service's
 * reply arena until the next call, and is NULL after a refusal.
 */
#ifndef DAEMON_SERVICE_REPLY_CURSOR_H
#define DAEMON_SERVICE_REPLY_CURSOR_H

#include "daemon/core/inspect/listing.h"
#include "daemon/service/session.h"

Timerd__Page *cursor_first_page(struct session *session, const struct list_request *request,
                                struct result *result);
Timerd__Page *cursor_next_page(struct session *session, uint64_t cursor_id, struct result *result);
void cursors_close(struct session *session);

#endif
