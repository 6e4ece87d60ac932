/* Requests that are sent again after a reconnect: the answer is repeated, and the change is not. */
#ifndef DAEMON_SERVICE_REQUEST_RESEND_H
#define DAEMON_SERVICE_REQUEST_RESEND_H

#include "daemon/service/request/request.h"

/*
 * Returns true if the call's result is its answer, or STATUS_WAIT. A reconnect has undone the
 * request's effect on the caller's own things, so that part is done again, and may be a job.
 */
bool resend_has_answer(struct call *call);

#endif
