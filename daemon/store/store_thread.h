/*
 * A thread that makes the blocking calls to a store, so that the event loop never waits for a disk
 * or a server. The loop submits one item, is woken through a descriptor, and collects the item with
 * its outcome before it submits the next. Between commits the thread tidies the store.
 */
#ifndef DAEMON_STORE_STORE_THREAD_H
#define DAEMON_STORE_STORE_THREAD_H

#include <pthread.h>

#include "daemon/store/backend.h"

struct store_thread;

enum store_duty {
    DUTY_COMMITS,       /* each item is a struct commit */
    DUTY_FLEET_QUERIES, /* each item is a struct fleet_query */
};

/*
 * Starts a thread, which alone may use the store until it is stopped. Returns NULL with errno set.
 */
struct store_thread *store_thread_start(struct store *store, enum store_duty duty);

/* Waits for the thread to finish its item, and frees it. The store stays open. NULL is ignored. */
void store_thread_stop(struct store_thread *thread);

/* A descriptor that is readable when an item is done, or the thread has failed. */
int store_thread_fd(const struct store_thread *thread);

/* Lends an item to the thread until it is collected. The previous item must have been collected. */
void store_thread_submit(struct store_thread *thread, void *item);

/*
 * Returns the item, with its outcome filled in. Returns NULL if the thread has failed while
 * tidying, or if the item is not done and `wait` is false.
 */
void *store_thread_collect(struct store_thread *thread, bool wait);

/* Returns the store's message if an I/O error has ended the thread, and otherwise NULL. */
const char *store_thread_failure(struct store_thread *thread);

/* Like pthread_create, but the thread has a small stack and leaves all signals to the loop. */
int thread_start_without_signals(pthread_t *id, void *(*run)(void *), void *argument);

#endif
