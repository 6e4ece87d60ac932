/* A thread that uses a store, so that the loop never waits for one. It has one item at a time. */
#ifndef DAEMON_STORE_STORE_THREAD_H
#define DAEMON_STORE_STORE_THREAD_H

#include <pthread.h>

#include "daemon/store/backend.h"

struct store_thread;

enum store_duty {
    DUTY_COMMITS,       /* each item is a struct commit */
    DUTY_FLEET_QUERIES, /* a struct fleet query */
};

/* Until it is stopped, nobody else may use the store. Returns NULL with errno set. */
struct store_thread *store_thread_start(struct store *store, enum store_duty duty);

/* Lets it finish what it has. NULL is ignored. */
void store_thread_stop(struct store_thread *thread);

/* Readable when store_thread_collect has something. */
int store_thread_fd(const struct store_thread *thread);

/* The item is the thread's until it has been collected. */
void store_thread_submit(struct store_thread *thread, void *item);

/* The item with its outcome. If it is not done, this waits for it or returns NULL. */
void *store_thread_collect(struct store_thread *thread, bool wait);

/* After an I/O error outside a commit, the store's message; otherwise NULL. */
const char *store_thread_failure(struct store_thread *thread);

/* As pthread_create, for a thread that leaves all signals to the loop's. */
int thread_start_without_signals(pthread_t *id, void *(*run)(void *), void *argument);

#endif
