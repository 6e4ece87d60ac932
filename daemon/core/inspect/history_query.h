/* A listing of the history of a name, a group or a task. */
#ifndef DAEMON_CORE_INSPECT_HISTORY_QUERY_H
#define DAEMON_CORE_INSPECT_HISTORY_QUERY_H

#include "daemon/core/inspect/listing.h"

struct history_query;

/* NULL without memory. */
struct history_query *history_query_new(const struct space *space,
                                        const struct list_request *request);
void history_query_free(struct history_query *history_query);

/* As listing_step. */
bool history_query_step(struct history_query *history_query, void **row);

#endif
