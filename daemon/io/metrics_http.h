/*
 * A small HTTP server, which gives Prometheus the daemon's totals at /metrics, and answers the
 * probes /healthz and /readyz. Anybody who reaches the port may ask, so it names no space, and its
 * connections are few and short.
 *
 * The event loop does not run until the store is loaded, which may take longer than a liveness
 * probe waits. So at first a thread of its own answers, which never looks at the service. After
 * that the event loop answers, and /healthz shows that it turns.
 */
#ifndef DAEMON_IO_METRICS_HTTP_H
#define DAEMON_IO_METRICS_HTTP_H

#include <event2/event.h>

#include "daemon/service/service.h"

/*
 * Listens on "HOST:PORT", "[IPV6]:PORT", or "PORT" of the loopback address, and answers that the
 * store is loading. Returns NULL, having logged why, if it cannot.
 */
struct metrics_http *metrics_http_open(const char *address);

/*
 * Once the store is loaded: ends the thread and its connections, and answers from the event loop.
 * Returns false, having logged why, if it cannot. NULL is ignored.
 */
bool metrics_http_serve(struct metrics_http *metrics, struct event_base *base,
                        struct service *service);

/* Closes the port and its connections. The loop must not run afterwards. NULL is ignored. */
void metrics_http_close(struct metrics_http *metrics);

#endif
