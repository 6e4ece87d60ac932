/*
 * A small HTTP server, which gives Prometheus the daemon's totals at /metrics. Anybody who reaches
 * the port may ask, so it names no space, and its connections are few and short.
 */
#ifndef DAEMON_IO_METRICS_HTTP_H
#define DAEMON_IO_METRICS_HTTP_H

#include <event2/event.h>

#include "daemon/service/service.h"

struct metrics_http;

/*
 * Listens on "HOST:PORT", "[IPV6]:PORT", or "PORT" of the loopback address. Returns NULL, having
 * logged why, if it cannot.
 */
struct metrics_http *metrics_http_open(struct event_base *base, struct service *service,
                                       const char *address);

/* Closes the port and its connections. The loop must not run afterwards. NULL is ignored. */
void metrics_http_close(struct metrics_http *metrics);

#endif
