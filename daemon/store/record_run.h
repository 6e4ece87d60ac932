/* A few records of a batch, unpacked. That needs no space, so any thread may do it. */
#ifndef DAEMON_STORE_RECORD_RUN_H
#define DAEMON_STORE_RECORD_RUN_H

#include "common/arena.h"
#include "common/bytes.h"
#include "common/prefetch.h"
#include "daemon/store/record.pb-c.h"

/* Zeroed is empty. It keeps nothing of the batch. */
struct record_run {
    struct arena arena;
    const Stored__Record *records[PREFETCH_BATCH];
    size_t count;
    const Stored__Mark *mark; /* these two come after the records, and end the batch; or NULL */
    const char *fault;
};

/* Replaces the run by the next records of `*body`, which loses them: `most` or fewer. */
void record_run_take(struct record_run *run, struct bytes *body, size_t most);
void record_run_free(struct record_run *run);

static inline bool record_run_is_last(const struct record_run *run)
{
    return run->mark || run->fault;
}

#endif
