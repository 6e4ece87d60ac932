#include "daemon/core/inspect/top_n.h"

#include <stdlib.h>

#include "daemon/core/space.h"

enum {
    TIER_FIRED,
    TIER_TIME,
    TIER_TICKS,
};

/* Candidates gather up to twice the limit, and are then sorted and cut back to it. */
struct ranking {
    uint32_t limit;
    uint32_t count;
    uint32_t read;
    bool was_cut;
    int64_t first_offer_ns;
    struct rank *pool;
    struct rank *order[];
};

struct ranking *ranking_new(uint32_t limit)
{
    size_t size = 2 * (size_t)limit;
    struct ranking *ranking = calloc(1, sizeof *ranking + size * sizeof(struct rank *));
    struct rank *pool = malloc(size * sizeof *pool);

    if (!ranking || !pool) {
        free(ranking);
        free(pool);
        return NULL;
    }
    ranking->limit = limit;
    ranking->pool = pool;
    for (size_t i = 0; i < size; i++)
        ranking->order[i] = &pool[i];
    return ranking;
}

void ranking_free(struct ranking *ranking)
{
    if (ranking)
        free(ranking->pool);
    free(ranking);
}

static int compare(const struct rank *a, const struct rank *b)
{
    if (a->tier != b->tier)
        return a->tier < b->tier ? -1 : 1;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    if (a->priority != b->priority)
        return a->priority < b->priority ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

static int compare_pointers(const void *a, const void *b)
{
    return compare(*(struct rank *const *)a, *(struct rank *const *)b);
}

static void cut(struct ranking *ranking)
{
    qsort(ranking->order, ranking->count, sizeof(struct rank *), compare_pointers);
    if (ranking->count >= ranking->limit) {
        ranking->count = ranking->limit;
        ranking->was_cut = true;
    }
}

/* Time passes between offers. What real time has taken off a timer since the first is put back. */
static int64_t left_at_first_offer(const struct ranking *ranking, const struct timer *timer)
{
    const struct clock *clock = timer_clock(timer);
    int64_t elapsed = clock->space->now.real_ns - ranking->first_offer_ns;

    if (timer_keeps_time_left(timer) || clock->ticks || clock_is_stopped(clock))
        return timer_left_ns(timer);
    for (; clock->parent; clock = clock->parent)
        elapsed = time_narrow((wide_int)elapsed * clock->time->slope.scale / SCALE_ONE);
    return time_add(timer_left_ns(timer), elapsed);
}

void ranking_offer(struct ranking *ranking, const struct timer *timer)
{
    struct rank *rank = ranking->order[ranking->count];
    char buffer[NAME_SIZE];

    if (ranking->count == 0)
        ranking->first_offer_ns = timer_clock(timer)->space->now.real_ns;
    rank->tier = timer->finished ? TIER_FIRED : timer->unit == UNIT_TICKS ? TIER_TICKS : TIER_TIME;
    rank->key = rank->tier == TIER_TIME ? left_at_first_offer(ranking, timer) : timer_left(timer);
    rank->priority = timer->alarm.priority;
    rank->id = timer->alarm.id;
    if (ranking->was_cut && compare(rank, ranking->order[ranking->limit - 1]) > 0)
        return;

    struct bytes name = name_entry_path(&timer->entry, buffer);

    rank->owner_id = timer_owner(timer)->id;
    memcpy(rank->name, name.data, name.size + 1);
    if (++ranking->count == 2 * ranking->limit)
        cut(ranking);
}

const struct rank *ranking_next(struct ranking *ranking)
{
    if (ranking->read == 0)
        cut(ranking);
    return ranking->read < ranking->count ? ranking->order[ranking->read++] : NULL;
}
