#include "daemon/core/sched/client_timeline.h"

#include <stdlib.h>

#include "daemon/core/space.h"

struct client_timeline *client_timeline_find(const struct client *client, uint64_t clock_id)
{
    struct table_node *node = table_find(&client->timelines_by_clock, hash_id(clock_id));

    while (node && container_of(node, struct client_timeline, node)->clock->id != clock_id)
        node = table_find_next(node);
    return node ? container_of(node, struct client_timeline, node) : NULL;
}

/* Whether the parent is a clock that can be followed. The built-in ones never change. */
static bool has_custom_parent(const struct clock *clock)
{
    return clock->parent && !clock_is_built_in(clock->parent);
}

struct client_timeline *client_timeline_get(struct client *client, struct clock *clock)
{
    struct client_timeline *share = client_timeline_find(client, clock->id);

    if (share && client_timeline_is_following(share))
        return share;
    if (has_custom_parent(clock) && !client_timeline_get(client, clock->parent))
        return NULL;
    if (share)
        return share;

    struct client_timeline *pooled = pool_allocate(client->space->core->pool, sizeof *share);

    share = pooled ? pooled : malloc(sizeof *share);
    if (!share)
        return NULL;
    *share = (struct client_timeline){
        .node.flags = pooled ? CLIENT_TIMELINE_POOLED : 0, .client = client, .clock = clock};
    table_insert(&client->timelines_by_clock, &share->node, hash_id(clock->id));
    list_append(&client->timelines, &share->client_link);
    list_append(&clock->client_timelines, &share->clock_link);
    list_init(&share->parked_link);
    list_init(&share->stale_link);
    return share;
}

static void leave_parent(const struct client_timeline *share)
{
    if (!client_timeline_is_following(share) || !has_custom_parent(share->clock))
        return;

    /* A client that leaves frees its client timelines in any order, so the parent's may be gone. */
    struct client_timeline *parent = client_timeline_find(share->client, share->clock->parent->id);

    if (parent)
        parent->followed_children--;
}

void client_timelines_leave_parent(struct clock *clock)
{
    list_for_each(share, &clock->client_timelines, struct client_timeline, clock_link)
        leave_parent(share);
}

void client_timeline_free(struct client_timeline *share)
{
    leave_parent(share);
    table_remove(&share->client->timelines_by_clock, &share->node);
    list_remove(&share->client_link);
    list_remove(&share->clock_link);
    list_remove(&share->parked_link);
    list_remove(&share->stale_link);
    timeline_free(share->time);
    timeline_free(share->ticks);
    (share->node.flags & CLIENT_TIMELINE_POOLED ? pool_release : free)(share);
}

struct timeline *client_timeline_for_unit(struct client_timeline *share, bool ticks)
{
    struct timeline **timeline = ticks ? &share->ticks : &share->time;

    if (!*timeline)
        *timeline = timeline_new(share->client->space->core->pool,
                                 ticks ? share->clock->ticks : share->clock->time);
    return *timeline;
}

static void mark_stale(struct client_timeline *share)
{
    struct client *client = share->client;

    list_append_once(&client->stale_timelines, &share->stale_link);
    list_append_once(&client->space->clients.stale, &client->stale_client_link);
}

void client_timeline_follow(struct client_timeline *share)
{
    if (client_timeline_is_following(share) || clock_is_built_in(share->clock))
        return;
    if (has_custom_parent(share->clock)) {
        struct client_timeline *parent =
            client_timeline_find(share->client, share->clock->parent->id);

        client_timeline_follow(parent);
        parent->followed_children++;
    }
    share->node.flags |= CLIENT_TIMELINE_FOLLOWING;
    mark_stale(share);
}

static bool has_timers(const struct timeline *timeline)
{
    return timeline && timeline->heap.reserved > 0;
}

void client_timeline_unfollow(struct client_timeline *share)
{
    struct event event = {.type = EVENT_CLOCK_STATE,
                          .clock_state = {.clock = share->clock, .unfollowed = true}};

    if (has_timers(share->time) || has_timers(share->ticks) || share->followed_children > 0 ||
        client_timeline_is_holding(share) || share->clock->owner == share->client)
        return;
    if (client_timeline_is_following(share))
        client_emit(share->client, &event);
    client_timeline_free(share);
}

void client_timelines_note_change(struct clock *clock)
{
    list_for_each(share, &clock->client_timelines, struct client_timeline, clock_link) {
        if (client_timeline_is_following(share))
            mark_stale(share);
    }
}

static void set_stopped(struct timeline *timeline, bool stopped)
{
    if (timeline) {
        timeline->stopped = stopped;
        timeline_refresh(timeline);
    }
}

void client_timeline_park(struct client_timeline *share)
{
    list_append_once(&share->client->parked_timelines, &share->parked_link);
    set_stopped(share->time, true);
    set_stopped(share->ticks, true);
}

void client_timelines_unpark(struct client *client)
{
    list_for_each(share, &client->parked_timelines, struct client_timeline, parked_link) {
        list_remove(&share->parked_link);
        set_stopped(share->time, false);
        set_stopped(share->ticks, false);
    }
}
