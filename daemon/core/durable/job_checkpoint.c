#include "daemon/core/durable/job_checkpoint.h"

#include <stdlib.h>

#include "daemon/core/durable/reply_cache.h"

void jobs_record(struct space *space)
{
    list_for_each(job, &space->all_jobs, struct job, space_link) {
        struct job_image image = {.answer = job->answer, .once = job->once, .ledger = job->ledger};

        if (job->type->describe)
            job->type->describe(job, &image);
        if (image.kind == JOB_OTHER && !image.once && !image.ledger)
            continue;
        job->stored = true;
        changes_note(&space->changes, CHANGE_JOB, &image);
    }
}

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

static struct job *other_restore(struct space *space, const struct job_image *image)
{
    static const struct job_type type = {.run = run_other, .free = free_other};
    struct job *job = malloc(sizeof *job);

    (void)image;
    if (job)
        job_start(job, &type, space, NULL);
    return job;
}

struct job *job_restore(struct space *space, const struct job_image *image)
{
    static struct job *(*const restorers[])(struct space *, const struct job_image *) = {
        [JOB_OTHER] = other_restore,    [JOB_CANCEL] = sweep_restore,
        [JOB_FLAG] = sweep_restore,     [JOB_CLEAR] = clearance_restore,
        [JOB_REMOVE] = removal_restore, [JOB_ADVANCE] = move_restore,
        [JOB_TICK] = move_restore,      [JOB_WIPE] = wipe_restore,
    };
    struct job *job = restorers[image->kind](space, image);

    if (!job)
        return NULL;
    job->answer = image->answer;
    job->once = image->once;
    job->ledger = image->ledger;
    job->stored = true;
    if (job->ledger)
        job->ledger->job = job;
    return job;
}
