/* Ties the service to its store: opens that, and passes work to its threads and back. */
#ifndef DAEMON_IO_STORE_DRIVER_H
#define DAEMON_IO_STORE_DRIVER_H

#include <event2/event.h>

#include "daemon/service/service.h"
#include "daemon/store/postgres/postgres_store.h"
#include "daemon/store/store_thread.h"

/* A connection to the store, with the thread that uses it. */
struct store_channel {
    struct store *store;
    struct store_thread *thread;
    struct event *done;
};

/* With only `service` set, it has no store and does nothing. */
struct store_driver {
    struct service *service;
    struct store_channel commits;
    struct store_channel queries; /* of a shared store, so that loading holds up no commit */
    const char *thread_failure;
    char name[STORE_NAME_SIZE];
};

/*
 * Loads the store in a folder, or joins the fleet of the one at a URL. The socket must be this
 * daemon's by now, since it stands for the daemon. Returns false, having logged why.
 */
bool store_driver_open(struct store_driver *driver, struct event_base *base, const char *location,
                       const char *socket_path);
void store_driver_close(struct store_driver *driver);

/* Gives the threads whatever the service has for them. */
void store_driver_submit(struct store_driver *driver);

/* Whether the daemon must exit. It logs why. */
bool store_driver_has_failed(const struct store_driver *driver);

/* Stores what is left, and hands the leases back. Returns false if it could not. */
bool store_driver_finish(struct store_driver *driver);

#endif
