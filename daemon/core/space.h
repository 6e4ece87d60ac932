/*
 * A space: an isolated set of clocks, timers and queues, and the clients that use them. This is the
 * root of the core's data. Each part of the core declares its own member of struct space.
 *
 * The core does no I/O and reads no system clock. Its "driver" (the service, the simulator or a
 * test) passes the time in, and gets events and durable changes out through two callbacks: `emit`
 * here, and `record` in durable/change.h. space_run.h shows how to drive a space, and
 * space_remove.c how to free one.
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
#include "daemon/core/move/verdict.h"
#include "daemon/core/plan.h"
#include "daemon/core/queue/queue.h"
#include "daemon/core/quota.h"
#include "daemon/core/timer/timer.h"

/* All ids are below this, so that a double, and thus JSON, holds them exactly. */
#define ID_CEILING (UINT64_C(1) << 53)

/*
 * The reading at which the clock "real" stops. Only wrong dates across reboots can take it so far.
 * A year can still be added to it without passing TIME_END.
 */
#define REAL_END_NS (TIME_END - DURATION_MAX / 100)

/* What all spaces of a daemon share. The driver owns it, and it must outlive them. */
struct core {
    struct hash_key hash_key; /* random, so that no client can choose names that collide */
    struct pool *pool;        /* for the objects that there may be millions of; NULL for malloc */
    uint64_t next_id;         /* the one counter for all ids and fences */
    uint64_t forgotten_id;    /* the id that was next when a reply cache last expired */
    struct memory_budget memory;
    int job_steps; /* 0, or a smaller slice for jobs, so that tests can be small */
    struct cron_cache cron_cache;
    struct history *history; /* NULL if no history is kept */
    /* Called for each change that an operator makes to a clock, group or queue. May be NULL. */
    void (*audit)(const struct client *by, const struct history_entry *history_entry);
    /* Delivers an event. It must not call into the core, but may raise the client's `backlog`. */
    void (*emit)(struct client *client, const struct event *event);
};

/* Running counts of what a space holds, for quotas, metrics and estimates of its size. */
struct space_totals {
    uint64_t timers;
    uint64_t clocks; /* without the two built-in ones */
    uint64_t queues; /* those that clients can see: see queue_exists */
    uint64_t cron_timers;
    uint64_t paused_groups;
    uint64_t payload_bytes; /* of all timers and tasks */
    uint64_t durable_tasks;
    uint64_t durable_payload_bytes;
};

struct space {
    struct core *core;
    struct moment now;
    int64_t on_time_until_ns; /* the latest reading of "real" before which nothing was due */
    int64_t retry_ns;         /* when the next pass is due for work that found no memory */
    bool was_over_budget;     /* at the end of the last pass, there was no memory for fires */
    struct space_totals totals;
    struct quotas quotas;
    int64_t *quota_tally; /* NULL, or for each quota what a plan of a list adds; see quota_check */
    struct counters counters;
    struct changes changes;
    uint64_t history_key;       /* tells this space's entries from others' in the shared history */
    const struct client *actor; /* the client whose request is being carried out, or NULL */
    uint16_t step;              /* the step of that request that is being applied, from 1; or 0 */
    int extra_steps;            /* see space_take_extra_steps */

    struct client durable; /* the durable owner; see client.h */
    struct space_clients clients;
    struct space_jobs jobs;
    struct space_clocks clocks;
    struct space_timers timers;
    struct space_queues queues;
    struct space_once_keys once_keys;
    struct space_moves moves;
    struct space_reply_caches reply_caches;
    struct space_watches watches;

    struct prefetch_cursor prefetch_cursor;
    bool is_being_removed; /* a job is emptying the space; see space_remove.c */
    bool is_dismantled;    /* it is being freed, so the history is told nothing more */
    bool was_removed;      /* space_dismantle has started the job that empties it */
};

/*
 * Makes a space with the default quotas and no store. Free it with space_free. Returns NULL without
 * memory.
 */
struct space *space_new(struct core *core, struct moment now);

/* The last step of space_free: frees a space that has no timer, clock or task left. */
void space_release(struct space *space);

/* Whether the space has no timer, clock, task, queue setting, once key, verdict or durable pause.
 */
bool space_holds_nothing(const struct space *space);

/*
 * Whether freeing the space would lose nothing: it holds nothing, and has no client, job or reply
 * cache.
 */
bool space_is_empty(const struct space *space);

/* Sets the readings of the two built-in clocks. It fires nothing. `real_ns` must not go back. */
void space_set_time(struct space *space, struct moment now);

/* Gives out a new id. Ids only rise, so they also tell which of two objects is older. */
static inline uint64_t space_next_id(struct space *space)
{
    return space->core->next_id++;
}

/*
 * Refuses, and returns false for, an imported id that is too high for any daemon to have given out.
 * Taking such an id would leave too few for the future.
 */
bool space_check_id(const struct space *space, uint64_t id, struct result *result);

/*
 * Makes sure that an imported id is not given out again. All spaces share the counter, so call this
 * only once the import can no longer be refused.
 */
static inline void space_reserve_id(struct space *space, uint64_t id)
{
    if (id >= space->core->next_id)
        space->core->next_id = id + 1;
}

/* Returns the client with this id, the durable owner for 0, or NULL if there is no such client. */
static inline struct client *space_owner(struct space *space, uint64_t id)
{
    return id == 0 ? &space->durable : client_find(space, id);
}

/*
 * A loop over alarms counts one step for each, but some alarms take far longer, such as a cron
 * timer that is years late. Such work adds to `extra_steps`. This returns that sum and resets it,
 * for the loop to take off its budget.
 */
static inline int space_take_extra_steps(struct space *space)
{
    int steps = space->extra_steps;

    space->extra_steps = 0;
    return steps;
}

/* Whether anybody keeps or watches the history. If not, callers skip building an entry. */
static inline bool history_is_wanted(const struct space *space)
{
    return space->core->history || space->watches.topics[WATCH_HISTORY].count > 0;
}

/* ---- Emptying and freeing (space_remove.c) --------------------------------------------------- */

/*
 * Plans the request. The answer's `count` is the number of timers, tasks and clocks removed.
 * Refuses while the space has another client, or the caller has timers of its own.
 */
void space_remove_prepare(struct plan *plan, struct result *result);

/*
 * Does about `budget` steps of the work of space_free, so that a large space can be freed without a
 * long pause. Every client must have left. Returns true when it is time to call space_free.
 */
bool space_dismantle(struct space *space, int budget);

/* Frees a space and all that it holds, however long that takes. Every client must have left. */
void space_free(struct space *space);

/* Starts a removal that no client waits for, as after a restart. Returns NULL without memory. */
struct job *space_start_removal(struct space *space);

/* ---- Due alarms (alarm.c) -------------------------------------------------------------------- */

/*
 * Acts on the due alarm of a timer or task, which may free that object, and then starts the tasks
 * that have become ready. Returns the timer if another of its periods is due too, and otherwise
 * NULL.
 */
struct timer *alarm_dispatch(struct space *space, struct alarm *alarm);

/* Dispatches the first alarm on or below `timeline`, which must be due, and returns its kind. */
enum alarm_kind alarm_dispatch_first(struct space *space, struct timeline *timeline);

/* ---- Prefetching (prefetch.c) ---------------------------------------------------------------- */

/*
 * Prefetches for setting, changing or ending these timers. The names need not be valid. `count` is
 * at most PREFETCH_BATCH, here and in prefetch_tasks.
 */
void prefetch_timers(const struct client *owner, const struct bytes *names, size_t count);

/* Prefetches for ending these tasks, and for starting the tasks that wait behind them. */
void prefetch_tasks(const struct space *space, const uint64_t *ids, size_t count);

/* Call it before taking the first alarm of `heap`. It prefetches the alarms that are due next. */
void prefetch_next_alarms(struct space *space, const struct heap *heap);

#endif
