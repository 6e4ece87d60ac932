/*
 * Picks the first N out of a stream of timers, for `ls --limit`, in memory that depends only on N.
 * Timers that have had their last fire rank first, then timers by their ETA or without one by their
 * time left, and last those that count ticks, by their ticks left. A ranking of tasks goes by their
 * ids.
 */
#include <stdlib.h>

#include "daemon/core/inspect/listing.h"
#include "daemon/core/space.h"

enum {
    TIER_FIRED,
    TIER_TIME,
    TIER_TICKS,
};

/* Candidates gather up to twice the limit, and are then sorted and cut back to the limit. */
struct top_n {
    uint32_t limit;
    uint32_t count;
    uint32_t read; /* how many top_n_next has returned */
    bool was_cut;  /* `order[limit - 1]` is the rank that a new candidate has to beat */
    int64_t first_offer_ns;
    struct rank **order; /* points to each of `ranks`, so that sorting moves only pointers */
    struct rank ranks[];
};

struct top_n *top_n_new(uint32_t limit)
{
    size_t size = 2 * (size_t)limit;
    struct top_n *top_n =
        malloc(sizeof *top_n + size * (sizeof(struct rank) + sizeof(struct rank *)));

    if (!top_n)
        return NULL;
    *top_n = (struct top_n){.limit = limit, .order = (struct rank **)(top_n->ranks + size)};
    for (size_t i = 0; i < size; i++)
        top_n->order[i] = &top_n->ranks[i];
    return top_n;
}

static int compare(const void *left, const void *right)
{
    const struct rank *a = *(struct rank *const *)left;
    const struct rank *b = *(struct rank *const *)right;

    if (a->tier != b->tier)
        return a->tier < b->tier ? -1 : 1;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    if (a->priority != b->priority)
        return a->priority < b->priority ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

static void sort_and_cut(struct top_n *top_n)
{
    qsort(top_n->order, top_n->count, sizeof(struct rank *), compare);
    if (top_n->count >= top_n->limit) {
        top_n->count = top_n->limit;
        top_n->was_cut = true;
    }
}

/*
 * An ETA is counted from when the ranking began. Real time passes between offers, so timers that
 * are offered late would otherwise seem to be due sooner.
 */
static int64_t key_of(const struct top_n *top_n, const struct timer *timer)
{
    int64_t elapsed_ns = timer_owner(timer)->space->now.real_ns - top_n->first_offer_ns;
    int64_t eta_ns = timer_eta(timer);

    return eta_ns == TIME_NEVER ? timer_left_ns(timer) : time_add(eta_ns, elapsed_ns);
}

void top_n_offer(struct top_n *top_n, const struct timer *timer)
{
    struct rank *rank = top_n->order[top_n->count];
    char buffer[NAME_SIZE];

    if (top_n->count == 0)
        top_n->first_offer_ns = timer_clock(timer)->space->now.real_ns;
    rank->tier = timer->finished ? TIER_FIRED : timer->unit == UNIT_TICKS ? TIER_TICKS : TIER_TIME;
    rank->key = key_of(top_n, timer);
    rank->priority = timer->alarm.priority;
    rank->id = timer->alarm.id;
    if (top_n->was_cut && compare(&rank, &top_n->order[top_n->limit - 1]) > 0)
        return;

    struct bytes name = name_entry_path(&timer->entry, buffer);

    rank->owner_id = timer_owner(timer)->id;
    memcpy(rank->name, name.data, name.size + 1);
    if (++top_n->count == 2 * top_n->limit)
        sort_and_cut(top_n);
}

bool top_n_offer_task(struct top_n *top_n, uint64_t id)
{
    if (top_n->was_cut && id > top_n->order[top_n->limit - 1]->id)
        return false;
    *top_n->order[top_n->count] = (struct rank){.id = id};
    if (++top_n->count == 2 * top_n->limit)
        sort_and_cut(top_n);
    return true;
}

const struct rank *top_n_next(struct top_n *top_n)
{
    if (top_n->read == 0)
        sort_and_cut(top_n);
    return top_n->read < top_n->count ? top_n->order[top_n->read++] : NULL;
}
