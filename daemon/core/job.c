#include "daemon/core/job.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/core/durable/once_key.h"
#include "daemon/core/durable/reply_cache.h"
#include "daemon/core/queue/queue.h"
#include "daemon/core/space.h"

void space_jobs_init(struct space_jobs *jobs)
{
    list_init(&jobs->runnable);
    list_init(&jobs->all);
}

void job_start(struct job *job, const struct job_type *type, struct space *space,
               struct client *requester)
{
    assert(!requester || !requester->job);
    *job = (struct job){.type = type, .space = space, .requester = requester};
    list_append(&space->jobs.runnable, &job->link);
    list_append(&space->jobs.all, &job->space_link);
    if (requester)
        requester->job = job;
}

void jobs_retry_waiting(struct space *space)
{
    list_for_each(client, &space->clients.waiting, struct client, waiting_link) {
        list_remove(&client->waiting_link);
        client_emit(client, &(struct event){.type = EVENT_RETRY});
    }
}

void job_finish(struct job *job)
{
    struct space *space = job->space;
    struct client *requester = job->requester;
    struct once_key *once = job->once;
    struct result result;

    result_init(&result);
    result.answer = job->answer;
    if (job->message)
        snprintf(result.message, sizeof result.message, "%s", job->message);
    list_remove(&job->link);
    list_remove(&job->space_link);
    /* Another batch is needed, or a restart would find the job's checkpoint in the last one. */
    if (job->stored)
        changes_note(&space->changes, CHANGE_PENDING, NULL);
    if (job->reply_cache) {
        job->reply_cache->job = NULL;
        reply_cache_add(job->reply_cache, job->reply_cache->job_seq,
                        job->reply_cache->job_is_ephemeral, &result);
    }
    if (job->type->free)
        job->type->free(job);
    else
        free(job);
    dispatch_tasks(space);
    if (once)
        once_key_remember(space, once, &result);
    /*
     * The waiting clients are told before the requester is. Otherwise the requester's next request
     * would always get in ahead of theirs.
     */
    jobs_retry_waiting(space);
    if (requester) {
        requester->job = NULL;
        client_emit(requester, &(struct event){.type = EVENT_ANSWER, .answer = &result});
    }
}

int job_run_slice(struct job *job)
{
    struct space *space = job->space;
    int budget = space->core->job_steps ? space->core->job_steps : JOB_SLICE_STEPS;
    enum job_progress progress = JOB_MORE;
    int steps = 0;

    for (; steps < budget && progress == JOB_MORE; steps += 1 + space_take_extra_steps(space))
        progress = job->type->step(job);
    if (progress == JOB_DONE) {
        job_finish(job);
        return steps;
    }
    list_remove(&job->link);
    if (progress == JOB_MORE)
        job_wake(job);
    dispatch_tasks(space);
    if (progress == JOB_STALLED)
        jobs_retry_waiting(space);
    return steps;
}

void job_wake(struct job *job)
{
    list_append_once(&job->space->jobs.runnable, &job->link);
}

void jobs_run(struct space *space, int budget)
{
    if (space->core->job_steps)
        budget = space->core->job_steps;
    while (budget > 0 && !list_is_empty(&space->jobs.runnable))
        budget -= job_run_slice(list_first(&space->jobs.runnable, struct job, link));
}

bool jobs_wind_down(struct space *space, int budget)
{
    for (struct job *job; budget > 0 && (job = list_first(&space->jobs.runnable, struct job, link));
         budget--) {
        if (job->type->optional)
            job_finish(job);
        else
            budget -= job_run_slice(job);
    }
    return list_is_empty(&space->jobs.runnable);
}
