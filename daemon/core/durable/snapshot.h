/*
 * Records every durable thing of a space again, a slice at a time, so that the batches from before
 * it began can be dropped.
 *
 * It goes by kind, and no kind refers to a later one. So a replay may skip a record that refers to
 * something it has not seen: the snapshot had not reached that record's kind, and repeats it later.
 */
#ifndef DAEMON_CORE_DURABLE_SNAPSHOT_H
#define DAEMON_CORE_DURABLE_SNAPSHOT_H

#include "daemon/core/queue/task_list.h"

struct snapshot {
    struct space *space;
    enum change_type kind;
    struct name_walk names;
    struct task_walk tasks;
};

void snapshot_start(struct snapshot *snapshot, struct space *space, enum change_type kind);

/* Returns true when it is complete. */
bool snapshot_run(struct snapshot *snapshot, int budget);

/* For one that is not. */
void snapshot_stop(struct snapshot *snapshot);

/* What snapshot_estimate_bytes counts for the thing of a PUT; 0 for any other change. */
uint64_t snapshot_estimate_change(enum change_type type, const void *object);

/* Roughly what a snapshot would write. */
uint64_t snapshot_estimate_bytes(const struct space *space);

#endif
