#include "daemon/store/journal.h"

#include <assert.h>

enum {
    COMPACTION_STEPS_MAX = 4096,
    /* Large batches waste less of the database's pages, which matters when room is short. */
    TIGHT_STEPS_FACTOR = 16,
};

static uint64_t bytes_of_estimate(const struct journal *journal, uint64_t estimate)
{
    return estimate * journal->bytes_per_thousand / 1000;
}

static size_t uncommitted_bytes(const struct journal *journal)
{
    return buffer_size(&journal->open) + journal->sealed_bytes;
}

/* How much room the disk must keep for this log's compaction. */
static int64_t bytes_to_rewrite(const struct journal *journal, int64_t live)
{
    /* The room that a finished compaction is about to free will serve for the next. */
    if (journal->pass_last > journal->space->changes.committed)
        return 0;
    if (!journal->compacting)
        return live;

    /* If the live data has shrunk, we cannot count on that: what ended may be written already. */
    int64_t left = journal->pass_bytes_left + time_max(0, live - journal->pass_live_bytes) -
                   (int64_t)journal->pass_bytes;

    return time_max(0, time_min(live, left));
}

static void update_usage(struct journal *journal)
{
    /*
     * The estimate may be too high, but all live data is in the log, so the log's size bounds it.
     */
    int64_t live =
        time_min((int64_t)bytes_of_estimate(journal, snapshot_estimate_bytes(journal->space)),
                 (int64_t)(journal->log_bytes + buffer_size(&journal->open)));

    disk_budget_note_usage(journal->disk_budget, &journal->usage,
                           (struct disk_usage){
                               .live = live,
                               .garbage = time_max(0, (int64_t)journal->log_bytes - live),
                               .to_rewrite = bytes_to_rewrite(journal, live),
                               .uncommitted = (int64_t)uncommitted_bytes(journal),
                           });
}

/*
 * Whether as much is waiting for the disk as may. The limit falls as memory gets short, because it
 * applies to each of possibly thousands of spaces.
 */
static bool has_backlog(const struct journal *journal)
{
    size_t most = journal->limits->uncommitted_bytes;
    size_t bytes = uncommitted_bytes(journal);

    if (disk_budget_limits_commit(journal->disk_budget))
        return bytes > 0;
    if (bytes <= most / 128)
        return false;
    return bytes > most ||
           !memory_allows(&journal->space->core->memory,
                          bytes > most / 8 ? MEMORY_FOR_BACKLOG : MEMORY_FOR_GROWTH);
}

bool journal_is_behind(const struct journal *journal)
{
    return journal->disk_budget->level == DISK_EXHAUSTED || has_backlog(journal);
}

/* The core's callback for each durable change. */
static void record(void *context, enum change_type type, const void *object)
{
    struct journal *journal = context;
    size_t size = buffer_size(&journal->open);
    uint64_t estimate = journal->in_slice ? snapshot_estimate_change(type, object) : 0;

    if (journal->in_slice && bookmark_has_written(&journal->bookmark, type, object))
        return;
    journal->dirty = true;
    journal->has_changed |= !journal->in_slice && type != CHANGE_PENDING;
    journal->changes_since_slice += journal->changes_since_slice < COMPACTION_STEPS_MAX;
    journal->no_memory |= !encode_change(&journal->open, type, object);
    journal->pass_estimate += estimate;
    journal->pass_bytes += estimate > 0 ? buffer_size(&journal->open) - size : 0;
    update_usage(journal);
    /* Tell the core at once, since the rest of its pass could record hundreds of large payloads. */
    if (journal_is_behind(journal))
        space_set_store_behind(journal->space, true);
}

void journal_open(struct journal *journal, struct space *space, const struct journal_limits *limits,
                  struct disk_budget *disk_budget, uint64_t first, uint64_t next,
                  uint64_t log_bytes)
{
    *journal = (struct journal){
        .space = space,
        .limits = limits,
        .disk_budget = disk_budget,
        .has_changed = first < next,
        .sealed_real_ns = space->now.real_ns,
        .keep_from = first,
        .log_bytes = log_bytes,
        .too_long_since_ns = TIME_NEVER,
        .fewest_fired = SIZE_MAX,
        .bytes_per_thousand = 1000,
    };
    space->changes.record = record;
    space->changes.context = journal;
    space->changes.open = next;
    space->changes.committed = next - 1;
}

static void stop_compacting(struct journal *journal)
{
    snapshot_stop(&journal->snapshot);
    bookmark_free(&journal->bookmark);
    journal->compacting = journal->must_compact = false;
}

void journal_close(struct journal *journal)
{
    stop_compacting(journal);
    buffer_free(&journal->open);
    if (journal->disk_budget)
        disk_budget_note_usage(journal->disk_budget, &journal->usage, (struct disk_usage){0});
}

/*
 * Whether the log is worth compacting: it is when it has one and a half times the live data. The
 * compaction writes that data once more, at twice the pace of other changes, so the log peaks at
 * three times the live data.
 */
static bool is_too_long(const struct journal *journal, uint64_t estimate)
{
    uint64_t live = bytes_of_estimate(journal, estimate);

    return journal->log_bytes > live + live / 2 + journal->limits->slack_bytes;
}

/* Whether the estimate has fallen from `before` by more than its peak divided by `share`. */
static bool has_shrunk(const struct journal *journal, uint64_t estimate, uint64_t before,
                       unsigned share)
{
    return estimate + journal->peak_estimate / share < before;
}

/*
 * Whether the timers with tasks in flight exceed `before` by more than 1 in `share` of all timers.
 */
static bool has_burst(const struct journal *journal, size_t before, unsigned share)
{
    return journal->space->timers.in_flight.count >
           before + journal->space->durable.timers.count / share;
}

/*
 * Notes since when the log has been too long. That wait starts again while objects are quickly
 * ending or firing.
 */
static void note_length(struct journal *journal, uint64_t estimate, int64_t now)
{
    size_t fired = journal->space->timers.in_flight.count;

    if (estimate > journal->peak_estimate)
        journal->peak_estimate = estimate;
    if (fired < journal->fewest_fired)
        journal->fewest_fired = fired;
    if (!is_too_long(journal, estimate)) {
        journal->too_long_since_ns = TIME_NEVER;
    } else if (journal->too_long_since_ns == TIME_NEVER ||
               has_shrunk(journal, estimate, journal->waiting_estimate, 64) ||
               has_burst(journal, journal->waiting_fired, 64)) {
        journal->too_long_since_ns = now;
        journal->waiting_estimate = estimate;
        journal->waiting_fired = fired;
    }
}

/*
 * When the disk is tight, less garbage is worth a compaction. But something must have changed, or
 * the garbage that a compaction itself leaves would start the next one.
 */
static bool is_worth_compacting_early(const struct journal *journal)
{
    enum disk_level level = journal->disk_budget->level;
    int64_t least = journal->usage.live / (level == DISK_EXHAUSTED ? 32 : 8) +
                    (int64_t)journal->limits->slack_bytes / 64;

    return level >= DISK_TIGHT && journal->has_changed && journal->usage.garbage > least;
}

/*
 * Whether the disk has room for the next slice. A compaction starts only if it is sure to fit. It
 * then goes on while it could still fit, on the hope that the objects which have ended since are
 * among those it has yet to write. One that can no longer fit stops writing, so that several
 * compactions cannot use up each other's room.
 */
static bool can_compact(const struct journal *journal)
{
    int64_t live = journal->usage.live;
    int64_t least_left =
        journal->pass_bytes_left + (live - journal->pass_live_bytes) - (int64_t)journal->pass_bytes;

    if (has_backlog(journal))
        return false;
    return journal->compacting ? disk_budget_fits(journal->disk_budget, time_max(0, least_left))
                               : disk_budget_fits_compaction(journal->disk_budget, live);
}

/*
 * If the log is too long only because objects are ending, the compaction waits a while: the rest
 * may be about to end too, and then need not be written. The same goes for a burst of fires, whose
 * tasks are about to end.
 */
int64_t journal_next_compaction(struct journal *journal)
{
    uint64_t estimate = snapshot_estimate_bytes(journal->space);
    int64_t now = journal->space->now.real_ns;

    note_length(journal, estimate, now);
    update_usage(journal);
    if (!can_compact(journal))
        return TIME_NEVER;
    if (journal->compacting || journal->must_compact || is_worth_compacting_early(journal) ||
        is_too_long(journal, 2 * journal->peak_estimate))
        return now;
    if (is_too_long(journal, journal->peak_estimate) &&
        !has_shrunk(journal, estimate, journal->peak_estimate, 16) &&
        !has_burst(journal, journal->fewest_fired, 16))
        return now;
    return time_add(journal->too_long_since_ns, journal->limits->patience_ns);
}

void journal_demand_compaction(struct journal *journal)
{
    journal->must_compact =
        journal_is_stored(journal) && (journal->has_changed || journal->compacting);
}

static void start_compacting(struct journal *journal)
{
    journal->compacting = true;
    journal->pass_was_demanded = journal->must_compact;
    journal->must_compact = false;
    /* The open batch is kept, with whatever it holds already. */
    journal->has_changed = buffer_size(&journal->open) > 0;
    journal->pass_live_bytes = journal->pass_bytes_left = journal->usage.live;
    journal->pass_first = journal->space->changes.open;
    journal->pass_log_bytes = journal->log_bytes;
    journal->pass_bytes = journal->pass_estimate = 0;
    journal->changes_since_slice = 0;
    snapshot_start(&journal->snapshot, journal->space, CHANGE_CLOCK_PUT);
    journal->dirty = true;
    journal->no_memory |= !bookmark_encode_start(&journal->open, (uint64_t)journal->usage.live);
}

void journal_resume(struct journal *journal, struct bookmark *bookmark)
{
    if (bookmark->bytes_per_thousand > 0)
        journal->bytes_per_thousand = bookmark->bytes_per_thousand;
    if (bookmark->first == 0)
        return;
    journal->bookmark = *bookmark;
    *bookmark = (struct bookmark){0};
    bookmark_sort(&journal->bookmark);
    update_usage(journal);
    journal->compacting = true;
    journal->pass_first = journal->bookmark.first;
    journal->pass_log_bytes = journal->bookmark.bytes_before;
    journal->pass_live_bytes = journal->usage.live;
    journal->pass_bytes_left = journal->bookmark.bytes_left;
    snapshot_start(&journal->snapshot, journal->space, journal->bookmark.kind);
}

static void write_bookmark(struct journal *journal)
{
    journal->dirty = true;
    journal->no_memory |= !bookmark_encode_progress(&journal->open, journal->snapshot.kind,
                                                    (uint64_t)journal->usage.to_rewrite);
}

/* The old batches are dropped by the batch that has the last slice, so never without that slice. */
static void finish_compacting(struct journal *journal)
{
    journal->compacting = false;
    bookmark_free(&journal->bookmark);
    journal->peak_estimate = 0;
    journal->fewest_fired = SIZE_MAX;
    journal->dirty = true;
    journal->keep_from = journal->pass_first;
    journal->pass_last = journal->space->changes.open;
    journal->log_bytes -= journal->pass_log_bytes;
    if (journal->pass_estimate > 0)
        journal->bytes_per_thousand = 1000 * journal->pass_bytes / journal->pass_estimate;
    journal->no_memory |=
        !bookmark_encode_end(&journal->open, (uint32_t)journal->bytes_per_thousand);
}

void journal_compact(struct journal *journal)
{
    if (!journal->compacting)
        start_compacting(journal);

    int steps = journal->limits->compaction_steps + 2 * journal->changes_since_slice;
    bool complete = false;

    if (journal->disk_budget->level >= DISK_TIGHT)
        steps *= TIGHT_STEPS_FACTOR;
    journal->in_slice = true;
    /* A step may write a large payload, so a slice also ends when the backlog is full. */
    for (int i = 0; i < time_min(steps, COMPACTION_STEPS_MAX) && !complete && !has_backlog(journal);
         i++) {
        enum change_type kind = journal->snapshot.kind;

        complete = snapshot_run(&journal->snapshot, 1);
        if (journal->snapshot.kind != kind)
            write_bookmark(journal);
    }
    journal->in_slice = false;
    journal->changes_since_slice = 0;
    if (complete)
        finish_compacting(journal);
}

void journal_seal(struct journal *journal, const struct mark *mark, bool drop_all,
                  struct batch *batch)
{
    if (journal->compacting)
        write_bookmark(journal);
    space_close_batch(journal->space);
    journal->no_memory |= !encode_mark(&journal->open, mark);
    batch->number = journal->space->changes.open++;
    batch->body = journal->open;
    journal->open = (struct buffer){0};
    journal->dirty = false;
    journal->sealed_bytes = buffer_size(&batch->body);
    journal->sealed_real_ns = mark->time.real_ns;
    journal->log_bytes += journal->sealed_bytes;
    if (drop_all) {
        stop_compacting(journal);
        journal->keep_from = batch->number + 1;
        journal->log_bytes = 0;
    }
    batch->keep_from = journal->keep_from;
}

void journal_note_committed(struct journal *journal, struct batch *batch)
{
    assert(batch->number == journal->space->changes.open - 1);
    journal->sealed_bytes = 0;
    buffer_free(&batch->body);
    space_note_committed(journal->space, batch->number);
    update_usage(journal);
}
