/* Metrics in Prometheus's text format. */
#ifndef DAEMON_SERVICE_REPLY_METRICS_H
#define DAEMON_SERVICE_REPLY_METRICS_H

#include "daemon/service/service.h"

/*
 * Those of the daemon, and either of the asker's space or, for NULL, the totals of all without any
 * name. They are lent until the service next uses its scratch buffer, and absent without memory.
 */
struct bytes metrics_write(struct service *service, const struct session *asker);

#endif
