/*
 * One space's log, while the daemon runs: it turns the core's changes into batches, and compacts
 * the log so that it stays in proportion to the live data.
 *
 * A change normally reaches the disk like this:
 *
 * 1. The core reports the change through `space->changes.record`. The journal encodes it at once,
 *    at the end of the open batch.
 * 2. When the store is free, the committer calls journal_seal. That closes the open batch with a
 *    mark, hands it over, and opens the next.
 * 3. When the commit is on disk, journal_note_committed tells the core. The replies that waited for
 *    that batch can then go out.
 *
 * A compaction (a "pass" in the fields below) records every live object again, a slice at a time,
 * among the other changes. The batch with the last slice tells the store to drop all batches from
 * before the compaction began. So at every commit the stored log is complete.
 *
 * These things can go wrong:
 *
 * - The store is slow, or its disk is nearly full. journal_is_behind then holds back durable
 *   requests and fires, since the core cannot undo a change that it has made.
 * - The disk has no room for a compaction. None starts, or the running one pauses, until
 *   disk_budget.h finds that it fits.
 * - The daemon crashes. The open batch is lost, but nothing in it was acknowledged. A compaction
 *   goes on from its bookmarks (bookmark.h).
 * - There is no memory to record a change. The log would have a gap, so `no_memory` is set, and the
 *   committer ends the daemon without storing that batch.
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
    size_t slack_bytes;   /* a log may be this much longer than it need be without a compaction */
    int64_t patience_ns;  /* how long a compaction waits for shrinking data to shrink further */
    int compaction_steps; /* objects in a slice, besides two for each change since the last slice */
};

struct journal {
    struct space *space;
    const struct journal_limits *limits;
    struct disk_budget *disk_budget; /* shared with the store's other logs */
    struct disk_usage usage;         /* this log's share of `disk_budget` */
    struct buffer open;              /* the records of the open batch */
    bool dirty;             /* the open batch must be committed, even if it has no record */
    bool no_memory;         /* a change could not be recorded, so no batch may follow */
    size_t sealed_bytes;    /* of the batch that is being committed */
    int64_t sealed_real_ns; /* when the latest batch was sealed */
    uint64_t keep_from;     /* the number of the first batch that is still needed */
    uint64_t log_bytes;     /* of the batches from `keep_from` on, without the open one */

    /* These decide when to compact. An "estimate" is what snapshot_estimate_bytes says. */
    uint64_t peak_estimate;    /* the highest since the last compaction */
    int64_t too_long_since_ns; /* since when a compaction has been put off; or TIME_NEVER */
    uint64_t waiting_estimate; /* the estimate at that time */
    size_t waiting_fired;      /* how many timers had tasks in flight at that time */
    size_t fewest_fired;       /* the fewest that have had tasks since the last compaction */
    bool has_changed;          /* something else was recorded since the last compaction began */
    bool must_compact;         /* see journal_demand_compaction */
    bool compacting;
    bool pass_was_demanded; /* the running compaction is the one that was demanded */
    bool in_slice;          /* the changes that are being recorded come from the compaction */
    struct snapshot snapshot;
    struct bookmark bookmark; /* what was written before a restart, if the compaction is older */
    uint64_t pass_first;      /* the batch that was open when the compaction began */
    uint64_t pass_log_bytes;  /* of the batches before that one */
    uint64_t pass_last;       /* the batch that has the last slice, and drops those before */
    int64_t pass_live_bytes;  /* the live data when it began, or when it went on after a restart */
    int64_t pass_bytes_left;  /* what it had to write at that time */
    uint64_t pass_bytes;      /* the size of the records that it has written since */
    uint64_t pass_estimate;   /* the estimate for the same records */
    uint64_t bytes_per_thousand; /* what the last compaction wrote for 1,000 estimated bytes */
    int changes_since_slice;
};

/*
 * Starts recording the space's changes. `first` is the number of the oldest batch in the store and
 * `next` that of the batch to open; they are equal if the store has none. `limits` and
 * `disk_budget` must outlast the journal.
 */
void journal_open(struct journal *journal, struct space *space, const struct journal_limits *limits,
                  struct disk_budget *disk_budget, uint64_t first, uint64_t next,
                  uint64_t log_bytes);

/* Takes over the loaded log's `bookmark`, and goes on with any compaction that was under way. */
void journal_resume(struct journal *journal, struct bookmark *bookmark);

/* Frees what the journal holds. The open batch is lost. A zeroed journal may be closed too. */
void journal_close(struct journal *journal);

/* The number of the last batch that holds anything so far. It may be committed already. */
static inline uint64_t journal_latest(const struct journal *journal)
{
    return journal->space->changes.open - !journal->dirty;
}

/* Whether durable work must wait: for commits to catch up, or for room on the disk. */
bool journal_is_behind(const struct journal *journal);

/* Whether the store has any batch of this space, counting one that is being committed. */
static inline bool journal_is_stored(const struct journal *journal)
{
    return journal->keep_from < journal->space->changes.open;
}

/* When journal_compact should next be called, on the real clock; or TIME_NEVER. */
int64_t journal_next_compaction(struct journal *journal);
/* Writes one slice of a compaction, and first starts one if none is running. */
void journal_compact(struct journal *journal);

/* Asks for a log that holds nothing of the objects that have ended by now, for a backup. */
void journal_demand_compaction(struct journal *journal);

/*
 * Whether the demanded compaction has yet to finish. If it has finished, it is on disk as soon as
 * the open batch is.
 */
static inline bool journal_owes_compaction(const struct journal *journal)
{
    return journal->must_compact || (journal->compacting && journal->pass_was_demanded);
}

/*
 * Closes the open batch, and moves it into `batch`. The previous batch must have been committed.
 * `drop_all` is for a space that holds nothing: its whole log is then dropped.
 */
void journal_seal(struct journal *journal, const struct mark *mark, bool drop_all,
                  struct batch *batch);
/* To be called when the sealed batch is on disk. It frees the batch's body. */
void journal_note_committed(struct journal *journal, struct batch *batch);

#endif
