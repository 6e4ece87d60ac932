/* The answers to the requests that only look. */
#ifndef DAEMON_SERVICE_REPLY_INSPECT_H
#define DAEMON_SERVICE_REPLY_INSPECT_H

#include "daemon/core/inspect/listing.h"
#include "daemon/service/session.h"

Timerd__Page *cursor_first_page(struct session *session, const struct list_request *request,
                                struct result *result);
Timerd__Page *cursor_next_page(struct session *session, uint64_t cursor_id, struct result *result);
void cursors_close(struct session *session);

/*
 * The page of this daemon's own spaces that follows `cursor`. It lives in the service's reply
 * arena. Without memory it refuses, and returns NULL.
 */
Timerd__Page *space_list_page(struct session *session, const struct space_list *stored,
                              uint64_t cursor, struct result *result);

/* Answers a ListSpaces that has waited for a shared store's list, and wakes its session. */
void space_list_answer(struct session *session, const struct fleet_query *query);

/* It lives in the service's reply arena. Refuses and returns NULL without memory. */
Timerd__DaemonStatus *status_describe(struct session *session, struct result *result);

/*
 * Those of the daemon, and either of the asker's space or, for NULL, the totals of all without any
 * name. They are lent until the service next uses its scratch buffer, and absent without memory.
 */
struct bytes metrics_write(struct service *service, const struct session *asker);

#endif
