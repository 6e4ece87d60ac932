/*
 * Lets a compaction go on after a restart. If it started over, its first partial copy would stay in
 * the log, and a disk that had room for one copy would never have room to finish.
 *
 * A compaction writes the objects kind by kind, and puts bookmarks among its records that say which
 * kind it has reached. Loading follows the bookmarks. It also notes which objects of the latest
 * kind are in the log already, since their order within a kind differs from run to run.
 */
#ifndef DAEMON_STORE_BOOKMARK_H
#define DAEMON_STORE_BOOKMARK_H

#include "common/buffer.h"
#include "daemon/core/durable/change.h"
#include "daemon/store/reader.h"

/* What loading has found out about a log's compactions. Zeroed, it has found nothing. */
struct bookmark {
    uint64_t first;              /* the batch in which an unfinished compaction began, or 0 */
    uint64_t bytes_before;       /* the size of the batches before that one */
    int64_t bytes_left;          /* what the compaction had yet to write */
    enum change_type kind;       /* the kind of object that it had reached: see snapshot.h */
    uint32_t bytes_per_thousand; /* see struct journal; 0 if no compaction has finished */
    struct buffer written;       /* a uint64_t key for each object of `kind` that it has written */
};

/*
 * Each of these appends a bookmark to `out`, and returns false without memory. Progress is recorded
 * only for the kinds that can be numerous: timers, tasks and once keys.
 */
bool bookmark_encode_start(struct buffer *out, uint64_t bytes_left);
bool bookmark_encode_progress(struct buffer *out, enum change_type kind, uint64_t bytes_left);
bool bookmark_encode_end(struct buffer *out, uint32_t bytes_per_thousand);

/*
 * To be called with each run of records as a log is loaded. `bytes_before` is the size of the log
 * before batch `number`, which the run belongs to.
 */
void bookmark_follow(struct bookmark *bookmark, const struct record_run *run, uint64_t number,
                     uint64_t bytes_before);

/* To be called after the last run, and before bookmark_has_written. */
void bookmark_sort(struct bookmark *bookmark);

/* Whether the compaction had written this object before the restart. */
bool bookmark_has_written(const struct bookmark *bookmark, enum change_type type,
                          const void *object);

/* Frees what it holds, and zeroes it. */
void bookmark_free(struct bookmark *bookmark);

#endif
