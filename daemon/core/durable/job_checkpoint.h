/*
 * Checkpoints: unfinished jobs, in the form in which they are stored.
 *
 * Each batch ends with a checkpoint of every job that is under way and has durable work left. After
 * a restart, the jobs of the last batch are started again, so a group operation is never left half
 * done. A job that ends before its batch is closed, as most do, is never stored.
 */
#ifndef DAEMON_CORE_DURABLE_JOB_CHECKPOINT_H
#define DAEMON_CORE_DURABLE_JOB_CHECKPOINT_H

#include "daemon/core/clock/clock.h"
#include "daemon/core/space.h"

/* The values are stored, and must not change. */
enum job_kind {
    JOB_OTHER,  /* it has no durable work left, but its answer must be remembered */
    JOB_CANCEL, /* the cancel of a group */
    JOB_FLAG,   /* the pause or resume of a group */
    JOB_CLEAR,  /* `queue clear` */
    JOB_CLOCK_REMOVE,
    JOB_ADVANCE,
    JOB_TICK,
    JOB_SPACE_REMOVE,
    JOB_SHIFT, /* the shift of a group */
    JOB_CLOCK_GROUP_REMOVE,
    JOB_RETRY_DEAD,  /* `queue retry` */
    JOB_FORGET_DEAD, /* `queue clear --dead` */
};

/* How far a JOB_CLOCK_GROUP_REMOVE is, in its `from`. The values are stored, and must not change.
 */
enum clock_group_stage {
    CLOCK_GROUP_CHECKING,
    CLOCK_GROUP_COUNTING, /* in place of checking, with `force` */
    CLOCK_GROUP_REMOVING,
};

/*
 * What a clock read at the instant of a group's pause, resume or shift. It is saved only if the
 * clock is changed while that operation is under way, since otherwise it can be worked out.
 */
struct saved_reading {
    struct list group_op_link;
    struct list clock_link;
    const struct group_op *group_op;
    struct clock *clock;
    struct reading reading;
};

/*
 * Each kind uses a few of the fields. The pointers are borrowed from the job or from the record.
 * The two kinds for dead tasks use those of JOB_CLEAR, and have their limit in `left`.
 */
struct job_checkpoint {
    enum job_kind kind;
    struct answer answer;            /* as far as the job has got */
    struct once_key *once;           /* the once key that waits for the answer, or NULL */
    struct reply_cache *reply_cache; /* the reply cache that waits for the answer, or NULL */

    uint64_t id;       /* a group operation's id; for JOB_CLEAR, the first task id that is spared */
    struct bytes name; /* the group, or the queue */
    struct bytes text; /* JOB_CANCEL: the name of the only clock to cover; JOB_CLEAR: the reason */
    struct moment instant; /* from which a group operation holds */
    int64_t from;          /* JOB_FLAG: the flag before, as in struct flag_change */
    int64_t to;            /* JOB_FLAG: the flag after; JOB_CANCEL: the least priority to cover */
    bool keep_fired;
    int64_t by_ns; /* JOB_SHIFT: this and `dated` are as in struct group_shift */
    bool dated;
    const struct list *saved_readings;

    struct clock *clock; /* the clock that is being removed or moved */
    int64_t left;        /* the nanoseconds or ticks that a move has yet to go */
    int64_t dt_ns;       /* the length of each tick */
    bool in_tick;        /* a tick has begun, and not all of its alarms have fired */

    char buffer[NAME_SIZE]; /* room for `name` */
};

/* Starts a stored job again, without a requester. Returns NULL without memory. */
struct job *job_restore(struct space *space, const struct job_checkpoint *checkpoint);

/* Gives a saved reading to the job of a JOB_FLAG or JOB_SHIFT. Returns false without memory. */
bool group_op_add_saved_reading(struct job *job, struct clock *clock, struct reading reading);

#endif
