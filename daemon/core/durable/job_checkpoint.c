#include "daemon/core/durable/job_checkpoint.h"

#include <stdlib.h>

#include "daemon/core/durable/reply_cache.h"

static enum job_progress run_other(struct job *job, int *budget)
{
    (void)job;
    --*budget;
    return JOB_DONE;
}

static void free_other(struct job *job)
{
    free(job);
}

static struct job *other_restore(struct space *space, const struct job_checkpoint *checkpoint)
{
    static const struct job_type type = {.run = run_other, .free = free_other};
    struct job *job = malloc(sizeof *job);

    (void)checkpoint;
    if (job)
        job_start(job, &type, space, NULL);
    return job;
}

struct job *job_restore(struct space *space, const struct job_checkpoint *checkpoint)
{
    static struct job *(*const restorers[])(struct space *, const struct job_checkpoint *) = {
        [JOB_OTHER] = other_restore,
        [JOB_CANCEL] = group_op_restore,
        [JOB_FLAG] = group_op_restore,
        [JOB_CLEAR] = queue_clear_job_restore,
        [JOB_CLOCK_REMOVE] = clock_remove_restore,
        [JOB_ADVANCE] = clock_move_restore,
        [JOB_TICK] = clock_move_restore,
        [JOB_SPACE_REMOVE] = space_remove_restore,
    };
    struct job *job = restorers[checkpoint->kind](space, checkpoint);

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
