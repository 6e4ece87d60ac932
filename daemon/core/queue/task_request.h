/* The requests that push tasks, report on them, and cancel them. */
#ifndef DAEMON_CORE_QUEUE_TASK_REQUEST_H
#define DAEMON_CORE_QUEUE_TASK_REQUEST_H

#include "daemon/core/plan.h"
#include "daemon/core/queue/task.h"

struct push_request {
    struct bytes queue;
    struct bytes payload;
    struct bytes clock;
    uint64_t tag;
    int64_t sleep_ns;
    int32_t priority;
    enum task_kind kind;
    bool has_sleep;
    bool ephemeral;
    bool report_end;
};

/* The numbers are the protocol's. */
enum verdict {
    VERDICT_NONE,
    VERDICT_DONE,
    VERDICT_FAILED,
    VERDICT_FINAL,
    VERDICT_RENEW,
    VERDICT_RELEASE,
};

struct report_request {
    uint64_t task;
    uint64_t fence;
    enum verdict verdict;
    struct bytes result;
    struct bytes reason;
};

void task_push_prepare(struct plan *plan, const struct push_request *request,
                       struct result *result);

/* After a push's answer was replayed: has its task report to this caller, if to nobody else. */
void task_adopt(struct client *caller, const struct push_request *request, struct result *result);

/* For a client that has reconnected: has a task report its end here again. */
void task_track(struct client *caller, uint64_t id, uint64_t tag, struct result *result);

/* The same for a worker, which still has a task that it got through `served`. */
void task_reclaim(struct client *caller, const struct report_request *token, struct bytes served,
                  uint64_t tag, struct result *result);

void task_report_prepare(struct plan *plan, const struct report_request *request,
                         struct result *result);
void task_cancel_prepare(struct plan *plan, uint64_t id, struct bytes reason,
                         struct result *result);
void task_retry_prepare(struct plan *plan, uint64_t id, struct result *result);
void queue_clear_prepare(struct plan *plan, struct bytes name, struct bytes reason,
                         struct result *result);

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

void task_import_prepare(struct plan *plan, const struct import_request *request,
                         struct result *result);

/*
 * Goes on with a clear that a restart cut short, of the tasks below `id_ceiling`. NULL without
 * memory.
 */
struct job *queue_start_clear(struct space *space, struct bytes name, struct bytes reason,
                              uint64_t id_ceiling);

#endif
