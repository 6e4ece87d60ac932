/*
 * Work that may be too long for one turn of the loop, done in slices.
 *
 * A request that starts a job becomes its client's `job`, and is answered by EVENT_ANSWER. The
 * client makes no other request until then. A job goes on if its client leaves.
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
    JOB_SLICE_STEPS = 256
};

enum job_progress {
    JOB_DONE,
    JOB_MORE,
    JOB_STALLED, /* until its requester reads again or leaves, or the store catches up */
};

struct job_type {
    /* Counts its steps off `budget`, and stops when that is no longer positive. */
    enum job_progress (*run)(struct job *job, int *budget);
    /* Releases the job and what it holds, whether or not it is done. */
    void (*free)(struct job *job);
    /* Says what is left to do to durable things. May be NULL. */
    void (*describe)(const struct job *job, struct job_checkpoint *checkpoint);
    bool optional; /* it need not be finished before its space is freed */
};

struct job {
    struct list link; /* in the space's jobs, unless it is stalled */
    struct list space_link;
    const struct job_type *type;
    struct space *space;
    struct client *requester;        /* or NULL */
    struct once_key *once;           /* the key that waits for its answer, or NULL */
    struct reply_cache *reply_cache; /* the same */
    bool stored;                     /* a batch has its image */
    struct answer answer;
    const char *message; /* static; the cause if `answer` is a refusal */
};

void job_start(struct job *job, const struct job_type *type, struct space *space,
               struct client *requester);

/* Returns the steps taken. It may free the job: most end in their first slice. */
int job_run_slice(struct job *job);

/* Answers and frees it, done or not. */
void job_finish(struct job *job);

/* Lets it go on if it is stalled. */
void job_wake(struct job *job);

static inline bool job_is_stalled(const struct job *job)
{
    return !list_is_linked(&job->link);
}

/* Sends EVENT_RETRY to each client whose request got STATUS_WAIT. */
void jobs_retry_waiting(struct space *space);

/* Gives the space's jobs turns until `budget` is spent. */
void jobs_run(struct space *space, int budget);

/* For a space that is about to be freed: ends them within `budget`. Returns whether none is left.
 */
bool jobs_wind_down(struct space *space, int budget);

struct space_jobs {
    struct list runnable;
    struct list all;
};

void space_jobs_init(struct space_jobs *jobs);

#endif
