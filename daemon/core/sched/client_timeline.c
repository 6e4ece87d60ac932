#include "daemon/core/sched/client_timeline.h"

#include <stdlib.h>

#include "daemon/core/space.h"

struct client_timeline *client_timeline_find(const struct client *client, uint64_t clock_id)
{
    struct table_node *node = table_find(&client->client_timeline_index, hash_id(clock_id));

    while (node && container_of(node, struct client_timeline, node)->clock->id != clock_id)
        node = table_find_next(node);
    return node ? container_of(node, struct client_timeline, node) : NULL;
}

/* Built-in clocks have no states, so nobody follows them. */
static bool has_made_parent(const struct clock *clock)
{
    return clock->parent && !clock_is_built_in(clock->parent);
}

struct client_timeline *client_timeline_get(struct client *client, struct clock *clock)
{
    struct client_timeline *client_timeline = client_timeline_find(client, clock->id);

    if (client_timeline && client_timeline_is_following(client_timeline))
        return client_timeline;
    if (has_made_parent(clock) && !client_timeline_get(client, clock->parent))
        return NULL;
    if (client_timeline)
        return client_timeline;

    struct client_timeline *pooled =
        pool_allocate(client->space->core->pool, sizeof *client_timeline);

    client_timeline = pooled ? pooled : malloc(sizeof *client_timeline);
    if (!client_timeline)
        return NULL;
    *client_timeline = (struct client_timeline){
        .node.flags = pooled ? CLIENT_TIMELINE_POOLED : 0, .client = client, .clock = clock};
    table_insert(&client->client_timeline_index, &client_timeline->node, hash_id(clock->id));
    list_append(&client->client_timelines, &client_timeline->client_link);
    list_append(&clock->client_timelines, &client_timeline->clock_link);
    list_init(&client_timeline->parked_link);
    list_init(&client_timeline->stale_link);
    return client_timeline;
}

static void leave_parent(const struct client_timeline *client_timeline)
{
    if (!client_timeline_is_following(client_timeline) || !has_made_parent(client_timeline->clock))
        return;

    /* A client that leaves frees its client timelines in any order, so the parent's may be gone. */
    struct client_timeline *parent =
        client_timeline_find(client_timeline->client, client_timeline->clock->parent->id);

    if (parent)
        parent->followed_children--;
}

void client_timelines_leave_parent(struct clock *clock)
{
    list_for_each(client_timeline, &clock->client_timelines, struct client_timeline, clock_link)
        leave_parent(client_timeline);
}

void client_timeline_free(struct client_timeline *client_timeline)
{
    leave_parent(client_timeline);
    table_remove(&client_timeline->client->client_timeline_index, &client_timeline->node);
    list_remove(&client_timeline->client_link);
    list_remove(&client_timeline->clock_link);
    list_remove(&client_timeline->parked_link);
    list_remove(&client_timeline->stale_link);
    timeline_free(client_timeline->time);
    timeline_free(client_timeline->ticks);
    (client_timeline->node.flags & CLIENT_TIMELINE_POOLED ? pool_release : free)(client_timeline);
}

struct timeline *client_timeline_for_unit(struct client_timeline *client_timeline, bool ticks)
{
    struct timeline **timeline = ticks ? &client_timeline->ticks : &client_timeline->time;

    if (!*timeline)
        *timeline =
            timeline_new(client_timeline->client->space->core->pool,
                         ticks ? client_timeline->clock->ticks : client_timeline->clock->time);
    return *timeline;
}

static void mark_stale(struct client_timeline *client_timeline)
{
    struct client *client = client_timeline->client;

    list_append_once(&client->stale_client_timelines, &client_timeline->stale_link);
    list_append_once(&client->space->clients.stale, &client->behind_link);
}

void client_timeline_follow(struct client_timeline *client_timeline)
{
    if (client_timeline_is_following(client_timeline) || clock_is_built_in(client_timeline->clock))
        return;
    if (has_made_parent(client_timeline->clock)) {
        struct client_timeline *parent =
            client_timeline_find(client_timeline->client, client_timeline->clock->parent->id);

        client_timeline_follow(parent);
        parent->followed_children++;
    }
    client_timeline->node.flags |= CLIENT_TIMELINE_FOLLOWING;
    mark_stale(client_timeline);
}

static bool has_timers(const struct timeline *timeline)
{
    return timeline && timeline->heap.reserved > 0;
}

void client_timeline_unfollow(struct client_timeline *client_timeline)
{
    struct event event = {.type = EVENT_CLOCK_STATE,
                          .clock_state = {.clock = client_timeline->clock, .unfollowed = true}};

    if (has_timers(client_timeline->time) || has_timers(client_timeline->ticks) ||
        client_timeline->followed_children > 0 ||
        client_timeline->clock->owner == client_timeline->client)
        return;
    if (client_timeline_is_following(client_timeline))
        client_emit(client_timeline->client, &event);
    client_timeline_free(client_timeline);
}

void client_timelines_note_change(struct clock *clock)
{
    list_for_each(client_timeline, &clock->client_timelines, struct client_timeline, clock_link) {
        if (client_timeline_is_following(client_timeline))
            mark_stale(client_timeline);
    }
}

static void set_stopped(struct timeline *timeline, bool stopped)
{
    if (timeline) {
        timeline->stopped = stopped;
        timeline_refresh(timeline);
    }
}

void client_timeline_park(struct client_timeline *client_timeline)
{
    list_append_once(&client_timeline->client->parked_client_timelines,
                     &client_timeline->parked_link);
    set_stopped(client_timeline->time, true);
    set_stopped(client_timeline->ticks, true);
}

void client_timelines_unpark(struct client *client)
{
    list_for_each(client_timeline, &client->parked_client_timelines, struct client_timeline,
                  parked_link) {
        list_remove(&client_timeline->parked_link);
        set_stopped(client_timeline->time, false);
        set_stopped(client_timeline->ticks, false);
    }
}
