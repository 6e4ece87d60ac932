#include "daemon/store/journal.h"

enum {
    COMPACTION_STEPS_MAX = 4096,
    /* With the disk full, a compaction needs room from the reserve before it frees any. */
    LOW_COMPACTION_BYTES_MAX = 4 << 20,
};

/* After a change that did not fit behind `size` bytes. Returns whether to try again. */
static bool make_room(struct journal *journal, size_t size)
{
    journal->open.end = journal->open.start + size;
    journal->no_memory |= !headroom_draw(&journal->space->core->headroom, DEMAND_STORE);
    return !journal->no_memory;
}

static void record(void *context, enum change_type type, const void *thing)
{
    struct journal *journal = context;
    size_t size = buffer_size(&journal->open);
    uint64_t estimate = journal->in_slice ? census_estimate_change(type, thing) : 0;

    journal->dirty = true;
    journal->changes_since_slice += journal->changes_since_slice < COMPACTION_STEPS_MAX;
    while (!encode_change(&journal->open, type, thing) && make_room(journal, size))
        continue;
    /* At once: the rest of a pass could be hundreds of payloads. */
    if (journal_is_behind(journal))
        space_set_store_behind(journal->space, true);
    journal->pass_estimate += estimate;
    journal->pass_bytes += estimate > 0 ? buffer_size(&journal->open) - size : 0;
}

void journal_open(struct journal *journal, struct space *space, const struct journal_limits *limits,
                  uint64_t first, uint64_t next, uint64_t log_bytes)
{
    *journal = (struct journal){
        .space = space,
        .limits = limits,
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
    census_stop(&journal->census);
    journal->compacting = false;
}

void journal_close(struct journal *journal)
{
    stop_compacting(journal);
    buffer_free(&journal->open);
}

static uint64_t bytes_of_estimate(const struct journal *journal, uint64_t estimate)
{
    return estimate * journal->bytes_per_thousand / 1000;
}

/*
 * It starts at one and a half times the live data. It then writes that data once more, and at twice
 * the pace of other changes, so the log peaks at three times.
 */
static bool is_too_long(const struct journal *journal, uint64_t estimate)
{
    uint64_t live = bytes_of_estimate(journal, estimate);

    return journal->log_bytes > live + live / 2 + journal->limits->slack_bytes;
}

/* Whether the live data has shrunk by a `share`th of its peak since it was `before`. */
static bool has_shrunk(const struct journal *journal, uint64_t estimate, uint64_t before,
                       unsigned share)
{
    return estimate + journal->peak_estimate / share < before;
}

/* Whether a `share`th of the timers have fired, and wait for their tasks, beyond those `before`. */
static bool has_burst(const struct journal *journal, size_t before, unsigned share)
{
    return journal->space->trails.count > before + journal->space->durable.timers.count / share;
}

/* The wait starts afresh for as long as things end, or fire, briskly. */
static void note_length(struct journal *journal, uint64_t estimate, int64_t now)
{
    size_t fired = journal->space->trails.count;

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
 * A log that is only too long because things are ending can wait: the rest may be about to end. So
 * can one in a burst of fires, whose tasks are about to.
 */
int64_t journal_next_compaction(struct journal *journal, bool low)
{
    uint64_t estimate = census_estimate_bytes(journal->space);
    int64_t now = journal->space->now.real_ns;

    note_length(journal, estimate, now);
    if (journal_is_behind(journal) ||
        (low && bytes_of_estimate(journal, estimate) > LOW_COMPACTION_BYTES_MAX))
        return TIME_NEVER;
    if (journal->compacting || is_too_long(journal, low ? estimate : 2 * journal->peak_estimate))
        return now;
    if (is_too_long(journal, journal->peak_estimate) &&
        !has_shrunk(journal, estimate, journal->peak_estimate, 16) &&
        !has_burst(journal, journal->fewest_fired, 16))
        return now;
    return time_add(journal->too_long_since_ns, journal->limits->patience_ns);
}

static void start_compacting(struct journal *journal)
{
    journal->compacting = true;
    journal->pass_first = journal->space->changes.open;
    journal->pass_log_bytes = journal->log_bytes;
    journal->pass_bytes = journal->pass_estimate = 0;
    journal->changes_since_slice = 0;
    census_start(&journal->census, journal->space);
}

/* A step may be a whole payload, so the batch's size ends a slice too. */
static bool run_census(struct journal *journal, int steps)
{
    bool complete = false;

    for (; steps > 0 && !complete && !journal_is_behind(journal); steps--)
        complete = census_run(&journal->census, 1);
    return complete;
}

void journal_compact(struct journal *journal)
{
    if (!journal->compacting)
        start_compacting(journal);

    journal->in_slice = true;

    int steps = journal->limits->compaction_steps + 2 * journal->changes_since_slice;
    bool complete = run_census(journal, (int)time_min(steps, COMPACTION_STEPS_MAX));

    journal->in_slice = false;
    journal->changes_since_slice = 0;
    if (!complete)
        return;
    /* The drop is part of the batch that has the last slice, so it cannot be stored without that.
     */
    journal->compacting = false;
    journal->peak_estimate = 0;
    journal->fewest_fired = SIZE_MAX;
    journal->dirty = true;
    journal->keep_from = journal->pass_first;
    journal->log_bytes -= journal->pass_log_bytes;
    if (journal->pass_estimate > 0)
        journal->bytes_per_thousand = 1000 * journal->pass_bytes / journal->pass_estimate;
}

void journal_seal(struct journal *journal, const struct mark *mark, bool drop_all,
                  struct batch *batch)
{
    space_close_batch(journal->space);
    while (!encode_mark(&journal->open, mark) && make_room(journal, buffer_size(&journal->open)))
        continue;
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
    journal->sealed_bytes = 0;
    buffer_free(&batch->body);
    space_note_committed(journal->space, batch->number);
}
