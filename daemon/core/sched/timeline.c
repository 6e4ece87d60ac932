#include "daemon/core/sched/timeline.h"

#include <assert.h>
#include <stdlib.h>

#include "common/list.h"

struct timeline *timeline_new(struct pool *pool, struct timeline *parent)
{
    struct timeline *pooled = pool_allocate(pool, sizeof *pooled);
    struct timeline *timeline = pooled ? pooled : malloc(sizeof *timeline);

    if (!timeline)
        return NULL;
    *timeline = (struct timeline){
        .alarm = alarm_make(ALARM_TIMELINE, 0, 0),
        .parent = parent,
        .slope = {.scale = SCALE_ONE},
        .pooled = pooled != NULL,
    };
    if (parent && !timeline_add(parent, &timeline->alarm, TIME_NEVER)) {
        (pooled ? pool_release : free)(timeline);
        return NULL;
    }
    return timeline;
}

void timeline_detach(struct timeline *timeline)
{
    if (!timeline || !timeline->parent)
        return;
    timeline->slope.anchor = timeline_now(timeline);
    timeline_drop_bend(timeline);
    timeline_drop(timeline->parent, &timeline->alarm);
    timeline->parent = NULL;
}

void timeline_free(struct timeline *timeline)
{
    if (!timeline)
        return;
    assert(timeline->heap.reserved == 0);
    timeline_detach(timeline);
    (timeline->pooled ? pool_release : free)(timeline);
}

int64_t timeline_read(const struct timeline *timeline, int64_t parent_now)
{
    if (timeline->stopped)
        return timeline->slope.anchor;
    if (timeline->bend_alarm)
        return slope_read_bent(timeline->slope, timeline->bend_alarm->bend, parent_now);
    return slope_read(timeline->slope, parent_now);
}

int64_t timeline_now(const struct timeline *timeline)
{
    return timeline->parent ? timeline_read(timeline, timeline_now(timeline->parent))
                            : timeline->slope.anchor;
}

struct slope timeline_present_slope(const struct timeline *timeline, struct bend *ahead)
{
    struct slope slope = timeline->slope;

    *ahead = timeline_bend(timeline);
    if (ahead->at == TIME_NEVER || timeline_now(timeline->parent) < ahead->at)
        return slope;
    if (timeline->stopped)
        slope.scale = ahead->scale;
    else
        slope = slope_after(slope, *ahead);
    ahead->at = TIME_NEVER;
    return slope;
}

bool timeline_set_bend(struct timeline *timeline, struct clock *clock, struct bend bend)
{
    assert(timeline->parent);
    if (!timeline->bend_alarm) {
        struct bend_alarm *added = malloc(sizeof *added);

        if (!added || !heap_reserve(&timeline->parent->heap)) {
            free(added);
            return false;
        }
        *added = (struct bend_alarm){alarm_make(ALARM_BEND, UINT64_MAX, INT32_MAX), bend, clock};
        timeline_add_reserved(timeline->parent, &added->alarm, TIME_NEVER);
        timeline->bend_alarm = added;
    }
    timeline->bend_alarm->bend = bend;
    timeline_move(timeline->parent, &timeline->bend_alarm->alarm, bend.at);
    return true;
}

void timeline_drop_bend(struct timeline *timeline)
{
    if (!timeline->parent || !timeline->bend_alarm)
        return;
    timeline_drop(timeline->parent, &timeline->bend_alarm->alarm);
    free(timeline->bend_alarm);
    timeline->bend_alarm = NULL;
}

/* Returns the parent's first reading at which the timeline has reached `due`, or TIME_NEVER. */
static int64_t parent_time(const struct timeline *timeline, int64_t due)
{
    struct slope slope = timeline->slope;

    if (timeline->stopped)
        return TIME_NEVER;
    if (timeline->bend_alarm) {
        struct slope later = slope_after(slope, timeline->bend_alarm->bend);

        slope = due > later.anchor ? later : slope;
    }

    int64_t reached = slope_invert(slope, due);

    /*
     * At scale 0, a deadline that has been reached stays due, even if the date has since been set
     * back to before the anchor.
     */
    if (slope.scale == 0 && reached != TIME_NEVER)
        return time_min(reached, timeline_now(timeline->parent));
    return reached;
}

void timeline_refresh(struct timeline *timeline)
{
    for (; timeline->parent; timeline = timeline->parent) {
        struct heap *above = &timeline->parent->heap;
        struct alarm *own = &timeline->alarm;
        int64_t due = parent_time(timeline, timeline_next_due(timeline));
        struct alarm first = due == TIME_NEVER ? *own : *heap_first(&timeline->heap);

        if (heap_key(above, own) == due && own->id == first.id && own->priority == first.priority)
            return;
        own->id = first.id;
        own->priority = first.priority;
        heap_move(above, own, due);
    }
}

void timeline_add_reserved(struct timeline *timeline, struct alarm *alarm, int64_t due)
{
    heap_push(&timeline->heap, alarm, due);
    if (alarm->index == 0)
        timeline_refresh(timeline);
}

bool timeline_add(struct timeline *timeline, struct alarm *alarm, int64_t due)
{
    if (!heap_reserve(&timeline->heap))
        return false;
    timeline_add_reserved(timeline, alarm, due);
    return true;
}

static void leave_batch(const struct timeline *timeline, struct alarm *alarm)
{
    while (timeline->parent)
        timeline = timeline->parent;
    heap_remove(timeline->batch, alarm);
    heap_release(timeline->batch);
    alarm->batched = false;
}

void timeline_move(struct timeline *timeline, struct alarm *alarm, int64_t due)
{
    if (alarm->batched) {
        leave_batch(timeline, alarm);
        heap_push(&timeline->heap, alarm, due);
    } else {
        heap_move(&timeline->heap, alarm, due);
    }
    timeline_refresh(timeline);
}

static void leave_heap(struct timeline *timeline, struct alarm *alarm)
{
    bool was_first = alarm->index == 0;

    heap_remove(&timeline->heap, alarm);
    if (was_first)
        timeline_refresh(timeline);
}

void timeline_drop(struct timeline *timeline, struct alarm *alarm)
{
    if (alarm->batched)
        leave_batch(timeline, alarm);
    else
        leave_heap(timeline, alarm);
    heap_release(&timeline->heap);
}

struct alarm *timeline_first(struct timeline **timeline)
{
    assert((*timeline)->heap.count > 0);
    for (;;) {
        struct alarm *alarm = (*timeline)->heap.slots[0].alarm;

        if (alarm->kind != ALARM_TIMELINE)
            return alarm;
        *timeline = container_of(alarm, struct timeline, alarm);
    }
}

int64_t timeline_root_time(const struct timeline *timeline, int64_t due)
{
    for (; timeline->parent; timeline = timeline->parent)
        due = parent_time(timeline, due);
    return due;
}

bool timeline_batch(struct timeline *timeline, struct alarm *alarm, struct heap *batch, int64_t key)
{
    assert(!alarm->batched);
    if (!heap_reserve(batch))
        return false;
    leave_heap(timeline, alarm);
    heap_push(batch, alarm, key);
    alarm->batched = true;
    return true;
}
