/* The requests that bring each kind of entry into the daemon. Each is the `ask` of a pass. */
#ifndef CLIENT_CLI_TRANSFER_IMPORT_REQUESTS_H
#define CLIENT_CLI_TRANSFER_IMPORT_REQUESTS_H

#include "client/cli/transfer/entry.h"

timerd_request request_clock(timerd *td, struct entry *clock);
timerd_request request_clock_pause(timerd *td, struct entry *clock);
timerd_request request_pause(timerd *td, struct entry *pause);
timerd_request request_queue_pause(timerd *td, struct entry *queue);
timerd_request request_settings(timerd *td, struct entry *queue);
timerd_request request_task_cancel(timerd *td, struct entry *task); /* of one that it replaces */
timerd_request request_task(timerd *td, struct entry *task);
timerd_request request_timer(timerd *td, struct entry *timer);

/* To go before the tasks, which belong to their timer only if no other has its name. */
timerd_request request_timer_replace(timerd *td, struct entry *timer);

#endif
