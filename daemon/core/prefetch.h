/*
 * Prefetching of the timers and tasks that the next requests or fires will touch.
 *
 * With a million timers, most of a request's time goes to cache misses. These functions ask for the
 * memory of a whole batch in stages, so that the misses overlap (see common/prefetch.h). They
 * change nothing that a client can see, and do nothing in a small space. `count` is at most
 * PREFETCH_BATCH.
 */
#ifndef DAEMON_CORE_PREFETCH_H
#define DAEMON_CORE_PREFETCH_H

#include "common/prefetch.h"
#include "daemon/core/space.h"

/* Prefetches for setting, changing or ending these timers. The names need not be valid. */
void prefetch_timers(const struct client *owner, const struct bytes *names, size_t count);

/* Prefetches for ending these tasks, and for starting the tasks that wait behind them. */
void prefetch_tasks(const struct space *space, const uint64_t *ids, size_t count);

/* Call it before taking the first alarm of `heap`. It prefetches the alarms that are due next. */
void prefetch_next_alarms(struct space *space, const struct heap *heap);

#endif
