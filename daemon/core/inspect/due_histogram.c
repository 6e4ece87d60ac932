#include "daemon/core/inspect/due_histogram.h"

#include "daemon/core/sched/client_timeline.h"

/* The deadlines are read from the heaps, in one run, without touching a timer. */
enum {
    SLOTS_PER_STEP = 64
};

/* Of real time. 0 for a clock that does not run by itself. */
static double seconds_per_nanosecond(const struct clock *clock)
{
    double seconds = 1e-9;

    if (clock->ticks || clock_is_stopped(clock) || clock_is_removed(clock))
        return 0;
    for (; clock->parent; clock = clock->parent) {
        if (clock->time->slope.scale == 0)
            return 0;
        seconds *= (double)SCALE_ONE / (double)clock->time->slope.scale;
    }
    return seconds;
}

static void count(struct forecast *forecast, double left_s)
{
    forecast->running++;
    if (left_s >= 24 * 3600) {
        forecast->later++;
        return;
    }

    unsigned second = left_s > 0 ? (unsigned)left_s : 0;

    forecast->hours[second / 3600]++;
    if (second < 3600)
        forecast->minutes[second / 60]++;
    if (second < 60)
        forecast->seconds[second]++;
}

/* Returns whether the lane has more. */
static bool count_some(struct forecast *forecast, const struct lane *lane)
{
    double rate = seconds_per_nanosecond(lane->clock);

    if (!lane->time || rate == 0)
        return false;

    const struct heap *heap = &lane->time->heap;
    int64_t now_ns = clock_now(lane->clock);

    for (int i = 0; i < SLOTS_PER_STEP && forecast->slot < heap->count; i++) {
        int64_t due_ns = heap->slots[forecast->slot++].key;

        if (due_ns != TIME_NEVER)
            count(forecast, (double)time_subtract(due_ns, now_ns) * rate);
    }
    return forecast->slot < heap->count;
}

static struct lane *present_lane(const struct forecast *forecast, struct space *space)
{
    struct client *owner = space_owner(space, forecast->owner_id);

    if (!owner)
        return NULL;
    return forecast->clock_id ? lane_find(owner, forecast->clock_id)
                              : list_first(&owner->lanes, struct lane, client_link);
}

bool forecast_step(struct forecast *forecast, struct space *space)
{
    struct lane *lane = present_lane(forecast, space);

    if (lane && !count_some(forecast, lane)) {
        lane = list_after(&lane->client->lanes, &lane->client_link, struct lane, client_link);
        forecast->slot = 0;
    }
    forecast->clock_id = lane ? lane->clock->id : 0;
    if (lane)
        return true;

    const struct client *next =
        scope_after(&(struct scope){.kind = SCOPE_ALL, .space = space}, forecast->owner_id);

    forecast->slot = 0;
    if (next)
        forecast->owner_id = next->id;
    else if (space->totals.timers > forecast->running)
        forecast->stopped = space->totals.timers - forecast->running;
    return next != NULL;
}
