#include "daemon/core/client.h"

#include <assert.h>
#include <stdlib.h>

#include "daemon/core/clock/clock.h"
#include "daemon/core/sched/client_timeline.h"
#include "daemon/core/space.h"

void space_clients_init(struct space_clients *clients)
{
    list_init(&clients->all);
    list_init(&clients->departed);
    list_init(&clients->stale);
    list_init(&clients->waiting);
}

void space_clients_release(struct space_clients *clients)
{
    table_free(&clients->by_id);
}

void client_init(struct client *client, struct space *space)
{
    *client = (struct client){.space = space};
    list_init(&client->link);
    list_init(&client->group_ops);
    list_init(&client->timelines);
    list_init(&client->parked_timelines);
    list_init(&client->stale_timelines);
    list_init(&client->stale_client_link);
    list_init(&client->workers);
    list_init(&client->stalled_workers);
    list_init(&client->held_tasks);
    list_init(&client->stalled_queues);
    list_init(&client->pushed_tasks);
    list_init(&client->watchers);
    list_init(&client->waiting_link);
    name_tree_init(&client->timers, space->core->hash_key);
    client->timers.pool = space->core->pool;
    name_tree_init(&client->clocks, space->core->hash_key);
    client->clocks.pool = space->core->pool;
    name_tree_init(&client->pauses, space->core->hash_key);
}

void client_release(struct client *client)
{
    assert(client->timers.count == 0 && client->pauses.count == 0);
    name_tree_free(&client->timers);
    name_tree_free(&client->clocks);
    name_tree_free(&client->pauses);
    table_free(&client->timelines_by_clock);
}

struct client *client_join(struct space *space, struct bytes name, void *context)
{
    struct client *client = malloc(sizeof *client);

    if (!client)
        return NULL;
    client_init(client, space);
    client->id = space_next_id(space);
    client->context = context;
    bytes_copy(client->name, name);
    list_append(&space->clients.all, &client->link);
    table_insert(&space->clients.by_id, &client->node, hash_id(client->id));
    return client;
}

void client_set_identity(struct client *client, struct identity identity)
{
    char *token = client->identity_texts;
    char *via = token + TOKEN_NAME_BYTES_MAX;

    assert(identity.token.size <= TOKEN_NAME_BYTES_MAX && identity.via.size <= VIA_BYTES_MAX);
    bytes_copy(token, identity.token);
    bytes_copy(via, identity.via);
    identity.token.data = identity.token.size > 0 ? token : NULL;
    identity.via.data = identity.via.size > 0 ? via : NULL;
    client->identity = identity;
}

struct client *client_find(const struct space *space, uint64_t id)
{
    struct table_node *node = table_find(&space->clients.by_id, hash_id(id));

    while (node && container_of(node, struct client, node)->id != id)
        node = table_find_next(node);
    return node ? container_of(node, struct client, node) : NULL;
}

void client_catch_up(struct client *client)
{
    list_for_each(share, &client->stale_timelines, struct client_timeline, stale_link) {
        struct event event = {.type = EVENT_CLOCK_STATE, .clock_state.clock = share->clock};

        list_remove(&share->stale_link);
        if (!client->gone && !clock_is_removed(share->clock))
            client->space->core->emit(client, &event);
    }
}

void client_emit(struct client *client, const struct event *event)
{
    if (client->gone || client_is_durable(client))
        return;
    client_catch_up(client);
    client->space->core->emit(client, event);
}
