/* A client of a space, and the owner of its ephemeral things. */
#ifndef DAEMON_CORE_CLIENT_H
#define DAEMON_CORE_CLIENT_H

#include "common/name_tree.h"
#include "daemon/core/event.h"
#include "daemon/core/job.h"

/* How far behind a client is in reading its events. */
enum backlog {
    BACKLOG_NONE,
    BACKLOG_SLOW,    /* it is sent no fires and no tasks */
    BACKLOG_OVERRUN, /* and events for its watches are dropped */
};

/* See clock_settle.h. */
struct clock_settle {
    uint64_t next_id; /* tasks from here on may be open */
    uint64_t end_id;  /* the first after those that the step gave out */
    int64_t left_ns;  /* of the way, after the latest step */
};

struct core;

struct client {
    struct table_node node;
    struct list link; /* in the space's clients, and then among its departed */
    struct space *space;
    void *context; /* the driver's */
    uint64_t id;   /* 0 for the owner of durable things */
    char name[LABEL_BYTES_MAX + 1];
    struct identity identity;
    bool is_operator; /* what it does to clocks, groups and queues is logged */
    bool answers_probes;
    enum backlog backlog;
    /*
     * One of its leases has run out, and it has shown no sign of life since. It may be frozen, so
     * it gets no task: each would only use up an attempt that another worker could have had.
     */
    bool unresponsive;
    bool gone;
    uint64_t requests;
    uint64_t sets;

    struct name_tree timers;
    struct name_tree clocks;
    struct name_tree pauses;
    struct list group_ops; /* the parts of group operations that have timers of its to visit, oldest
                              first */

    struct table timelines_by_clock; /* by the clock's id */
    struct list timelines;
    struct list parked_timelines;
    struct list stale_timelines; /* whose clock has changed since it was last told */
    struct list stale_client_link;

    struct list workers;
    struct list stalled_workers; /* these two wait for it to read */
    struct list stalled_queues;
    struct list held_tasks;
    size_t held_count;
    struct list pushed_tasks; /* that end with it, or whose end it wants to know */
    uint64_t last_import;     /* a task's id */

    struct list watchers;
    uint64_t watch_round; /* the last in which it got an event */
    uint64_t lost_events;

    struct reply_cache *reply_cache; /* or NULL */
    const struct clock
        *moved_clock; /* by its latest request, and by how many ticks or nanoseconds */
    int64_t moved;

    struct clock_settle clock_settle;
    bool has_fired; /* since a step began */
    uint64_t probe; /* that it has not answered, or 0 */

    struct job *job; /* that its unanswered request became */
    struct list waiting_link;
    struct job departure;
    struct clock *dismantling;
};

/* `name` must be valid. NULL without memory. */
struct client *client_join(struct space *space, struct bytes name, void *context);

/* NULL if no such client is in the space. */
struct client *client_find(const struct space *space, uint64_t id);

static inline bool client_is_durable(const struct client *client)
{
    return client->id == 0;
}

static inline bool client_is_reading(const struct client *client)
{
    return client->backlog == BACKLOG_NONE && !client->gone;
}

static inline bool client_takes_tasks(const struct client *client)
{
    return client_is_reading(client) && !client->unresponsive;
}

/* Sends an event, after any clock states that it has coming. */
void client_emit(struct client *client, const struct event *event);

/* Sends only those. */
void client_catch_up(struct client *client);

/* For the owner of durable things, which is part of its space. */
void client_init(struct client *client, struct space *space);

void client_release(struct client *client);

struct space_clients {
    struct list all;
    struct table by_id;
    struct list departed;
    int clearing_owed;
    struct list stale;
    struct list waiting;
};

void space_clients_init(struct space_clients *clients);
void space_clients_release(struct space_clients *clients);

#endif
