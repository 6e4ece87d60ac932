/*
 * A count of a space's timers by how soon they are next due in real time, which clients know as the
 * forecast. It is taken a step at a time, so timers that change meanwhile may be counted twice or
 * not at all.
 */
#include "daemon/core/inspect/listing.h"
#include "daemon/core/sched/client_timeline.h"
#include "daemon/core/space.h"

/* A step can be this long because it reads consecutive keys of a heap, and touches no timer. */
enum {
    SLOTS_PER_STEP = 64
};

static void count(struct due_histogram *histogram, int64_t left_s)
{
    histogram->running++;
    if (left_s >= INT64_C(24) * 3600) {
        histogram->later++;
        return;
    }

    unsigned second = (unsigned)left_s;

    histogram->hours[second / 3600]++;
    if (second < 3600)
        histogram->minutes[second / 60]++;
    if (second < 60)
        histogram->seconds[second]++;
}

/* Counts the next few timers of a client timeline. Returns whether it has more. */
static bool count_some(struct due_histogram *histogram, const struct client_timeline *share)
{
    if (!share->time || share->clock->ticks || clock_is_stopped(share->clock))
        return false;

    const struct heap *heap = &share->time->heap;

    for (int i = 0; i < SLOTS_PER_STEP && histogram->slot < heap->count; i++) {
        int64_t left_ns = clock_real_time_until(share->clock, heap->slots[histogram->slot++].key);

        if (left_ns != TIME_NEVER)
            count(histogram, left_ns / NS_PER_SECOND);
    }
    return histogram->slot < heap->count;
}

bool due_histogram_step(struct due_histogram *histogram, struct space *space)
{
    struct client *owner = space_owner(space, histogram->owner_id);
    struct client_timeline *share = NULL;

    if (owner)
        share = histogram->clock_id
                    ? client_timeline_find(owner, histogram->clock_id)
                    : list_first(&owner->timelines, struct client_timeline, client_link);
    if (share && !count_some(histogram, share)) {
        share =
            list_after(&owner->timelines, &share->client_link, struct client_timeline, client_link);
        histogram->slot = 0;
    }
    histogram->clock_id = share ? share->clock->id : 0;
    if (share)
        return true;

    const struct client *next =
        scope_after(&(struct scope){.kind = SCOPE_ALL, .space = space}, histogram->owner_id);

    histogram->slot = 0;
    if (next)
        histogram->owner_id = next->id;
    else if (space->totals.timers > histogram->running)
        histogram->stopped = space->totals.timers - histogram->running;
    return next != NULL;
}
