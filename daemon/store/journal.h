/*
 * One space's log: the batch that is open, and the compaction that keeps the log in proportion to
 * what lives. Compaction records everything again, between other changes, and then has the batches
 * from before it dropped.
 */
#ifndef DAEMON_STORE_JOURNAL_H
#define DAEMON_STORE_JOURNAL_H

#include "daemon/core/durable/snapshot.h"
#include "daemon/store/bookmark.h"
#include "daemon/store/disk_budget.h"
#include "daemon/store/encode.h"

/* The simulator makes these small, so that everything happens often. */
struct journal_limits {
    size_t uncommitted_bytes; /* beyond this, durable work waits for the store */
    size_t slack_bytes;       /* a log this much longer than it need be is left alone */
    int64_t patience_ns;      /* for live data that has shrunk to shrink further */
    int compaction_steps;     /* in a turn, besides two for each change */
};

struct journal {
    struct space *space;
    const struct journal_limits *limits;
    struct disk_budget *disk_budget; /* shared with the store's other logs */
    struct disk_usage usage;
    struct buffer open;
    bool dirty;          /* the open batch is needed */
    bool no_memory;      /* a change could not be recorded, so no batch may follow */
    size_t sealed_bytes; /* of the batch that is being committed */
    int64_t sealed_real_ns;
    uint64_t keep_from; /* the first batch that is needed */
    uint64_t log_bytes; /* from that one on, without the open one */

    uint64_t peak_estimate;    /* of the live data, since the last compaction */
    int64_t too_long_since_ns; /* the log, for what lives now; or TIME_NEVER */
    uint64_t waiting_estimate; /* of the live data at that time */
    size_t waiting_fired;      /* timers that had tasks at that time */
    size_t fewest_fired;       /* the same, since the last compaction */
    bool has_changed;          /* since the last compaction began, other than by that */
    bool must_compact;         /* see journal_demand_compaction */
    bool compacting;
    bool pass_was_demanded;
    bool in_slice;
    struct snapshot snapshot;
    struct bookmark bookmark;    /* if it goes on from before a restart */
    uint64_t pass_first;         /* the batch that was open when the compaction began */
    uint64_t pass_log_bytes;     /* of the batches before that one */
    uint64_t pass_last;          /* the batch that has the last slice, and drops those before */
    int64_t pass_live_bytes;     /* when it began, or went on after a restart */
    int64_t pass_bytes_left;     /* to write, at that time */
    uint64_t pass_bytes;         /* of the things that the compaction has recorded */
    uint64_t pass_estimate;      /* what the same things were taken for */
    uint64_t bytes_per_thousand; /* that the last wrote, for each thousand that were estimated */
    int changes_since_slice;
};

/* `first` is the oldest batch in the store, and `next` the one to be opened; the same if none. */
void journal_open(struct journal *journal, struct space *space, const struct journal_limits *limits,
                  struct disk_budget *disk_budget, uint64_t first, uint64_t next,
                  uint64_t log_bytes);

/* Takes over the loaded log's `bookmark`, and goes on with any compaction that was under way. */
void journal_resume(struct journal *journal, struct bookmark *bookmark);

void journal_close(struct journal *journal);

/* The batch that whatever has happened so far is in. It may be committed already. */
static inline uint64_t journal_latest(const struct journal *journal)
{
    return journal->space->changes.open - !journal->dirty;
}

/* Whether durable work must wait: for commits to catch up, or for room on the disk. */
bool journal_is_behind(const struct journal *journal);

/* Whether the store has any batch of it, or will. */
static inline bool journal_is_stored(const struct journal *journal)
{
    return journal->keep_from < journal->space->changes.open;
}

/* When journal_compact has something to do, on the real clock; or TIME_NEVER. */
int64_t journal_next_compaction(struct journal *journal);
void journal_compact(struct journal *journal);

/* Asks for a log without anything that has ended by now. */
void journal_demand_compaction(struct journal *journal);

/* Whether that is still to come. If not, it is stored by the time the open batch is. */
static inline bool journal_owes_compaction(const struct journal *journal)
{
    return journal->must_compact || (journal->compacting && journal->pass_was_demanded);
}

/* Closes the open batch into `batch`. With `drop_all`, the space is empty and its log is to go. */
void journal_seal(struct journal *journal, const struct mark *mark, bool drop_all,
                  struct batch *batch);
void journal_note_committed(struct journal *journal, struct batch *batch);

#endif
