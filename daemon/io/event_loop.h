/*
 * The daemon's event loop. It opens the socket, the store and the metrics port, and then drives the
 * service as daemon/service/service.h describes. SIGHUP reloads the configuration and the time
 * zones.
 */
#ifndef DAEMON_IO_EVENT_LOOP_H
#define DAEMON_IO_EVENT_LOOP_H

#include "daemon/config/settings.h"
#include "daemon/service/service.h"

/*
 * Serves with a new service until SIGTERM or SIGINT. `config` has been through places_choose, and
 * each reload replaces its contents from `sources`. Returns false, having logged why, if it could
 * not start, or if the store failed.
 */
bool event_loop_run(struct service *service, struct config *config,
                    const struct setting_sources *sources);

#endif
