#include "daemon/core/queue/worker.h"

#include <assert.h>
#include <stdlib.h>

#include "daemon/core/space.h"

static struct worker *find_worker(struct route *route, const struct client *client)
{
    list_for_each(worker, &route->workers, struct worker, route_link) {
        if (worker->client == client)
            return worker;
    }
    return NULL;
}

void worker_free(struct worker *worker)
{
    struct route *route = worker->route;
    struct space *space = worker->client->space;

    assert(worker->in_hand == 0);
    list_remove(&worker->client_link);
    list_remove(&worker->route_link);
    list_remove(&worker->turn_link);
    free(worker);
    if (list_is_empty(&route->workers)) {
        list_remove(&route->ready_link);
        turn_leave(&route->turn);
        name_tree_remove(&space->queues.routes, &route->entry);
        free(route);
    }
}

/*
 * Call it after a change to `credit` or `in_hand`. The worker becomes available or busy, or is
 * freed if it has neither credit nor tasks.
 */
static void reconsider(struct worker *worker)
{
    if (worker->in_hand < worker->credit) {
        list_append_once(&worker->route->available, &worker->turn_link);
        list_append_once(&worker->client->space->queues.ready_routes, &worker->route->ready_link);
    } else if (worker->in_hand > 0) {
        list_remove(&worker->turn_link);
    } else {
        worker_free(worker);
    }
}

struct worker *worker_get(struct client *client, struct bytes queue, uint64_t tag,
                          struct result *result)
{
    struct route *route = name_tree_find(&client->space->queues.routes, queue);
    struct worker *worker = route ? find_worker(route, client) : NULL;

    if (worker) {
        worker->tag = tag;
        return worker;
    }
    worker = malloc(sizeof *worker);
    if (worker && !route &&
        (route = name_tree_add(&client->space->queues.routes, queue, sizeof *route))) {
        list_init(&route->workers);
        list_init(&route->available);
        list_init(&route->ready_link);
        turn_init(&route->turn, TURN_ROUTE);
    }
    if (!worker || !route) {
        free(worker);
        (void)REFUSE_NO_MEMORY(result);
        return NULL;
    }
    *worker = (struct worker){.client = client, .route = route, .tag = tag};
    list_append(&client->workers, &worker->client_link);
    list_append(&route->workers, &worker->route_link);
    list_init(&worker->turn_link);
    return worker;
}

void worker_serve(struct client *caller, struct bytes queue, uint32_t credit, uint64_t tag,
                  struct result *result)
{
    if (credit > CREDIT_MAX) {
        result_refuse(result, STATUS_INVALID, "the credit must be from 0 to 1,000,000");
        return;
    }
    if (!check_path(result, "the queue's name", queue))
        return;

    bool adds_route = credit > 0 && !name_tree_find(&caller->space->queues.routes, queue);

    if (!quota_check(caller->space, QUOTA_SUBSCRIPTIONS, adds_route, result))
        return;

    struct worker *worker = worker_get(caller, queue, tag, result);

    if (worker) {
        worker->credit = credit;
        reconsider(worker);
    }
}

void worker_take(struct worker *worker, uint64_t fence)
{
    worker->in_hand++;
    worker->route->last_fence = fence;
    list_remove(&worker->turn_link);
    reconsider(worker);
}

void worker_give_back(struct worker *worker)
{
    assert(worker->in_hand > 0);
    worker->in_hand--;
    reconsider(worker);
}

void workers_resume(struct client *client)
{
    list_for_each(worker, &client->stalled_workers, struct worker, turn_link) {
        list_remove(&worker->turn_link);
        reconsider(worker);
    }
    queues_mark_dirty(client->space, &client->stalled_queues);
}

struct worker *route_next_worker(struct route *route)
{
    list_for_each(worker, &route->available, struct worker, turn_link) {
        if (client_takes_tasks(worker->client))
            return worker;
        list_move_to_back(&worker->client->stalled_workers, &worker->turn_link);
    }
    return NULL;
}

/* Routes that overlap take turns too: the route that got a task longest ago goes first. */
void routes_note_ready(struct space *space, struct bytes queue)
{
    void *routes[NAME_COVERING_MAX];
    size_t count = name_tree_covering(&space->queues.routes, queue, routes);

    while (count > 0) {
        size_t longest = 0;

        for (size_t i = 1; i < count; i++) {
            if (((struct route *)routes[i])->last_fence <
                ((struct route *)routes[longest])->last_fence)
                longest = i;
        }

        struct route *route = routes[longest];

        routes[longest] = routes[--count];
        if (!list_is_empty(&route->available))
            list_move_to_back(&space->queues.ready_routes, &route->ready_link);
    }
}
