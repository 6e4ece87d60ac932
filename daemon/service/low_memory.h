/*
 * Keeps the memory budget (daemon/core/memory_budget.h) up to date, and acts when it is used up:
 * it tells the operator, gives free memory back, and as a last resort drops clients.
 */
#ifndef DAEMON_SERVICE_LOW_MEMORY_H
#define DAEMON_SERVICE_LOW_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct service;

/* How the service learns about the memory of its process, without reading a file itself. */
struct memory_meter {
    const _Atomic int64_t *allocated; /* the bytes that are held from malloc */
    uint64_t (*footprint)(void);      /* the bytes that the system has given, in use or not */
    uint64_t (*available)(void);      /* the most that the footprint can be */
};

/* This module's part of the service. Zeroed, there is no meter and so no budget. */
struct low_memory {
    const struct memory_meter *meter;
    uint64_t default_limit;  /* half of what is available. Finding that out takes a millisecond */
    uint64_t footprint;      /* at the latest measurement */
    uint64_t allocated;      /* at the latest measurement */
    uint64_t peak_footprint; /* of all measurements */
    int unmeasured_turns;
    size_t tried_bytes;  /* the largest request that was let into the holes since the last peak */
    size_t misfit_bytes; /* requests of this size or more are known not to fit them; 0 if none is */
    int64_t next_warning_ns[2]; /* that the budget is used up; and that fires wait too */
};

/* Gives the service a budget, once its store is loaded. `meter` must outlast the service. */
void low_memory_start(struct service *service, const struct memory_meter *meter);

/* Works the budget out again, from the configuration and the system's limits. */
void low_memory_configure(struct service *service);

/* Starts the budget's margin at the present use, if that is above the limit. For after a load. */
void low_memory_place_margin(struct service *service);

/*
 * Whether to accept a request of so many bytes although the budget is used up, because part of the
 * use is only holes in the heap and the request may be small enough to fit in one.
 */
bool low_memory_try_holes(struct service *service, size_t bytes);

/* To be called at the start of each turn. */
void low_memory_turn(struct service *service);

#endif
