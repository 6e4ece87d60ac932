/*
 * Builds the answers to the requests that only look: pages of listings (cursor.c) and of spaces
 * (space_list.c), and the metrics (metrics.c). A page lives in the service's reply arena, until the
 * next one is built. It is NULL after a refusal.
 */
#ifndef DAEMON_SERVICE_REPLY_INSPECT_H
#define DAEMON_SERVICE_REPLY_INSPECT_H

#include "daemon/core/inspect/listing.h"
#include "daemon/service/session.h"

/*
 * Opens a listing, and returns its first page. If there are more, the page has a cursor, which the
 * session keeps. A session keeps at most 16: a further one closes the least recently used, or is
 * refused if the client has said that it finishes its listings.
 */
Timerd__Page *cursor_first_page(struct session *session, const struct list_request *request,
                                struct result *result);

/* The next page of a listing. It refuses a cursor that is not open. */
Timerd__Page *cursor_next_page(struct session *session, uint64_t cursor_id, struct result *result);

/* Closes all the listings that a session has under way. */
void cursors_close(struct session *session);

/*
 * A page of the spaces that the session may see: of those that a shared store has listed, or if
 * `stored` is NULL, of this daemon's own that follow `cursor`.
 */
Timerd__Page *space_list_page(struct session *session, const struct space_list *stored,
                              uint64_t cursor, struct result *result);

/* Answers a ListSpaces that has waited for a shared store's list, and wakes its session. */
void space_list_answer(struct session *session, const struct fleet_query *query);

/*
 * The metrics in Prometheus's text format: those of the daemon, and those of the asker's space. If
 * `asker` is NULL, it gives the totals of all spaces instead, and names none. The text is lent
 * until the service next uses its scratch buffer, and is absent without memory.
 */
struct bytes metrics_write(struct service *service, const struct session *asker);

#endif
