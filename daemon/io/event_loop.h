/*
 * The daemon's event loop. It opens the socket, the store and the metrics port, and then drives the
 * service as daemon/service/service.h describes. SIGHUP reloads the configuration and the time
 * zones.
 */
#ifndef DAEMON_IO_EVENT_LOOP_H
#define DAEMON_IO_EVENT_LOOP_H

#include "daemon/service/service.h"

/* The command line, with the configuration's values where it gave none. */
struct event_loop_options {
    const char *socket_path;
    const char *store;           /* a folder or a URL; NULL for none */
    const char *metrics_address; /* NULL for none */
    uint64_t history_bytes;
    const char *config_path;     /* NULL for none */
    const struct config *config; /* as it was at the start */
};

/*
 * Serves with a new service until SIGTERM or SIGINT. Returns false, having logged why, if it could
 * not start, or if the store failed.
 */
bool event_loop_run(struct service *service, const struct event_loop_options *options);

#endif
