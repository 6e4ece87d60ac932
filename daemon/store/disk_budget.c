#include "daemon/store/disk_budget.h"

/* More than any disk has, and small enough for the sums below. */
#define UNLIMITED (INT64_MAX / 4)

/* An eighth more, for the database's overhead and for errors in the estimate of the live data. */
static int64_t cost_of_rewriting(int64_t bytes)
{
    return bytes + bytes / 8;
}

/* What would still be free at the peak of compacting every log at once. */
static int64_t spare_bytes(const struct room *room)
{
    return room->free - room->total.uncommitted - cost_of_rewriting(room->total.to_rewrite);
}

/*
 * A level holds while no more than this is spare. The gap between the last two lets a full store go
 * on firing: its garbage is worth a compaction before that gap is used up.
 */
static int64_t threshold(const struct room *room, enum room_level level)
{
    int64_t full = room->reserve + room->total.live / 4;
    /* It takes a little more to leave a level than to enter it, so that it does not flap. */
    int64_t hysteresis = room->level >= level ? room->reserve / 8 : 0;

    if (level == ROOM_EXHAUSTED)
        return room->reserve / 4 + hysteresis;
    return full + (level == ROOM_TIGHT ? room->total.garbage : 0) + hysteresis;
}

/*
 * Another program, or release 1.0, may have left less room than a compaction needs. Holding fires
 * cannot keep what is gone, so they go on for as long as cancelling most would still make one fit.
 */
static bool fires_despite_overdraft(struct room *room, int64_t spare)
{
    if (spare < -room->reserve / 8)
        room->is_overdrawn = true;
    else if (spare > room->reserve / 2)
        room->is_overdrawn = false;
    return room->is_overdrawn && room->free - room->total.uncommitted > threshold(room, ROOM_FULL);
}

static void update_level(struct room *room)
{
    int64_t spare = spare_bytes(room);
    enum room_level highest = fires_despite_overdraft(room, spare) ? ROOM_FULL : ROOM_EXHAUSTED;
    enum room_level level = ROOM_AMPLE;

    while (level < highest && spare <= threshold(room, level + 1))
        level++;
    room->has_changed |= level != room->level;
    room->level = level;
}

void room_init(struct room *room)
{
    *room = (struct room){.free = UNLIMITED};
}

void room_note_report(struct room *room, const struct commit *commit)
{
    bool is_limited = commit->room.reserve > 0 && commit->room.free < UNLIMITED;

    room->free = is_limited ? (int64_t)commit->room.free : UNLIMITED;
    room->reserve = (int64_t)commit->room.reserve;
    if (commit->outcome == COMMIT_NO_ROOM)
        room->free = 0;
    update_level(room);
}

void room_note_usage(struct room *room, struct room_usage *share, struct room_usage usage)
{
    room->total.live += usage.live - share->live;
    room->total.garbage += usage.garbage - share->garbage;
    room->total.to_rewrite += usage.to_rewrite - share->to_rewrite;
    room->total.uncommitted += usage.uncommitted - share->uncommitted;
    *share = usage;
    update_level(room);
}

/* An eighth of the reserve is left for cancels. */
bool room_fits(const struct room *room, int64_t bytes)
{
    return room->free - room->total.uncommitted - bytes > room->reserve / 8;
}

bool room_fits_compaction(const struct room *room, int64_t live)
{
    return room_fits(room, cost_of_rewriting(live));
}

int64_t room_shortfall(const struct room *room)
{
    return threshold(room, ROOM_FULL) - spare_bytes(room);
}
