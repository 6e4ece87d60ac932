/* A listing of the history of a name, a group or a task. */
#ifndef DAEMON_CORE_INSPECT_HISTORY_QUERY_H
#define DAEMON_CORE_INSPECT_HISTORY_QUERY_H

#include "daemon/core/inspect/listing.h"

struct recollection;

/* NULL without memory. */
struct recollection *recollection_new(const struct space *space,
                                      const struct list_request *request);
void recollection_free(struct recollection *recollection);

/* As listing_step. */
bool recollection_step(struct recollection *recollection, void **row);

#endif
