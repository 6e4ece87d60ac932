/*
 * The life of a handle's memory. timerd_open allocates it. A callback may close the handle while
 * calls further out on the stack still use it, so it is freed only when the outermost call returns.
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

/*
 * Every public call that may run callbacks or hand out events goes between handle_enter and
 * handle_leave. Entering ends the loan of the event that timerd_next last returned.
 */
void handle_enter(timerd *td);

/*
 * Returns `result`, or -ECANCELED if the handle has been closed meanwhile. In that case it may have
 * freed the handle, so the caller must not touch it again.
 */
int handle_leave(timerd *td, int result);

/* Like link_update_poller, but first finds out whether any events are waiting. */
void handle_update_poller(timerd *td);

#endif
