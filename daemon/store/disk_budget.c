#include "daemon/store/disk_budget.h"

/* More than any disk has, and small enough for the sums below. */
#define UNLIMITED (INT64_MAX / 4)

/* An eighth more, for the database's overhead and for errors in the estimate of the live data. */
static int64_t cost_of_rewriting(int64_t bytes)
{
    return bytes + bytes / 8;
}

/* What would still be free at the peak of compacting every log at once. */
static int64_t spare_bytes(const struct disk_budget *disk_budget)
{
    return disk_budget->free - disk_budget->total.uncommitted -
           cost_of_rewriting(disk_budget->total.to_rewrite);
}

/*
 * The spare bytes at or below which a level applies. The gap between DISK_FULL and DISK_EXHAUSTED
 * lets a full store go on firing: the garbage that fires make is compacted before it fills the gap.
 */
static int64_t threshold(const struct disk_budget *disk_budget, enum disk_level level)
{
    int64_t full = disk_budget->reserve + disk_budget->total.live / 4;
    /* It takes a little more to leave a level than to enter it, so that it does not flap. */
    int64_t hysteresis = disk_budget->level >= level ? disk_budget->reserve / 8 : 0;

    if (level == DISK_EXHAUSTED)
        return disk_budget->reserve / 4 + hysteresis;
    return full + (level == DISK_TIGHT ? disk_budget->total.garbage : 0) + hysteresis;
}

/*
 * Another program, or release 1.0, may have left less room than a compaction needs. Holding fires
 * back cannot save room that is already gone. So timers go on firing for as long as a compaction
 * would still fit if most of them were cancelled.
 */
static bool fires_despite_overdraft(struct disk_budget *disk_budget, int64_t spare)
{
    if (spare < -disk_budget->reserve / 8)
        disk_budget->is_overdrawn = true;
    else if (spare > disk_budget->reserve / 2)
        disk_budget->is_overdrawn = false;
    return disk_budget->is_overdrawn &&
           disk_budget->free - disk_budget->total.uncommitted > threshold(disk_budget, DISK_FULL);
}

static void update_level(struct disk_budget *disk_budget)
{
    int64_t spare = spare_bytes(disk_budget);
    enum disk_level highest =
        fires_despite_overdraft(disk_budget, spare) ? DISK_FULL : DISK_EXHAUSTED;
    enum disk_level level = DISK_AMPLE;

    while (level < highest && spare <= threshold(disk_budget, level + 1))
        level++;
    disk_budget->has_changed |= level != disk_budget->level;
    disk_budget->level = level;
}

void disk_budget_init(struct disk_budget *disk_budget)
{
    *disk_budget = (struct disk_budget){.free = UNLIMITED};
}

void disk_budget_note_report(struct disk_budget *disk_budget, const struct commit *commit)
{
    bool is_limited = commit->room.reserve > 0 && commit->room.free < UNLIMITED;

    disk_budget->free = is_limited ? (int64_t)commit->room.free : UNLIMITED;
    disk_budget->reserve = (int64_t)commit->room.reserve;
    if (commit->outcome == COMMIT_NO_ROOM)
        disk_budget->free = 0;
    update_level(disk_budget);
}

void disk_budget_note_usage(struct disk_budget *disk_budget, struct disk_usage *share,
                            struct disk_usage usage)
{
    disk_budget->total.live += usage.live - share->live;
    disk_budget->total.garbage += usage.garbage - share->garbage;
    disk_budget->total.to_rewrite += usage.to_rewrite - share->to_rewrite;
    disk_budget->total.uncommitted += usage.uncommitted - share->uncommitted;
    *share = usage;
    update_level(disk_budget);
}

/* An eighth of the reserve is left for cancels. */
bool disk_budget_fits(const struct disk_budget *disk_budget, int64_t bytes)
{
    return disk_budget->free - disk_budget->total.uncommitted - bytes > disk_budget->reserve / 8;
}

bool disk_budget_fits_compaction(const struct disk_budget *disk_budget, int64_t live)
{
    return disk_budget_fits(disk_budget, cost_of_rewriting(live));
}

int64_t disk_budget_shortfall(const struct disk_budget *disk_budget)
{
    return threshold(disk_budget, DISK_FULL) - spare_bytes(disk_budget);
}
