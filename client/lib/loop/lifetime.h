/*
 * Allocating and freeing a handle, with all its parts. timerd_open makes a handle, and the
 * outermost call that is under way frees it after timerd_close (see dispatch.h).
 */
#ifndef CLIENT_LIB_LOOP_LIFETIME_H
#define CLIENT_LIB_LOOP_LIFETIME_H

#include "client/lib/handle.h"

/* Returns an empty handle that has no connection yet, or NULL without memory. */
timerd *handle_new(void);

/*
 * Closes the handle's descriptors and frees it. It runs no callback, so its timers, tasks and
 * requests must have been ended first.
 */
void handle_free(timerd *td);

void handle_enter(timerd *td);
int handle_leave(timerd *td, int result);

void handle_update_poller(timerd *td);

#endif
