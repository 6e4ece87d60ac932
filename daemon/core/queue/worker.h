/*
 * Workers: which clients serve which queues, and how many tasks each may hold at once (its
 * "credit"). The workers of one name take turns. dispatch.c gives them their tasks.
 */
#ifndef DAEMON_CORE_QUEUE_WORKER_H
#define DAEMON_CORE_QUEUE_WORKER_H

#include "daemon/core/client.h"
#include "daemon/core/queue/turn.h"

enum {
    CREDIT_DEFAULT = 64,
    CREDIT_MAX = 1000000,
};

/* The name of a queue or group that is served. It exists for as long as it has workers. */
struct route {
    struct name_entry entry;
    struct list workers;
    struct list available;  /* the workers that have credit left, in the order of their turns */
    struct list ready_link; /* in the space's `queues.ready_routes` */
    struct turn turn;    /* in a list only while a rate that covers the whole route holds it up */
    uint64_t last_fence; /* of the last task handed out here; lower means longer ago */
};

/* One client's subscription to one route. */
struct worker {
    struct client *client;
    struct route *route;
    struct list client_link;
    struct list route_link;
    /* In the route's `available` or the client's `stalled_workers`, or neither. */
    struct list turn_link;
    uint64_t tag;     /* chosen by the client, and sent back with each task */
    uint32_t credit;  /* the most tasks that it may hold */
    uint32_t in_hand; /* how many tasks it holds */
};

/*
 * The request to serve a queue or group, or to change the credit. A credit of 0 ends the
 * subscription, once the worker has finished the tasks that it holds.
 */
void worker_serve(struct client *caller, struct bytes queue, uint32_t credit, uint64_t tag,
                  struct result *result);

/*
 * Returns the client's worker for a valid name. A new one has no credit, so the caller must give it
 * credit or a task. It checks no quota, so that a client can always reclaim its tasks after a
 * restart. Without memory, it refuses and returns NULL.
 */
struct worker *worker_get(struct client *client, struct bytes queue, uint64_t tag,
                          struct result *result);

/* Frees a worker that holds no task, and its route if that has no other worker. */
void worker_free(struct worker *worker);

/* Counts a task into the worker's hand, and sends the worker to the back of its route's turns. */
void worker_take(struct worker *worker, uint64_t fence);

/* Counts a task out of the worker's hand. A worker with no credit is freed with its last task. */
void worker_give_back(struct worker *worker);

/* Lets the client's stalled workers take turns again, and has its stalled queues looked at. */
void workers_resume(struct client *client);

/*
 * Returns the worker whose turn it is, or NULL. Workers whose client takes no tasks at present are
 * stalled on the way.
 */
struct worker *route_next_worker(struct route *route);

/* Has the next dispatch look at the routes that cover a queue or a group which has become ready. */
void routes_note_ready(struct space *space, struct bytes queue);

#endif
