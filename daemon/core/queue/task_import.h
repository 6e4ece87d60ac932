/* The request that brings back a task under the id that it had. */
#ifndef DAEMON_CORE_QUEUE_TASK_IMPORT_H
#define DAEMON_CORE_QUEUE_TASK_IMPORT_H

#include "daemon/core/queue/task_request.h"

struct import_request {
    uint64_t id;
    struct push_request push;
    uint32_t attempt;
    bool dead;
    bool seen;       /* by a worker, even if no attempt is counted */
    int64_t wait_ns; /* what is left of its back-off, on the queue's lease clock */
    struct bytes reason;
    struct bytes timer; /* absent unless a timer fired it */
    struct fire fire;
};

void task_import(struct client *caller, const struct import_request *request,
                 struct result *result);

#endif
