/*
 * The memory budget: how many bytes the daemon may use, and what stops at which level of use.
 *
 * The core cannot undo what it has accepted, and under a cgroup the kernel kills a process instead
 * of failing its allocations. So the daemon says no early. New things are refused when the use
 * reaches the budget, and the work that accepted things cause goes on in a margin above it.
 *
 * This module only answers questions. daemon/io/memory_meter.h counts the bytes, and
 * daemon/service/low_memory.h keeps the budget up to date.
 */
#ifndef DAEMON_CORE_MEMORY_BUDGET_H
#define DAEMON_CORE_MEMORY_BUDGET_H

#include <stdatomic.h>

#include "common/pool.h"
#include "daemon/core/result.h"

/* What memory is wanted for. Each value is the use at which that stops, in 16ths of the budget. */
enum memory_purpose {
    MEMORY_FOR_BACKLOG = 12,  /* long backlogs of records and replies, which only buy speed */
    MEMORY_FOR_GROWTH = 16,   /* new timers, tasks, clocks, queue settings and once keys */
    MEMORY_FOR_FIRES = 20,    /* the tasks that durable timers fire into */
    MEMORY_FOR_RESTORES = 22, /* what clients restore after a reconnect, and other small things */
    MEMORY_FOR_CLIENTS = 23,  /* new clients and workers, who are needed to free memory */
};

/* A zeroed budget allows everything. */
struct memory_budget {
    uint64_t limit;                   /* in bytes, or 0 for no budget */
    const _Atomic int64_t *allocated; /* the bytes that are held from malloc; NULL if not counted */
    const struct pool *pool;          /* must be set if `allocated` is */
    uint64_t fragmented; /* free bytes that count as used, since nothing fits in them */
    /*
     * The margin: the levels above MEMORY_FOR_GROWTH count from `margin_start`, in steps of
     * `margin_step`. Normally those are the limit and a 16th of it. A daemon that begins with more
     * than its limit has its margin higher up, so that it can still work off what it holds.
     */
    uint64_t margin_start;
    uint64_t margin_step;
};

/* The bytes that are allocated from malloc and from the pool. */
static inline uint64_t memory_allocated(const struct memory_budget *budget)
{
    if (!budget->allocated)
        return 0;

    /* The count is negative if more was freed than allocated since counting began. */
    int64_t from_malloc = atomic_load_explicit(budget->allocated, memory_order_relaxed);

    return (from_malloc > 0 ? (uint64_t)from_malloc : 0) + budget->pool->allocated_bytes;
}

/* The use that is held against the budget. */
static inline uint64_t memory_used(const struct memory_budget *budget)
{
    return memory_allocated(budget) + budget->fragmented;
}

/* Whether memory may be taken for this purpose now. */
static inline bool memory_allows(const struct memory_budget *budget, enum memory_purpose purpose)
{
    uint64_t level =
        purpose > MEMORY_FOR_GROWTH
            ? budget->margin_start + budget->margin_step * (purpose - MEMORY_FOR_GROWTH)
            : budget->limit / MEMORY_FOR_GROWTH * purpose;

    return budget->limit == 0 || memory_used(budget) < level;
}

/* Like memory_allows, for a request: if it returns false, it has refused with STATUS_LIMIT. */
static inline bool memory_check(const struct memory_budget *budget, enum memory_purpose purpose,
                                struct result *result)
{
    return memory_allows(budget, purpose) ||
           REFUSE(result, STATUS_LIMIT, "the daemon has reached its limit: memory = %llu",
                  (unsigned long long)budget->limit);
}

#endif
