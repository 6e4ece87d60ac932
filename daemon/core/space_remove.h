/*
 * Emptying a space, for the request `space rm`, and freeing a space.
 *
 * `space rm` is a job that deletes every durable object, also from the store. To clients it is one
 * change: while the space's `is_being_removed` is set, the driver makes other clients' requests
 * wait. Freeing a space takes the same steps, but tells neither the store nor the history.
 */
#ifndef DAEMON_CORE_SPACE_REMOVE_H
#define DAEMON_CORE_SPACE_REMOVE_H

#include "daemon/core/client.h"
#include "daemon/core/plan.h"

/*
 * Plans the request. The answer's `count` is the number of timers, tasks and clocks removed.
 * Refuses while the space has another client, or the caller has timers of its own.
 */
void space_remove_prepare(struct plan *plan, struct result *result);

/*
 * Does about `budget` steps of the work of space_free, so that a large space can be freed without a
 * long pause. Every client must have left. Returns true when it is time to call space_free.
 */
bool space_dismantle(struct space *space, int budget);

/* Frees a space and all that it holds, however long that takes. Every client must have left. */
void space_free(struct space *space);

/* Starts a removal that no client waits for, as after a restart. Returns NULL without memory. */
struct job *space_start_removal(struct space *space);

#endif
