/*
 * Timelines: a tree of heaps, each of which keeps time at its own speed.
 *
 * A timeline holds alarms by their deadlines in its own time. It is itself one alarm in its
 * parent's heap, keyed by the parent's time at which its earliest alarm is due. So stopping or
 * scaling a timeline re-keys a single entry at each level above it, however many alarms it holds.
 * Each clock has a timeline, and each client timeline has one below its clock's.
 *
 * A timeline's slope may have a "bend": a reading of its parent at which another scale takes over.
 * Readings and deadlines are worked out across the bend, so they are exact however late anything
 * runs. The bend's alarm is there only so that the change is stored and announced.
 *
 * During a tick, the root has a "batch". The alarms that are due move from their timelines into
 * that one heap, so that they fire by priority. They keep their reservations in their timelines,
 * and moving or dropping such an alarm takes it out of the batch.
 */
#ifndef DAEMON_CORE_SCHED_TIMELINE_H
#define DAEMON_CORE_SCHED_TIMELINE_H

#include "common/pool.h"
#include "daemon/core/sched/heap.h"

struct bend_alarm {
    struct alarm alarm; /* in the parent's heap, after all other alarms that are due by `bend.at` */
    struct bend bend;
    struct clock *clock; /* whose timeline bends */
};

struct timeline {
    struct alarm alarm; /* in the parent's heap; has the id and priority of the first alarm */
    struct heap heap;
    struct timeline *parent;
    union {
        struct heap *batch;            /* of a root: NULL except during a tick */
        struct bend_alarm *bend_alarm; /* of any other timeline: NULL unless it has a bend */
    };
    struct slope slope; /* maps the parent's time to this timeline's */
    bool stopped;       /* nothing on it is due; like a root, it reads `slope.anchor` */
    bool pooled;        /* its memory is from the pool, and not from malloc */
};

/*
 * Makes a timeline that reads the same as `parent`, or a root that reads 0 if `parent` is NULL.
 * Returns NULL without memory.
 */
struct timeline *timeline_new(struct pool *pool, struct timeline *parent);

/* Frees a timeline, which must hold no alarm and no reservation. NULL is ignored. */
void timeline_free(struct timeline *timeline);

/*
 * Cuts a timeline from its parent. It becomes a root that stays at its present reading, and
 * loses any bend. None of its alarms may be in a batch. NULL is ignored.
 */
void timeline_detach(struct timeline *timeline);

/* Returns the timeline's present reading. */
int64_t timeline_now(const struct timeline *timeline);

/* Returns what a timeline that is not a root reads when its parent reads `parent_now`. */
int64_t timeline_read(const struct timeline *timeline, int64_t parent_now);

/* Returns the timeline's bend, which its parent may have passed already. */
static inline struct bend timeline_bend(const struct timeline *timeline)
{
    return timeline->parent && timeline->bend_alarm
               ? timeline->bend_alarm->bend
               : (struct bend){TIME_NEVER, timeline->slope.scale};
}

/*
 * Returns the slope that holds now, and sets `*ahead` to the bend if that is still to come. This is
 * what clients are told, so that it makes no difference to them when the bend's alarm is handled.
 */
struct slope timeline_present_slope(const struct timeline *timeline, struct bend *ahead);

/*
 * Gives `clock`'s timeline, which is not a root, a bend in place of any that it has. Only a first
 * bend takes memory; without that, it returns false and changes nothing.
 */
bool timeline_set_bend(struct timeline *timeline, struct clock *clock, struct bend bend);

/* Takes away the timeline's bend, if it has one, and leaves its slope as it is. */
void timeline_drop_bend(struct timeline *timeline);

/* Updates the timeline's keys in its ancestors. Call it after changing its slope, bend or stop. */
void timeline_refresh(struct timeline *timeline);

/* Adds an alarm that is due at `due`. Returns false, changing nothing, without memory. */
bool timeline_add(struct timeline *timeline, struct alarm *alarm, int64_t due);

/* Adds an alarm for which the caller has reserved room in `heap`, so it cannot fail. */
void timeline_add_reserved(struct timeline *timeline, struct alarm *alarm, int64_t due);

/* Gives an alarm of this timeline a new deadline. */
void timeline_move(struct timeline *timeline, struct alarm *alarm, int64_t due);

/* Removes an alarm of this timeline, and gives up its reservation. */
void timeline_drop(struct timeline *timeline, struct alarm *alarm);

/* Returns the earliest deadline on or below the timeline, in its own time, or TIME_NEVER. */
static inline int64_t timeline_next_due(const struct timeline *timeline)
{
    return heap_first_key(&timeline->heap);
}

/*
 * Returns the alarm that has the earliest deadline on or below `*timeline`, and sets `*timeline` to
 * the timeline that holds it. That deadline must not be TIME_NEVER.
 */
struct alarm *timeline_first(struct timeline **timeline);

/*
 * Converts `due` from the timeline's time to the root's: the first reading at which it is reached.
 */
int64_t timeline_root_time(const struct timeline *timeline, int64_t due);

/*
 * Moves an alarm into `batch`, which must be the root's, under `key`. Returns false, changing
 * nothing, without memory.
 */
bool timeline_batch(struct timeline *timeline, struct alarm *alarm, struct heap *batch,
                    int64_t key);

#endif
