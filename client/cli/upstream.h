/*
 * TIMERD_URL. timerctl speaks no TLS, so it reaches that URL through a `timerd --upstream` of its
 * own. There is at most one, for all of a run's connections, and it does not outlive timerctl.
 * If it is killed, the library gives up on its socket, and so the command ends.
 */
#ifndef CLIENT_CLI_UPSTREAM_H
#define CLIENT_CLI_UPSTREAM_H

#include <stdbool.h>

/* Whether TIMERD_URL is set, and neither `socket`, which may be NULL, nor TIMERD_SOCKET is. */
bool upstream_applies(const char *socket);

/*
 * If upstream_applies, makes `*socket` the static path of the relay's socket, and starts the relay
 * unless it has been started. Returns 0 or a negative errno value. A relay that cannot run, or does
 * not accept the URL, says why on standard error and ends.
 */
int upstream_choose_socket(const char **socket);

/* Ends the relay, if there is one. */
void upstream_stop(void);

#endif
