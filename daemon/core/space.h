/*
 * A space: an isolated set of clocks, timers and queues, and the clients that use them.
 *
 * The core does no I/O and reads no clock. Whoever drives it does this for each request:
 *
 *     space_set_time(space, now);
 *     space->actor = client;
 *     result_init(&result);
 *     timer_set(client, &request, &result);       or any other request
 *     if (space_conclude(client, &result))
 *         answer with the result;                 otherwise an event follows: see job.h
 *
 * and calls space_run whenever the time has reached space_next_run.
 */
#ifndef DAEMON_CORE_SPACE_H
#define DAEMON_CORE_SPACE_H

#include "daemon/core/client.h"
#include "daemon/core/clock/clock.h"
#include "daemon/core/durable/change.h"
#include "daemon/core/durable/once_key.h"
#include "daemon/core/durable/reply_cache.h"
#include "daemon/core/inspect/counters.h"
#include "daemon/core/inspect/watch.h"
#include "daemon/core/memory_budget.h"
#include "daemon/core/queue/queue.h"
#include "daemon/core/quota.h"
#include "daemon/core/timer/timer.h"

#define ID_CEILING (UINT64_C(1) << 53)

/* Where "real" stops, should wrong dates across reboots take it so far. A year can be added to it.
 */
#define REAL_END_NS (TIME_END - DURATION_MAX / 100)

/* What the spaces of a daemon share. */
struct core {
    struct hash_key hash_key;
    struct pool *pool;     /* for what there may be millions of; may be NULL */
    uint64_t next_id;      /* for everything that has an id, and for fences */
    uint64_t forgotten_id; /* taken when a reply cache last expired */
    struct memory_budget memory;
    int job_steps; /* 0, or a smaller slice for jobs, so that a test need not be large */
    struct cron_cache cron_cache;
    struct history *history; /* may be NULL */
    /* Is told what operators do to clocks, groups and queues. May be NULL. */
    void (*audit)(const struct client *by, const struct history_entry *history_entry);
    /* Must not call into the core, but may raise the client's `backlog`. */
    void (*emit)(struct client *client, const struct event *event);
};

struct space_totals {
    uint64_t timers;
    uint64_t clocks;
    uint64_t queues;
    uint64_t cron_timers;
    uint64_t paused_groups;
    uint64_t payload_bytes;
    uint64_t durable_tasks;
    uint64_t durable_payload_bytes;
};

struct space {
    struct core *core;
    struct moment now;
    int64_t on_time_until_ns; /* the latest reading of `real` before which nothing was due */
    struct space_totals totals;
    struct quotas quotas;
    struct counters counters;
    struct changes changes;
    uint64_t history_key;
    const struct client *actor; /* whose request is being carried out, or NULL */
    int extra_steps; /* steps that were taken inside others: see space_take_extra_steps */

    struct client durable; /* the owner of all that is durable; it gets no events */
    struct space_clients clients;
    struct space_jobs jobs;
    struct space_clocks clocks;
    struct space_timers timers;
    struct space_queues queues;
    struct space_once_keys once_keys;
    struct space_reply_caches reply_caches;
    struct space_watches watches;

    struct prefetch_cursor prefetch_cursor;
    bool is_being_removed; /* these three: see space_remove.h */
    bool is_dismantled;
    bool was_removed;
};

/* NULL without memory. */
struct space *space_new(struct core *core, struct moment now);

void space_release(struct space *space);

/* Whether it has no timer, clock, task, setting, once key or durable pause. */
bool space_holds_nothing(const struct space *space);

/* Whether freeing it would lose nothing. */
bool space_is_empty(const struct space *space);

/* `real_ns` must not go back. */
void space_set_time(struct space *space, struct moment now);

static inline uint64_t space_next_id(struct space *space)
{
    return space->core->next_id++;
}

/* Refuses an imported id that is far too high. It changes nothing. */
bool space_check_id(const struct space *space, uint64_t id, struct result *result);

/*
 * Makes sure that an imported id is not given out again. All spaces share the counter, so this
 * comes only once the import can no longer be refused.
 */
static inline void space_reserve_id(struct space *space, uint64_t id)
{
    if (id >= space->core->next_id)
        space->core->next_id = id + 1;
}

/* A client, or for 0 the owner of durable things. NULL if there is none. */
static inline struct client *space_owner(struct space *space, uint64_t id)
{
    return id == 0 ? &space->durable : client_find(space, id);
}

/* What a loop over alarms has to take off its budget besides one step for each. */
static inline int space_take_extra_steps(struct space *space)
{
    int steps = space->extra_steps;

    space->extra_steps = 0;
    return steps;
}

/* So that no name is spelled out for nobody. */
static inline bool history_is_wanted(const struct space *space)
{
    return space->core->history || space->watches.topics[WATCH_HISTORY].count > 0;
}

#endif
