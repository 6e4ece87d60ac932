#include "daemon/core/durable/change.h"

#include "daemon/core/clock/clock.h"
#include "daemon/core/durable/job_checkpoint.h"
#include "daemon/core/durable/reply_cache.h"
#include "daemon/core/queue/queue.h"
#include "daemon/core/sched/client_timeline.h"
#include "daemon/core/space.h"

void changes_init(struct changes *changes)
{
    list_init(&changes->clocks);
    list_init(&changes->reply_caches);
    list_init(&changes->queues);
    list_init(&changes->stalled_rates);
}

/*
 * Records a checkpoint of each job that has durable work left, or whose answer is to be remembered.
 */
static void jobs_record(struct space *space)
{
    list_for_each(job, &space->jobs.all, struct job, space_link) {
        struct job_checkpoint checkpoint = {
            .answer = job->answer, .once = job->once, .reply_cache = job->reply_cache};

        if (job->type->describe)
            job->type->describe(job, &checkpoint);
        if (checkpoint.kind == JOB_OTHER && !checkpoint.once && !checkpoint.reply_cache)
            continue;
        job->stored = true;
        changes_note(&space->changes, CHANGE_JOB, &checkpoint);
    }
}

void space_close_batch(struct space *space)
{
    struct changes *changes = &space->changes;

    list_for_each(clock, &changes->clocks, struct clock, change_link) {
        list_remove(&clock->change_link);
        if (!clock_is_removed(clock))
            changes_note(changes, CHANGE_CLOCK_PUT, clock);
    }
    list_for_each(cache, &changes->reply_caches, struct reply_cache, change_link)
        reply_cache_record(cache);
    zone_uses_record(space);
    jobs_record(space);
}

void space_note_committed(struct space *space, uint64_t batch)
{
    space->changes.committed = batch;
    list_append_all(&space->queues.let_go, &space->changes.stalled_rates);
    list_for_each(queue, &space->changes.queues, struct queue, change_link) {
        if (queue->changed_in > batch)
            break;
        list_remove(&queue->change_link);
        queue_release(queue);
    }
}

void space_set_store_behind(struct space *space, bool behind)
{
    if (behind == (space->durable.backlog != BACKLOG_NONE))
        return;
    space->durable.backlog = behind ? BACKLOG_SLOW : BACKLOG_NONE;
    if (behind)
        return;
    client_timelines_unpark(&space->durable);
    jobs_retry_waiting(space);
    list_for_each(job, &space->jobs.all, struct job, space_link)
        job_wake(job);
}
