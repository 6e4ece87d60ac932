/*
 * Removing all that a space holds. It is one change, like a group operation. While
 * `is_being_removed` is set, the driver has other clients' requests wait.
 */
#ifndef DAEMON_CORE_SPACE_REMOVE_H
#define DAEMON_CORE_SPACE_REMOVE_H

#include "daemon/core/client.h"

/* Refuses while the space has another client, or the caller has timers of its own. Counts things.
 */
void space_remove(struct client *caller, struct result *result);

/*
 * For a space that is to be freed and has no client: does a slice of what space_free would do at
 * once. Neither the store nor the history is told. Returns true when little is left.
 */
bool space_dismantle(struct space *space, int budget);

/* Every client must have left. The store is told nothing. This takes as long as it needs. */
void space_free(struct space *space);

struct job *space_start_removal(struct space *space, struct client *requester);

#endif
