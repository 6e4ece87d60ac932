/* Whether the daemon is ready for new clients, as /readyz, the status and the metrics report it. */
#ifndef DAEMON_SERVICE_HEALTH_H
#define DAEMON_SERVICE_HEALTH_H

#include "daemon/service/service.h"

/*
 * Returns NULL if the daemon is ready, and otherwise a phrase that says why not. The phrase is lent
 * until the next turn. Only with `may_name` may it name a host.
 *
 * A space that a fleet is loading does not count: the daemon serves its other spaces meanwhile.
 */
const char *health_not_ready(const struct service *service, bool may_name);

/*
 * For a daemon with an upstream, which it does not watch while it is idle: whether health_not_ready
 * is up to date. If not, it sets the upstream's `wants_probe`. The driver then probes it, and calls
 * health_note_probe.
 */
bool health_is_known(struct service *service);

/* As relay_note_upstream, and has the Hellos that wait for a probe handled again. */
void health_note_probe(struct service *service, const char *fault);

#endif
