#include "daemon/core/inspect/shortlist.h"

#include "daemon/core/client.h"

enum {
    TIMERS_MIN = 4 * SHORTLIST_MAX,
    TIMERS_MAX = 2 << 20, /* their keys are 32 MiB */
};

bool shortlist_suits(const struct client *owner)
{
    return owner->timers.count >= TIMERS_MIN && owner->timers.count <= TIMERS_MAX;
}

/*
 * A heap's first slots have early keys. Once `limit` of them are in, no key after the latest of
 * those can rank. Overdue timers all have no time left, and so set no bar; and a timer that is
 * never due may have any time left.
 */
static bool add_from_heap(struct shortlist *shortlist, const struct heap *heap)
{
    uint32_t lacking = shortlist->limit;
    int64_t bar = INT64_MIN;

    for (const struct heap_slot *slot = heap->slots; slot < heap->slots + heap->count; slot++) {
        if (lacking == 0 && slot->key > bar && slot->key != TIME_NEVER)
            continue;
        if (++shortlist->visits > SHORTLIST_MAX)
            return false;

        const struct timer *timer = container_of(slot->alarm, struct timer, alarm);

        if (!shortlist->wanted(timer, shortlist->data))
            continue;
        shortlist->timers[shortlist->count++] = timer;
        if (lacking > 0 && slot->key != TIME_NEVER && timer_left(timer) > 0) {
            lacking--;
            bar = time_max(bar, slot->key);
        }
    }
    return true;
}

static bool add_from_timeline(struct shortlist *shortlist, const struct timeline *timeline,
                              size_t *covered)
{
    if (!timeline || timeline->heap.count == 0)
        return true;
    *covered += timeline->heap.count;
    return add_from_heap(shortlist, &timeline->heap);
}

bool shortlist_draw_up(struct shortlist *shortlist, const struct client *owner)
{
    size_t covered = 0;

    shortlist->count = shortlist->visits = 0;
    if (!list_is_empty(&owner->group_ops))
        return false;
    list_for_each(share, &owner->timelines, struct client_timeline, client_link) {
        if (++shortlist->visits > SHORTLIST_MAX || clock_is_removed(share->clock) ||
            !add_from_timeline(shortlist, share->time, &covered) ||
            !add_from_timeline(shortlist, share->ticks, &covered))
            return false;
    }
    /* During a tick, some are in its batch instead. */
    return covered == owner->timers.count;
}
