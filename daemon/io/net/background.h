/*
 * Runs calls that would hold up the event loop on other threads. The loop submits a call, a thread
 * runs it, and the loop finishes it. In between, the loop must leave alone what the call uses.
 */
#ifndef DAEMON_IO_NET_BACKGROUND_H
#define DAEMON_IO_NET_BACKGROUND_H

#include <event2/event.h>

#include "common/list.h"

enum {
    BACKGROUND_THREADS_MAX = 4
};

#define BACKGROUND_NO_THREAD "the daemon cannot start a thread"

struct background_call {
    void (*run)(struct background_call *call);    /* on another thread */
    void (*finish)(struct background_call *call); /* afterwards, in the loop */
    struct list link;                             /* not linked while it runs */
};

struct background;

/* Threads are started as they are needed, up to `threads_max`. Returns NULL with errno set. */
struct background *background_new(struct event_base *base, int threads_max);

/* Lends a call until it is finished. Returns false if there is no thread to run it. */
bool background_submit(struct background *background, struct background_call *call);

/*
 * Takes back a call that has not been finished. Returns false if it is running, in which case it
 * will be finished as usual.
 */
bool background_withdraw(struct background *background, struct background_call *call);

/*
 * For the end of the process. It waits for the calls that are running, and finishes them; or unless
 * `waits`, leaves them and their memory behind. NULL is ignored.
 */
void background_free(struct background *background, bool waits);

#endif
