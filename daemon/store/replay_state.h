/* What the parts of a replay share. Their functions refuse in `result`, and return false. */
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
    struct table clocks; /* by id */
    struct list clock_list;
    struct table tasks; /* by id; they enter their queues at the end, in that order */
    struct heap task_order;
    struct reply_cache *reply_cache; /* of the latest cached reply */
    struct buffer jobs;              /* the latest batch's Job and Saved reading records */
    bool is_in_batch;
    bool has_caught_up;
};

#define REFUSE_RECORD(replay, what) REFUSE(&(replay)->result, STATUS_INVALID, "%s", what)

/* NULL if it is not known. */
struct clock *replay_clock(const struct replay *replay, uint64_t id);

/* Refuses, and returns NULL, without memory. */
struct job *replay_start_job(struct replay *replay, const struct job_checkpoint *checkpoint);

/* Whether one of those removes this stored clock. */
bool replay_has_removal(const struct replay *replay, const struct clock *clock);

bool replay_task(struct replay *replay, const Stored__Task *record);
bool replay_task_state(struct replay *replay, const Stored__Task *record);
void replay_task_delete(struct replay *replay, uint64_t id);
bool replay_enter_tasks(struct replay *replay, int *budget);
void replay_free_tasks(struct replay *replay);

bool replay_once(struct replay *replay, const Stored__Once *record);
bool replay_cached_reply(struct replay *replay, const Stored__CachedReply *record);
bool replay_jobs(struct replay *replay);

#endif
