/*
 * A snapshot records every durable object of a space again, a slice at a time, so that a compaction
 * can drop the batches from before it began. The space goes on changing meanwhile.
 *
 * It goes kind by kind: clocks, pause flags, queue settings, verdicts, timers, tasks, once keys and
 * reply caches. No kind refers to a later one. So when a replay meets a record that refers to an
 * object which it has not seen, it may skip the record: the snapshot had not yet reached that
 * record's kind, and writes the object again later.
 */
#ifndef DAEMON_CORE_DURABLE_SNAPSHOT_H
#define DAEMON_CORE_DURABLE_SNAPSHOT_H

#include "daemon/core/queue/task_list.h"

struct snapshot {
    struct space *space;
    enum change_type kind; /* the PUT that it is recording; all earlier kinds are complete */
    struct name_walk names;
    struct task_walk tasks;
};

/*
 * Starts a snapshot at `kind`. That is CHANGE_CLOCK_PUT for a whole one, or the `kind` that a
 * snapshot had reached before a restart.
 */
void snapshot_start(struct snapshot *snapshot, struct space *space, enum change_type kind);

/* Records up to `budget` objects. Returns true when the snapshot is complete. */
bool snapshot_run(struct snapshot *snapshot, int budget);

/* Abandons a snapshot. One that is not complete must be stopped before its space is freed. */
void snapshot_stop(struct snapshot *snapshot);

/* Returns what snapshot_estimate_bytes counts for the object of a PUT, and 0 for other changes. */
uint64_t snapshot_estimate_change(enum change_type type, const void *object);

/* Returns roughly how many bytes a snapshot of the space would write. */
uint64_t snapshot_estimate_bytes(const struct space *space);

#endif
