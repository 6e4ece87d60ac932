/*
 * Unpacks a batch a few records at a time. Such a run is small enough to stay in the cache, and
 * lets the replay prefetch what its records will touch. Unpacking needs no space, so any thread may
 * do it.
 */
#ifndef DAEMON_STORE_RECORD_RUN_H
#define DAEMON_STORE_RECORD_RUN_H

#include "common/arena.h"
#include "common/bytes.h"
#include "common/prefetch.h"
#include "daemon/store/record.pb-c.h"

/* Zeroed, a run is empty. Its records are copies, which do not point into the batch. */
struct record_run {
    struct arena arena;
    const Stored__Record *records[PREFETCH_BATCH];
    size_t count;
    const Stored__Mark *mark; /* not NULL if the batch ends, as it should, after these records */
    const char *fault;        /* not NULL if what follows these records is malformed */
};

/* Replaces the run by the next records of `*body`, at most `most`, and moves `*body` past them. */
void record_run_take(struct record_run *run, struct bytes *body, size_t most);
void record_run_free(struct record_run *run);

/* Whether no further run can be taken from the batch. */
static inline bool record_run_is_last(const struct record_run *run)
{
    return run->mark || run->fault;
}

#endif
