/* The daemon's event loop. */
#ifndef DAEMON_IO_EVENT_LOOP_H
#define DAEMON_IO_EVENT_LOOP_H

#include "daemon/service/service.h"

struct event_loop_options {
    const char *socket_path;
    const char *store;           /* a folder or a URL; NULL for none */
    const char *metrics_address; /* the same */
    uint64_t history_bytes;
    const char *config_path;     /* NULL for none */
    const struct config *config; /* as it was at the start */
};

/* Serves until SIGTERM or SIGINT. Returns false, having logged why, if it could not. */
bool event_loop_run(struct service *service, const struct event_loop_options *options);

#endif
