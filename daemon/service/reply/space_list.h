/* The pages that answer a ListSpaces. They hold only the spaces that the session may see. */
#ifndef DAEMON_SERVICE_REPLY_SPACE_LIST_H
#define DAEMON_SERVICE_REPLY_SPACE_LIST_H

#include "daemon/service/session.h"

/*
 * The page of this daemon's own spaces that follows `cursor`. It lives in the service's reply
 * arena. Without memory it refuses, and returns NULL.
 */
Timerd__Page *space_list_page(struct session *session, uint64_t cursor, struct result *result);

/* Answers a ListSpaces that has waited for a shared store's list, and wakes its session. */
void space_list_answer(struct session *session, const struct fleet_query *query);

#endif
