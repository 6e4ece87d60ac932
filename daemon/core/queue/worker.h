/* Who serves which queues, and with how much credit. */
#ifndef DAEMON_CORE_QUEUE_WORKER_H
#define DAEMON_CORE_QUEUE_WORKER_H

#include "daemon/core/client.h"

enum {
    CREDIT_DEFAULT = 64,
    CREDIT_MAX = 1000000,
};

/* A name or a group that is served. */
struct route {
    struct name_entry entry;
    struct list workers;
    struct list available; /* those with credit left, in the order of their turns */
    struct list ready_link;
    uint64_t last_fence; /* of the last task that went this way */
};

/* One client's subscription to one route. */
struct worker {
    struct client *client;
    struct route *route;
    struct list client_link;
    struct list route_link;
    struct list turn_link; /* in the route's available, or its client's stalled */
    uint64_t tag;
    uint32_t credit;
    uint32_t in_hand;
};

void worker_serve(struct client *caller, struct bytes queue, uint32_t credit, uint64_t tag,
                  struct result *result);

/*
 * Finds one, or makes one with no credit, to be given some or a task. The name must be valid. It
 * heeds no quota, so that a task in hand can always be taken up again. Refuses and returns NULL.
 */
struct worker *worker_get(struct client *client, struct bytes queue, uint64_t tag,
                          struct result *result);

/* It must have no task in hand. */
void worker_free(struct worker *worker);

/* A task comes into its hand, or leaves it. One with no credit is freed with its last task. */
void worker_take(struct worker *worker, uint64_t fence);
void worker_give_back(struct worker *worker);

/* The client reads again. */
void workers_resume(struct client *client);

/* The worker whose turn it is, or NULL. */
struct worker *route_next_worker(struct route *route);

/* A queue has become ready: has the next dispatch look at the routes that cover it. */
void routes_note_ready(struct space *space, struct bytes queue);

#endif
