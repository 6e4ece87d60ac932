/*
 * What happens when a client leaves: its ephemeral timers, clocks, pauses and tasks end, the tasks
 * that it held fail, and its subscriptions are dropped.
 *
 * A client may own millions of objects, so a job ends them in slices. The client is marked as
 * `gone` at once, and from then on none of its timers fires and none of its tasks starts.
 */
#ifndef DAEMON_CORE_CLIENT_REMOVE_H
#define DAEMON_CORE_CLIENT_REMOVE_H

#include "daemon/core/client.h"

/*
 * Takes the client out of its space. It gets no more events, and a later pass frees it, so the
 * caller must not use it again. A job that it started goes on without it. This cannot fail.
 */
void client_leave(struct client *client);

/*
 * Does some of the work of ending what departed clients own, in proportion to the number of
 * `requests` that were just handled. Call it between requests. Passes alone would fall ever further
 * behind clients that connect, set many timers and leave.
 */
void clients_clear_departed(struct space *space, int requests);

/* Ends one of the objects that the client owns. Returns false if none was left. */
bool client_clear_step(struct client *client);

#endif
