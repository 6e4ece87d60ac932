/*
 * `queue retry` and `queue clear --dead`: a job that retries or forgets the dead tasks of a queue
 * or a group. It goes queue by queue, and through each from the oldest task on.
 *
 * It passes over the tasks that were pushed or handed out after the request. So a task that it has
 * retried and that dies again is not taken twice, even if a restart makes the job begin anew.
 */
#ifndef DAEMON_CORE_QUEUE_DEAD_TASKS_H
#define DAEMON_CORE_QUEUE_DEAD_TASKS_H

#include "daemon/core/plan.h"

struct dead_tasks_request {
    struct bytes queue;  /* a queue or a group */
    struct bytes reason; /* only the tasks whose reason contains this text */
    uint64_t limit;      /* at most this many; 0 for no limit */
    bool forgets;        /* the tasks are cancelled, and not retried */
    bool dry_run;        /* they are only counted */
};

/* Plans the job (see plan.h). Its answer has the `count` of tasks. */
void dead_tasks_prepare(struct plan *plan, const struct dead_tasks_request *request,
                        struct result *result);

/* Starts a JOB_RETRY_DEAD or a JOB_FORGET_DEAD again. Returns NULL without memory. */
struct job *dead_tasks_restore(struct space *space, const struct job_checkpoint *checkpoint);

#endif
