/*
 * A tree of heaps. A timeline holds alarms by their deadlines in its own time, and is itself one
 * alarm in its parent, for the earliest of them. So stopping or scaling one re-keys a single entry
 * at each level, however much it holds.
 *
 * During a tick the root has a batch: the alarms that are due leave their timelines for it, to be
 * rung by priority. Moving or dropping an alarm takes it out of the batch.
 */
#ifndef DAEMON_CORE_SCHED_TIMELINE_H
#define DAEMON_CORE_SCHED_TIMELINE_H

#include "common/pool.h"
#include "daemon/core/sched/heap.h"

struct timeline {
    struct alarm alarm;
    struct heap heap;
    struct timeline *parent;
    struct heap *batch; /* of a root, during a tick */
    struct slope slope; /* a root, and one that is stopped, reads its anchor */
    bool stopped;
    bool pooled;
};

/* One that reads the same as `parent`, which may be NULL. Returns NULL without memory. */
struct timeline *timeline_new(struct pool *pool, struct timeline *parent);

/* It must be empty. NULL is ignored. */
void timeline_free(struct timeline *timeline);

/* Makes it a root that stays at its present reading. None of its alarms may be in a batch. */
void timeline_detach(struct timeline *timeline);

int64_t timeline_now(const struct timeline *timeline);

/* To be called after a change to `slope` or `stopped`. */
void timeline_refresh(struct timeline *timeline);

/* The first returns false without memory. The second takes up a reservation in its heap. */
bool timeline_add(struct timeline *timeline, struct alarm *alarm, int64_t due);
void timeline_add_reserved(struct timeline *timeline, struct alarm *alarm, int64_t due);
void timeline_move(struct timeline *timeline, struct alarm *alarm, int64_t due);
void timeline_drop(struct timeline *timeline, struct alarm *alarm);

/* The earliest deadline on or below it, in its own time. */
static inline int64_t timeline_next_due(const struct timeline *timeline)
{
    return heap_first_key(&timeline->heap);
}

/* The alarm with that deadline, which must not be TIME_NEVER. `*timeline` becomes its holder. */
struct alarm *timeline_first(struct timeline **timeline);

/* The root's first reading at which `timeline` has reached `due`. */
int64_t timeline_root_time(const struct timeline *timeline, int64_t due);

/* Moves an alarm into `batch`, which must be the root's. Returns false without memory. */
bool timeline_batch(struct timeline *timeline, struct alarm *alarm, struct heap *batch,
                    int64_t key);

#endif
