/* Ending what a client owns, once it has left. */
#ifndef DAEMON_CORE_CLIENT_REMOVE_H
#define DAEMON_CORE_CLIENT_REMOVE_H

#include "daemon/core/client.h"

/* It gets no more events. Its things end, and it is freed, in the passes that follow. */
void client_leave(struct client *client);

/*
 * Between requests: has these pay for clearing up after clients that have left. Passes alone would
 * fall ever further behind clients that come, set many timers and go.
 */
void clients_clear_departed(struct space *space, int requests);

/* Ends what it owns, within `budget`. Returns true, having released its memory, when all is gone.
 */
bool client_clear(struct client *client, int *budget);

#endif
