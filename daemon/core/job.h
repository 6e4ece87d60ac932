/*
 * Jobs: work that may be too long for one turn of the event loop, and so is done in slices.
 * Cancelling a group, advancing a clock and removing a client are jobs.
 *
 * The normal path:
 * 1. A request calls job_start. The job becomes its client's `job`, and the client makes no other
 *    request until it has the answer.
 * 2. space_conclude runs the first slice at once. Most jobs end there.
 * 3. Each later pass gives slices to the space's jobs in turn, and other clients' requests are
 *    handled in between.
 * 4. job_finish sends the answer as EVENT_ANSWER, and gives it to the once key and the reply cache
 *    that wait for it.
 *
 * A job that would send events to a client that is not reading stalls until job_wake. If the
 * requester leaves, the job goes on without it. If the daemon stops, the job's durable part is
 * started again from its checkpoint (durable/job_checkpoint.h).
 */
#ifndef DAEMON_CORE_JOB_H
#define DAEMON_CORE_JOB_H

#include "common/list.h"
#include "daemon/core/result.h"

struct client;
struct job;
struct job_checkpoint;
struct space;

enum {
    JOB_SLICE_STEPS = 256 /* a step is about a microsecond of work, such as ending one timer */
};

enum job_progress {
    JOB_DONE,
    JOB_MORE,
    JOB_STALLED, /* until its requester reads again or leaves, or the store catches up */
};

/* What one kind of job does. Each kind has a struct whose first member is a struct job. */
struct job_type {
    /* Does one step of the work, and says whether there is more. */
    enum job_progress (*step)(struct job *job);
    /* Frees the job and what it holds, whether or not it is done. If NULL, free() is used. */
    void (*free)(struct job *job);
    /* Fills in what the job has left to do to durable objects. NULL if there is never any. */
    void (*describe)(const struct job *job, struct job_checkpoint *checkpoint);
    bool optional; /* it may be dropped unfinished when its space is freed */
};

struct job {
    struct list link;       /* in the space's `jobs.runnable`, unless it is stalled */
    struct list space_link; /* in the space's `jobs.all` */
    const struct job_type *type;
    struct space *space;
    struct client *requester;        /* the client that waits for the answer, or NULL */
    struct once_key *once;           /* the once key that waits for the answer, or NULL */
    struct reply_cache *reply_cache; /* the reply cache that waits for the answer, or NULL */
    bool stored;                     /* a checkpoint of it has been given to the store */
    struct answer answer;            /* built up as the job runs */
    const char *message; /* a static string that explains a refusal in `answer`, or NULL */
};

/*
 * Initialises `job` and makes it runnable; from here on the space owns it. `requester` may be NULL,
 * and must have no other job.
 */
void job_start(struct job *job, const struct job_type *type, struct space *space,
               struct client *requester);

/* Runs one slice, and returns the number of steps taken. A job that ends is freed. */
int job_run_slice(struct job *job);

/* Answers the job with its `answer` and frees it, whether or not its work is done. */
void job_finish(struct job *job);

/* Makes a stalled job runnable again. It does nothing to a job that is not stalled. */
void job_wake(struct job *job);

static inline bool job_is_stalled(const struct job *job)
{
    return !list_is_linked(&job->link);
}

/* Sends EVENT_RETRY to each client whose request got STATUS_WAIT. */
void jobs_retry_waiting(struct space *space);

/* Runs slices of the space's jobs in turn, until about `budget` steps are spent. */
void jobs_run(struct space *space, int budget);

/*
 * For a space that is about to be freed: drops the optional jobs and runs the others, for about
 * `budget` steps. Returns true when no runnable job is left.
 */
bool jobs_wind_down(struct space *space, int budget);

/* The jobs' part of a space. */
struct space_jobs {
    struct list runnable; /* in the order of their turns */
    struct list all;      /* oldest first, including the stalled ones */
};

void space_jobs_init(struct space_jobs *jobs);

#endif
