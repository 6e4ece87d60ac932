/*
 * A client of a space, as the core sees it: who it is, what it owns, and how events reach it.
 *
 * Every timer, clock and pause flag has an owner. A client owns its ephemeral ones, which end when
 * it leaves (client_remove.c). The durable ones belong to the space's "durable owner", a struct
 * client with id 0 that has no connection and gets no events. So most code handles both lifetimes
 * alike.
 */
#ifndef DAEMON_CORE_CLIENT_H
#define DAEMON_CORE_CLIENT_H

#include "common/name_tree.h"
#include "daemon/core/event.h"
#include "daemon/core/job.h"

/*
 * How far behind a client is in reading its events. The driver raises it, and client_resume clears
 * it. The durable owner is BACKLOG_SLOW while the store is far behind.
 */
enum backlog {
    BACKLOG_NONE,
    BACKLOG_SLOW,    /* it is sent no fires and no tasks */
    BACKLOG_OVERRUN, /* in addition, the events for its watches are dropped */
};

/* The state of a client's `advance --settle`. See clock_settle.c. */
struct clock_settle {
    uint64_t first_id; /* the first id that was given out during the latest step */
    uint64_t next_id;  /* no task with a lower id is still waited for */
    uint64_t end_id;   /* the first id that was given out after the latest step */
    int64_t left_ns;   /* what is left of the whole advance after the latest step */
};

struct core; /* see space.h */

struct client {
    struct table_node node; /* in the space's `clients.by_id` */
    struct list link; /* in the space's `clients.all`, or `clients.departed` once it has left */
    struct space *space;
    void *context; /* for the driver, which keeps the client's session here */
    uint64_t id;   /* 0 for the durable owner */
    char name[LABEL_BYTES_MAX + 1];
    struct identity identity; /* see client_set_identity */
    bool is_operator;         /* its changes to clocks, groups and queues go to the audit log */
    bool answers_probes;      /* it understands EVENT_PROBE; see clock_settle.c and task.c */
    enum backlog backlog;
    /*
     * One of the client's leases has run out, and it has made no request since. It may be
     * frozen, so it gets no task: each would only use up an attempt that another worker could have
     * had.
     */
    bool unresponsive;
    bool gone;         /* it has left, and what it owns is being ended */
    uint64_t requests; /* how many requests it has made */
    uint64_t sets;     /* how many timers it has set */

    struct name_tree timers;
    struct name_tree clocks;
    struct name_tree pauses;
    /* The parts of group operations that have yet to visit its timers, oldest first. */
    struct list group_ops;

    struct table timelines_by_clock;
    struct list timelines;         /* its client timelines, one for each clock that it uses */
    struct list parked_timelines;  /* those that hold back their fires until it reads again */
    struct list stale_timelines;   /* those whose clock has changed since it was last told */
    struct list stale_client_link; /* in the space's `clients.stale` */

    struct list workers;         /* one for each queue or group that it serves */
    struct list stalled_workers; /* workers that sit out until it takes tasks again */
    struct list stalled_queues;  /* queues whose next task is a TASK_SELF that it cannot take yet */
    struct list held_tasks;      /* tasks that it has been given and has not finished */
    size_t held_count;
    struct list pushed_tasks; /* tasks that end when it leaves, or whose end it wants to be told */
    uint64_t last_import;     /* the id of the task that it imported last */

    struct list watchers;
    uint64_t watch_round; /* the last `watches.round` in which it got an event */
    uint64_t lost_events; /* events dropped under BACKLOG_OVERRUN that it has not been told of */

    struct reply_cache *reply_cache; /* NULL unless it may send requests again after a reconnect */
    const struct clock *moved_clock; /* that its latest request has moved, or NULL */
    int64_t moved; /* how far that request has moved the clock, in ticks or nanoseconds */

    struct clock_settle clock_settle;
    bool has_fired; /* one of its timers has fired during the step that is being settled */
    uint64_t probe; /* the id of the probe that it has yet to answer, or 0 */

    struct job *job;           /* the job that will answer its open request, or NULL */
    struct list waiting_link;  /* in the space's `clients.waiting` */
    struct job departure;      /* the job that ends what it owns, once it has left */
    struct clock *dismantling; /* the tree of clocks that its departure is taking down, or NULL */

    char identity_texts[TOKEN_NAME_BYTES_MAX + VIA_BYTES_MAX];
};

/*
 * Adds a client to a space. `name` must be valid, and is copied. The space owns the client, and
 * frees it some time after client_leave. Returns NULL without memory.
 */
struct client *client_join(struct space *space, struct bytes name, void *context);

/* Says who the client is. The texts are copied, since its jobs may outlast its connection. */
void client_set_identity(struct client *client, struct identity identity);

/* Returns the client with this id, or NULL if there is none or it has left. */
struct client *client_find(const struct space *space, uint64_t id);

static inline bool client_is_durable(const struct client *client)
{
    return client->id == 0;
}

/* Whether the client keeps up with its events, and so may be sent fires. */
static inline bool client_is_reading(const struct client *client)
{
    return client->backlog == BACKLOG_NONE && !client->gone;
}

static inline bool client_takes_tasks(const struct client *client)
{
    return client_is_reading(client) && !client->unresponsive;
}

/*
 * Sends the client an event. The states of any changed clocks that it follows go first, so that it
 * reads the event against current clocks. Does nothing for the durable owner, or for a client that
 * has left.
 */
void client_emit(struct client *client, const struct event *event);

/* Sends the client the state of each clock that it follows and that has changed. */
void client_catch_up(struct client *client);

/* Sets up a client that owns nothing and has id 0, as the durable owner needs. */
void client_init(struct client *client, struct space *space);

/* Frees the client's indexes, but not the struct. The client must own nothing any more. */
void client_release(struct client *client);

/* The clients' part of a space. */
struct space_clients {
    struct list all; /* the connected clients, by rising id */
    struct table by_id;
    struct list departed; /* clients that have left and are not freed yet, oldest first */
    int clearing_owed;    /* steps of work that requests owe to clients_clear_departed */
    struct list stale;    /* clients that have yet to be told of a change to a clock */
    struct list waiting;  /* clients whose request got STATUS_WAIT */
};

void space_clients_init(struct space_clients *clients);
void space_clients_release(struct space_clients *clients);

/* ---- Leaving (client_remove.c) --------------------------------------------------------------- */

/*
 * Takes the client out of its space. It gets no more events, and a later pass frees it, so the
 * caller must not use it again. A job that it started goes on without it. This cannot fail.
 */
void client_leave(struct client *client);

/*
 * Does some of the work of ending what departed clients own, in proportion to the number of
 * `requests` that were just handled. Call it between requests. Passes alone would fall ever further
 * behind clients that connect, set many timers and leave.
 */
void clients_clear_departed(struct space *space, int requests);

/* Ends one of the objects that the client owns. Returns false if none was left. */
bool client_clear_step(struct client *client);

#endif
