#include "daemon/core/sched/client_timeline.h"

#include <stdlib.h>

#include "daemon/core/space.h"

struct lane *lane_find(const struct client *client, uint64_t clock_id)
{
    struct table_node *node = table_find(&client->lane_index, hash_id(clock_id));

    while (node && container_of(node, struct lane, node)->clock->id != clock_id)
        node = table_find_next(node);
    return node ? container_of(node, struct lane, node) : NULL;
}

/* Built-in clocks have no states, so nobody follows them. */
static bool has_made_parent(const struct clock *clock)
{
    return clock->parent && !clock_is_built_in(clock->parent);
}

struct lane *lane_get(struct client *client, struct clock *clock)
{
    struct lane *lane = lane_find(client, clock->id);

    if (lane && lane_is_following(lane))
        return lane;
    if (has_made_parent(clock) && !lane_get(client, clock->parent))
        return NULL;
    if (lane)
        return lane;

    struct lane *pooled = pool_allocate(client->space->core->pool, sizeof *lane);

    lane = pooled ? pooled : malloc(sizeof *lane);
    if (!lane)
        return NULL;
    *lane = (struct lane){.node.flags = pooled ? LANE_POOLED : 0, .client = client, .clock = clock};
    table_insert(&client->lane_index, &lane->node, hash_id(clock->id));
    list_append(&client->lanes, &lane->client_link);
    list_append(&clock->lanes, &lane->clock_link);
    list_init(&lane->parked_link);
    list_init(&lane->stale_link);
    return lane;
}

static void leave_parent(const struct lane *lane)
{
    if (!lane_is_following(lane) || !has_made_parent(lane->clock))
        return;

    /* A client that leaves frees its lanes in any order, so the parent's may be gone. */
    struct lane *parent = lane_find(lane->client, lane->clock->parent->id);

    if (parent)
        parent->followed_children--;
}

void lanes_leave_parent(struct clock *clock)
{
    list_for_each(lane, &clock->lanes, struct lane, clock_link)
        leave_parent(lane);
}

void lane_free(struct lane *lane)
{
    leave_parent(lane);
    table_remove(&lane->client->lane_index, &lane->node);
    list_remove(&lane->client_link);
    list_remove(&lane->clock_link);
    list_remove(&lane->parked_link);
    list_remove(&lane->stale_link);
    timeline_free(lane->time);
    timeline_free(lane->ticks);
    (lane->node.flags & LANE_POOLED ? pool_release : free)(lane);
}

struct timeline *lane_timeline(struct lane *lane, bool ticks)
{
    struct timeline **timeline = ticks ? &lane->ticks : &lane->time;

    if (!*timeline)
        *timeline = timeline_new(lane->client->space->core->pool,
                                 ticks ? lane->clock->ticks : lane->clock->time);
    return *timeline;
}

static void mark_stale(struct lane *lane)
{
    struct client *client = lane->client;

    list_append_once(&client->stale_lanes, &lane->stale_link);
    list_append_once(&client->space->behind, &client->behind_link);
}

void lane_follow(struct lane *lane)
{
    if (lane_is_following(lane) || clock_is_built_in(lane->clock))
        return;
    if (has_made_parent(lane->clock)) {
        struct lane *parent = lane_find(lane->client, lane->clock->parent->id);

        lane_follow(parent);
        parent->followed_children++;
    }
    lane->node.flags |= LANE_FOLLOWING;
    mark_stale(lane);
}

static bool has_timers(const struct timeline *timeline)
{
    return timeline && timeline->heap.reserved > 0;
}

void lane_unfollow(struct lane *lane)
{
    struct event event = {.type = EVENT_CLOCK_STATE,
                          .clock_state = {.clock = lane->clock, .unfollowed = true}};

    if (has_timers(lane->time) || has_timers(lane->ticks) || lane->followed_children > 0 ||
        lane->clock->owner == lane->client)
        return;
    if (lane_is_following(lane))
        client_emit(lane->client, &event);
    lane_free(lane);
}

void lanes_note_change(struct clock *clock)
{
    list_for_each(lane, &clock->lanes, struct lane, clock_link) {
        if (lane_is_following(lane))
            mark_stale(lane);
    }
}

static void set_stopped(struct timeline *timeline, bool stopped)
{
    if (timeline) {
        timeline->stopped = stopped;
        timeline_refresh(timeline);
    }
}

void lane_park(struct lane *lane)
{
    list_append_once(&lane->client->parked_lanes, &lane->parked_link);
    set_stopped(lane->time, true);
    set_stopped(lane->ticks, true);
}

void lanes_unpark(struct client *client)
{
    list_for_each(lane, &client->parked_lanes, struct lane, parked_link) {
        list_remove(&lane->parked_link);
        set_stopped(lane->time, false);
        set_stopped(lane->ticks, false);
    }
}
