/*
 * Lets a compaction go on after a restart. One that started over would leave its first copy in the
 * log, and a disk that had room for one copy would then never have room to finish.
 *
 * The compaction writes bookmarks among its records. Loading follows them, and notes which things
 * of the latest kind are written already, since the order of a snapshot differs from run to run.
 */
#ifndef DAEMON_STORE_BOOKMARK_H
#define DAEMON_STORE_BOOKMARK_H

#include "common/buffer.h"
#include "daemon/core/durable/change.h"
#include "daemon/store/record_run.h"

/* What a log says of its compactions. Zeroed, it says nothing. */
struct bookmark {
    uint64_t first;        /* the batch in which one began that has not ended; or 0 */
    uint64_t bytes_before; /* of the batches before that one */
    int64_t bytes_left;
    enum change_type kind;       /* as snapshot_kind has it */
    uint32_t bytes_per_thousand; /* of the last one that was completed, or 0 */
    struct buffer written; /* a uint64_t for each thing of that kind, sorted by bookmark_sort */
};

/* These three return false without memory. For some kinds, the second appends nothing. */
bool bookmark_encode_start(struct buffer *out, uint64_t bytes_left);
bool bookmark_encode_progress(struct buffer *out, enum change_type kind, uint64_t bytes_left);
bool bookmark_encode_end(struct buffer *out, uint32_t bytes_per_thousand);

/* Takes each run of records of a log. `bytes_before` is the size of the log before batch `number`.
 */
void bookmark_follow(struct bookmark *bookmark, const struct record_run *run, uint64_t number,
                     uint64_t bytes_before);

/* After the last run, and before bookmark_has_written. */
void bookmark_sort(struct bookmark *bookmark);

bool bookmark_has_written(const struct bookmark *bookmark, enum change_type type,
                          const void *object);

void bookmark_free(struct bookmark *bookmark);

#endif
