/*
 * An unfinished job as it is stored. Each batch has the images of all that are under way, so after
 * a crash those of the last batch are taken up again, and a group operation is never left half
 * done.
 */
#ifndef DAEMON_CORE_DURABLE_JOB_CHECKPOINT_H
#define DAEMON_CORE_DURABLE_JOB_CHECKPOINT_H

#include "daemon/core/clock/clock.h"
#include "daemon/core/space.h"

/* The numbers are the store's. */
enum job_kind {
    JOB_OTHER, /* nothing durable is left of it but its answer */
    JOB_CANCEL,
    JOB_FLAG,
    JOB_CLEAR,
    JOB_REMOVE,
    JOB_ADVANCE,
    JOB_TICK,
    JOB_WIPE,
};

/* What a clock read at a sweep's instant. Made only if the clock is changed during the sweep. */
struct memo {
    struct list sweep_link;
    struct list clock_link;
    const struct sweep *sweep;
    struct clock *clock;
    struct reading reading;
};

struct job_image {
    enum job_kind kind;
    struct answer answer; /* so far */
    struct once *once;    /* these two wait for it, or are NULL */
    struct ledger *ledger;

    uint64_t id;       /* of a sweep; of a clearing, the first that it spares */
    struct bytes name; /* the group, or the queue */
    struct bytes text; /* the clock that a cancel is narrowed to, or the reason for a clearing */
    struct moment instant;
    int64_t from; /* the flag before and after; of a cancel, `to` is the least priority */
    int64_t to;
    bool keep_fired;
    const struct list *memos;

    struct clock *clock; /* that is removed or moved */
    int64_t left;        /* nanoseconds or ticks */
    int64_t dt_ns;
    bool in_tick;

    char buffer[NAME_SIZE];
};

void jobs_record(struct space *space);

/* Starts it again, without a requester. NULL without memory. */
struct job *job_restore(struct space *space, const struct job_image *image);

/* Each kind's part of that. */
struct job *sweep_restore(struct space *space, const struct job_image *image);
struct job *clearance_restore(struct space *space, const struct job_image *image);
struct job *removal_restore(struct space *space, const struct job_image *image);
struct job *move_restore(struct space *space, const struct job_image *image);
struct job *wipe_restore(struct space *space, const struct job_image *image);

/* For the job of a JOB_FLAG. Returns false without memory. */
bool sweep_restore_memo(struct job *job, struct clock *clock, struct reading reading);

#endif
