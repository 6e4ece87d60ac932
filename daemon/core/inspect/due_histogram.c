#include "daemon/core/inspect/due_histogram.h"

#include "daemon/core/sched/client_timeline.h"
#include "daemon/core/space.h"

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

static void count(struct due_histogram *due_histogram, double left_s)
{
    due_histogram->running++;
    if (left_s >= 24 * 3600) {
        due_histogram->later++;
        return;
    }

    unsigned second = left_s > 0 ? (unsigned)left_s : 0;

    due_histogram->hours[second / 3600]++;
    if (second < 3600)
        due_histogram->minutes[second / 60]++;
    if (second < 60)
        due_histogram->seconds[second]++;
}

/* Returns whether the client timeline has more. */
static bool count_some(struct due_histogram *due_histogram,
                       const struct client_timeline *client_timeline)
{
    double rate = seconds_per_nanosecond(client_timeline->clock);

    if (!client_timeline->time || rate == 0)
        return false;

    const struct heap *heap = &client_timeline->time->heap;
    int64_t now_ns = clock_now(client_timeline->clock);

    for (int i = 0; i < SLOTS_PER_STEP && due_histogram->slot < heap->count; i++) {
        int64_t due_ns = heap->slots[due_histogram->slot++].key;

        if (due_ns != TIME_NEVER)
            count(due_histogram, (double)time_subtract(due_ns, now_ns) * rate);
    }
    return due_histogram->slot < heap->count;
}

static struct client_timeline *current_client_timeline(const struct due_histogram *due_histogram,
                                                       struct space *space)
{
    struct client *owner = space_owner(space, due_histogram->owner_id);

    if (!owner)
        return NULL;
    return due_histogram->clock_id
               ? client_timeline_find(owner, due_histogram->clock_id)
               : list_first(&owner->client_timelines, struct client_timeline, client_link);
}

bool due_histogram_step(struct due_histogram *due_histogram, struct space *space)
{
    struct client_timeline *client_timeline = current_client_timeline(due_histogram, space);

    if (client_timeline && !count_some(due_histogram, client_timeline)) {
        client_timeline =
            list_after(&client_timeline->client->client_timelines, &client_timeline->client_link,
                       struct client_timeline, client_link);
        due_histogram->slot = 0;
    }
    due_histogram->clock_id = client_timeline ? client_timeline->clock->id : 0;
    if (client_timeline)
        return true;

    const struct client *next =
        scope_after(&(struct scope){.kind = SCOPE_ALL, .space = space}, due_histogram->owner_id);

    due_histogram->slot = 0;
    if (next)
        due_histogram->owner_id = next->id;
    else if (space->totals.timers > due_histogram->running)
        due_histogram->stopped = space->totals.timers - due_histogram->running;
    return next != NULL;
}
