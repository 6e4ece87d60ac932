/*
 * Ties the service to its store. It opens the store, hands commits and fleet queries to the store's
 * threads, and gives their outcomes back to the service.
 */
#ifndef DAEMON_IO_STORE_DRIVER_H
#define DAEMON_IO_STORE_DRIVER_H

#include <event2/event.h>

#include "daemon/service/service.h"
#include "daemon/store/fleet_query.h"
#include "daemon/store/store_thread.h"

/* A connection to the store, with the thread that uses it. */
struct store_channel {
    struct store *store;
    struct store_thread *thread;
    struct event *done; /* fires when the thread has an outcome */
};

/* A driver with only `service` set has no store, and its functions do nothing. */
struct store_driver {
    struct service *service;
    struct store_channel commits;
    struct store_channel queries; /* of a shared store, so that loading holds up no commit */
    char name[STORE_NAME_SIZE];   /* a shared store's URL as it may be shown, without a password */
};

/*
 * Loads the store in a folder, or joins the fleet of the store at a URL. The socket must be this
 * daemon's by now, since a fleet knows the daemon by it. Returns false, having logged why. Close
 * the driver either way.
 */
bool store_driver_open(struct store_driver *driver, struct event_base *base, const char *location,
                       const char *socket_path);

/* Stops the threads and closes the store. It commits nothing more. */
void store_driver_close(struct store_driver *driver);

/* Gives each thread that is idle the service's next commit or query, if there is one. */
void store_driver_submit(struct store_driver *driver);

/* Whether the store has failed, so that the daemon must exit. It logs why. */
bool store_driver_has_failed(const struct store_driver *driver);

/*
 * Before stopping: commits what is left, and gives the leases back. It blocks, and returns false if
 * it could not.
 */
bool store_driver_finish(struct store_driver *driver);

/* ---- Who this daemon is (node_identity.c) ---------------------------------------------------- */

/*
 * Fills in `holder`. The socket must be this daemon's by now. Returns false, having logged why, if
 * the node's id cannot be kept in a file.
 */
bool node_identity_find(struct lease_holder *holder, const struct service *service,
                        const char *socket_path);

#endif
