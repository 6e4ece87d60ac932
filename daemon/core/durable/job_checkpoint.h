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
    JOB_CLOCK_REMOVE,
    JOB_ADVANCE,
    JOB_TICK,
    JOB_SPACE_REMOVE,
};

/* What a clock read at a group operation's instant. Made only if the clock is changed during the
 * group operation. */
struct saved_reading {
    struct list group_op_link;
    struct list clock_link;
    const struct group_op *group_op;
    struct clock *clock;
    struct reading reading;
};

struct job_checkpoint {
    enum job_kind kind;
    struct answer answer;  /* so far */
    struct once_key *once; /* these two wait for it, or are NULL */
    struct reply_cache *reply_cache;

    uint64_t id;       /* of a group operation; of a clearing, the first that it spares */
    struct bytes name; /* the group, or the queue */
    struct bytes text; /* the clock that a cancel is narrowed to, or the reason for a clearing */
    struct moment instant;
    int64_t from; /* the flag before and after; of a cancel, `to` is the least priority */
    int64_t to;
    bool keep_fired;
    const struct list *saved_readings;

    struct clock *clock; /* that is removed or moved */
    int64_t left;        /* nanoseconds or ticks */
    int64_t dt_ns;
    bool in_tick;

    char buffer[NAME_SIZE];
};

/* Starts it again, without a requester. NULL without memory. */
struct job *job_restore(struct space *space, const struct job_checkpoint *checkpoint);

/* For the job of a JOB_FLAG. Returns false without memory. */
bool group_op_add_saved_reading(struct job *job, struct clock *clock, struct reading reading);

#endif
