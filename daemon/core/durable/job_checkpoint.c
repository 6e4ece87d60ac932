#include "daemon/core/durable/job_checkpoint.h"

#include <stdlib.h>

#include "daemon/core/clock/clock_advance.h"
#include "daemon/core/durable/reply_cache.h"
#include "daemon/core/queue/dead_tasks.h"
#include "daemon/core/queue/task_request.h"
#include "daemon/core/timer/group_op.h"

static enum job_progress step_other(struct job *job)
{
    (void)job;
    return JOB_DONE;
}

/* Starts a job that ends at once, and so only delivers its stored answer. */
static struct job *start_other(struct space *space)
{
    static const struct job_type type = {.step = step_other};
    struct job *job = malloc(sizeof *job);

    if (job)
        job_start(job, &type, space, NULL);
    return job;
}

static struct job *start_again(struct space *space, const struct job_checkpoint *checkpoint)
{
    switch (checkpoint->kind) {
    case JOB_CANCEL:
    case JOB_FLAG:
    case JOB_SHIFT:
        return group_op_restore(space, checkpoint);
    case JOB_CLEAR:
        return queue_start_clear(space, checkpoint->name, checkpoint->text, checkpoint->id);
    case JOB_RETRY_DEAD:
    case JOB_FORGET_DEAD:
        return dead_tasks_restore(space, checkpoint);
    case JOB_CLOCK_REMOVE:
        return clock_start_removal(checkpoint->clock);
    case JOB_CLOCK_GROUP_REMOVE:
        return clock_restore_group_removal(space, checkpoint);
    case JOB_ADVANCE:
    case JOB_TICK:
        return clock_move_restore(checkpoint);
    case JOB_SPACE_REMOVE:
        return space_start_removal(space);
    case JOB_OTHER:
        break;
    }
    return start_other(space);
}

struct job *job_restore(struct space *space, const struct job_checkpoint *checkpoint)
{
    struct job *job = start_again(space, checkpoint);

    if (!job)
        return NULL;
    job->answer = checkpoint->answer;
    job->once = checkpoint->once;
    job->reply_cache = checkpoint->reply_cache;
    job->stored = true;
    if (job->reply_cache)
        job->reply_cache->job = job;
    return job;
}
