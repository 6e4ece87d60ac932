/*
 * Decides how a store's free disk space is shared out. Each journal reports what its log takes,
 * each commit reports what is free, and from those this module works out a level that all spaces
 * obey.
 *
 * A log only gets shorter by a compaction, which writes all live data once more before it frees
 * anything. So enough room for that is kept free: as the disk fills, first additions are refused,
 * and then fires wait. What is left is for cancels and reports, which make the live data smaller.
 */
#ifndef DAEMON_STORE_DISK_BUDGET_H
#define DAEMON_STORE_DISK_BUDGET_H

#include "daemon/store/commit.h"

/* Each level has the effects of those before it too. */
enum disk_level {
    DISK_AMPLE,
    DISK_TIGHT,     /* logs are compacted early */
    DISK_FULL,      /* requests that add durable data are refused */
    DISK_EXHAUSTED, /* durable timers wait to fire, and only requests that end things are taken */
};

/* In bytes: of one space's log, or the sum of all. */
struct disk_usage {
    int64_t live;        /* the records that are still needed */
    int64_t garbage;     /* what a compaction would free */
    int64_t to_rewrite;  /* what a compaction has yet to write; before one starts, all live data */
    int64_t uncommitted; /* recorded, but not on disk yet */
};

struct disk_budget {
    int64_t free;    /* as the latest commit reported it */
    int64_t reserve; /* the part of `free` that the store keeps for a full disk */
    struct disk_usage total;
    enum disk_level level;
    bool is_overdrawn; /* there has been less room than a compaction needs, and still is little */
    bool has_changed;  /* the level has changed; the committer clears this when it has reacted */
};

/* Starts a budget that knows no limit until the first report. */
void disk_budget_init(struct disk_budget *disk_budget);

/* Takes in the room that a commit has measured. A commit that found no room means none is free. */
void disk_budget_note_report(struct disk_budget *disk_budget, const struct commit *commit);

/*
 * Replaces one log's part of the total by `usage`. The log keeps that part in `*share`, which
 * starts zeroed.
 */
void disk_budget_note_usage(struct disk_budget *disk_budget, struct disk_usage *share,
                            struct disk_usage usage);

/* Whether a compaction may write so many more bytes. */
bool disk_budget_fits(const struct disk_budget *disk_budget, int64_t bytes);

/* Whether a whole compaction of `live` bytes is sure to fit. */
bool disk_budget_fits_compaction(const struct disk_budget *disk_budget, int64_t live);

/*
 * Whether the next commit must not grow any further. A commit takes twice its size on the disk
 * while it is written, so it has to stay small beside the free room.
 */
static inline bool disk_budget_limits_commit(const struct disk_budget *disk_budget)
{
    return disk_budget->total.uncommitted > disk_budget->free / 8;
}

/* How many more bytes would have to be free for the level to fall below DISK_FULL. */
int64_t disk_budget_shortfall(const struct disk_budget *disk_budget);

#endif
