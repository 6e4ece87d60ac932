/*
 * The requests that push, import, report on, cancel and retry tasks, and that clear a queue. They
 * check the request and find the task; task.h has what then happens to it. plan.h explains the
 * *_prepare functions.
 */
#ifndef DAEMON_CORE_QUEUE_TASK_REQUEST_H
#define DAEMON_CORE_QUEUE_TASK_REQUEST_H

#include "daemon/core/plan.h"
#include "daemon/core/queue/task.h"

struct push_request {
    struct bytes queue;
    struct bytes payload;
    struct bytes clock; /* for TASK_SLEEP: the clock to sleep on; absent for "real" */
    uint64_t tag;       /* sent back with the task's events */
    int64_t sleep_ns;
    int32_t priority;
    enum task_kind kind;
    bool has_sleep;
    bool ephemeral;
    bool report_end; /* the caller wants EVENT_END */
};

/* What a worker reports about a task. The values are those of the protocol. */
enum verdict {
    VERDICT_NONE,
    VERDICT_DONE,
    VERDICT_FAILED,
    VERDICT_FINAL,   /* it failed, and is not to be retried */
    VERDICT_RENEW,   /* it is still running, and needs a new lease */
    VERDICT_RELEASE, /* it goes back to the queue, and the attempt does not count */
};

/* `task` and `fence` are the worker's token, which identifies one hand-out of the task. */
struct report_request {
    uint64_t task;
    uint64_t fence;
    enum verdict verdict;
    struct bytes result;
    struct bytes reason;
    int64_t after_ns; /* of VERDICT_RELEASE: how long the task first waits */
};

/* Plans adding a task at the end of a queue. The answer has its id. */
void task_push_prepare(struct plan *plan, const struct push_request *request,
                       struct result *result);

/*
 * For a client that has reconnected, or whose push got a remembered answer: has a durable task
 * report its end to the caller, and sets `result->tracked`. It does nothing if the task has ended,
 * or reports to another client.
 */
void task_track(struct client *caller, uint64_t id, uint64_t tag, struct result *result);

/*
 * For a worker that has reconnected after a restart of the daemon: makes it the holder of a task
 * again, through its subscription to `served`. Refuses with STATUS_LEASE_LOST if the token is
 * stale.
 */
void task_reclaim(struct client *caller, const struct report_request *token, struct bytes served,
                  uint64_t tag, struct result *result);

/*
 * Plans a worker's report. Any client may report with a current token; a stale one gets
 * STATUS_LEASE_LOST.
 */
void task_report_prepare(struct plan *plan, const struct report_request *request,
                         struct result *result);

/* Plans cancelling a task in any state. */
void task_cancel_prepare(struct plan *plan, uint64_t id, struct bytes reason,
                         struct result *result);

/*
 * Plans giving a dead task all of its attempts again, or ending a task's back-off. Refuses a task
 * in any other state.
 */
void task_retry_prepare(struct plan *plan, uint64_t id, struct result *result);

/* Plans a job that cancels the queue's live tasks, but not those that are pushed while it runs. */
void queue_clear_prepare(struct plan *plan, struct bytes name, struct bytes reason,
                         struct result *result);

/* A task from an export, with the id and the state that it had. */
struct import_request {
    uint64_t id;
    struct push_request push;
    uint32_t attempt;
    bool dead;
    bool seen;         /* a worker has had it, even if no attempt is counted */
    int64_t wait_ns;   /* what is left of its back-off, on the queue's lease clock */
    int64_t pushed_ns; /* the date on which it was pushed or fired, or 0 if that is not known */
    struct bytes reason;
    struct bytes timer; /* absent unless a timer fired it */
    struct fire fire;
};

/* Plans bringing back an exported task. If a task has that id already, nothing changes. */
void task_import_prepare(struct plan *plan, const struct import_request *request,
                         struct result *result);

/*
 * Goes on with a `queue clear` after a restart, for the tasks whose ids are below `id_ceiling`.
 * Returns NULL without memory.
 */
struct job *queue_start_clear(struct space *space, struct bytes name, struct bytes reason,
                              uint64_t id_ceiling);

#endif
