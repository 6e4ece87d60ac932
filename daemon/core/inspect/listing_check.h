/* What a listing may be asked for. */
#ifndef DAEMON_CORE_INSPECT_LISTING_CHECK_H
#define DAEMON_CORE_INSPECT_LISTING_CHECK_H

#include "daemon/core/inspect/listing.h"

/* Refuses a request that is malformed, or for a single name that nothing has. Fills in `scope`. */
bool listing_check(struct client *caller, const struct list_request *request, struct scope *scope,
                   struct result *result);

/* For clocks and pauses; other subjects give the timers. */
struct name_tree *listing_tree_of(struct client *owner, enum list_subject subject);

#endif
