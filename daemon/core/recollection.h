/* A listing of the history of a name, a group or a task. */
#ifndef DAEMON_CORE_RECOLLECTION_H
#define DAEMON_CORE_RECOLLECTION_H

#include "daemon/core/listing.h"

struct recollection;

/* NULL without memory. */
struct recollection *recollection_new(const struct space *space,
                                      const struct list_request *request);
void recollection_free(struct recollection *recollection);

/* As listing_step. */
bool recollection_step(struct recollection *recollection, void **row);

#endif
