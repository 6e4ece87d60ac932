/*
 * The state of a replay, and the functions that its three files call in each other. A function that
 * fails puts the reason in the replay's `result`, and returns false or NULL.
 */
#ifndef DAEMON_STORE_REPLAY_STATE_H
#define DAEMON_STORE_REPLAY_STATE_H

#include "daemon/core/durable/job_checkpoint.h"
#include "daemon/store/record.pb-c.h"
#include "daemon/store/replay.h"
#include "proto/frame.h"

enum {
    /* Part of the format, so it stays even if requests are one day allowed less. */
    STORED_PAYLOAD_BYTES_MAX = 64 << 10
};

_Static_assert((int)PAYLOAD_BYTES_MAX <= STORED_PAYLOAD_BYTES_MAX, "a payload could not be loaded");

struct replay {
    struct space *space;
    struct record_run run;
    struct result result;
    struct mark mark;
    struct table clocks;             /* of struct known_clock, by id */
    struct list clock_list;          /* the same clocks, in the order in which they were made */
    struct table tasks;              /* that have not entered their queues yet, by id */
    struct heap task_order;          /* the same tasks, the lowest id first */
    struct reply_cache *reply_cache; /* that the latest CachedReply record belonged to */
    struct buffer jobs;              /* the latest batch's Job and SavedReading records, packed */
    bool is_in_batch;                /* some of a batch has been replayed, but not yet its mark */
    bool has_caught_up;              /* all that is left to finish is to enter the tasks */
};

#define REFUSE_RECORD(replay, what) REFUSE(&(replay)->result, STATUS_INVALID, "%s", what)

/* The clock with this id, or NULL if there is none. That is not a failure. */
struct clock *replay_clock(const struct replay *replay, uint64_t id);

/* Restarts an unfinished job. It fails only without memory. */
struct job *replay_start_job(struct replay *replay, const struct job_checkpoint *checkpoint);

/* Whether a job that was restarted removes this clock, which must not be a built-in one. */
bool replay_has_removal(const struct replay *replay, const struct clock *clock);

/* In replay_tasks.c. The first three each take one kind of record. */
bool replay_task(struct replay *replay, const Stored__Task *record);
bool replay_task_state(struct replay *replay, const Stored__Task *record);
void replay_task_delete(struct replay *replay, uint64_t id);
bool replay_enter_tasks(struct replay *replay, int *budget);
void replay_free_tasks(struct replay *replay);

/* In replay_answers.c. replay_jobs restarts the jobs that are kept in `jobs`. */
bool replay_once(struct replay *replay, const Stored__Once *record);
bool replay_verdict(struct replay *replay, const Stored__Verdict *record);
bool replay_cached_reply(struct replay *replay, const Stored__CachedReply *record);
bool replay_jobs(struct replay *replay);

#endif
