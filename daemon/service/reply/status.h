/* The answer to GetStatus. */
#ifndef DAEMON_SERVICE_REPLY_STATUS_H
#define DAEMON_SERVICE_REPLY_STATUS_H

#include "daemon/service/session.h"

/* It lives in the service's reply arena. Refuses and returns NULL without memory. */
Timerd__DaemonStatus *status_describe(struct session *session, struct result *result);

#endif
