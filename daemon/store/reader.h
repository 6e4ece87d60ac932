/*
 * Reads a whole store as runs of records, for a restart. Reading, checking and unpacking are a
 * third of a restart's work. So if the store allows it, a second thread does them, and hands the
 * runs to the caller's thread through a ring.
 */
#ifndef DAEMON_STORE_READER_H
#define DAEMON_STORE_READER_H

#include "common/arena.h"
#include "common/prefetch.h"
#include "daemon/store/backend.h"
#include "daemon/store/record.pb-c.h"

/* ---- record_run.c: unpacking a batch a few records at a time --------------------------------- */

/* Zeroed, a run is empty. Its records are copies, which do not point into the batch. Free its arena
 * when done. */
struct record_run {
    struct arena arena;
    const Stored__Record *records[PREFETCH_BATCH];
    size_t count;
    const Stored__Mark *mark; /* not NULL if the batch ends, as it should, after these records */
    const char *fault;        /* not NULL if what follows these records is malformed */
};

/* Replaces the run by the next records of `*body`, at most `most`, and moves `*body` past them. */
void record_run_take(struct record_run *run, struct bytes *body, size_t most);

/* Whether no further run can be taken from the batch. */
static inline bool record_run_is_last(const struct record_run *run)
{
    return run->mark || run->fault;
}

/* ---- reader.c -------------------------------------------------------------------------------- */

/* A run of records, and the batch that it is from. */
struct batch_part {
    char space[LABEL_BYTES_MAX + 1];
    uint64_t number;
    size_t batch_size;
    bool is_first; /* it is the first run of its batch */
    struct record_run run;
};

/*
 * Is called with each part in order, on the caller's thread. The part lasts only for the call.
 * Returns NULL, or what is wrong with the batch, which ends the reading.
 */
typedef const char *part_visitor(void *context, const struct batch_part *part);

/*
 * Like the store's `load`, but it visits parts of batches. If both threads find a fault, the
 * store's message names the one that is earlier in the log.
 */
bool store_read(struct store *store, struct store_meta *meta, part_visitor *visit, void *context);

#endif
