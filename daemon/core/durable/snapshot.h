/*
 * Records every durable thing of a space again, a slice at a time, so that the batches from before
 * it began can be dropped.
 *
 * It goes by kind, and no kind refers to a later one. So a replay may skip a record that refers to
 * something it has not seen: the census had not reached that record's kind, and repeats it later.
 */
#ifndef DAEMON_CORE_DURABLE_SNAPSHOT_H
#define DAEMON_CORE_DURABLE_SNAPSHOT_H

#include "daemon/core/queue/task.h"

struct census {
    struct space *space;
    int phase;
    struct name_walk names;
    struct task_walk tasks;
};

void census_start(struct census *census, struct space *space);

/* The kind of PUT that it has reached. It has recorded all things of the kinds before that. */
enum change_type census_kind(const struct census *census);

/* Starts one that leaves out the kinds before `kind`, which census_kind once gave. */
void census_start_at(struct census *census, struct space *space, enum change_type kind);

/* Returns true when it is complete. */
bool census_run(struct census *census, int budget);

/* For one that is not. */
void census_stop(struct census *census);

/* What census_estimate_bytes counts for the thing of a PUT; 0 for any other change. */
uint64_t census_estimate_change(enum change_type type, const void *thing);

/* Roughly what a census would write. */
uint64_t census_estimate_bytes(const struct space *space);

#endif
