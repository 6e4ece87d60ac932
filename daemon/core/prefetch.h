/* Prefetches what a batch of work is about to need: see common/prefetch.h. A batch is
 * PREFETCH_BATCH at most. */
#ifndef DAEMON_CORE_PREFETCH_H
#define DAEMON_CORE_PREFETCH_H

#include "common/prefetch.h"
#include "daemon/core/space.h"

/* For setting, changing or ending these timers. The names need not be valid. */
void prefetch_timers(const struct client *owner, const struct bytes *names, size_t count);

/* For ending these tasks, and starting those that wait behind them. */
void prefetch_tasks(const struct space *space, const uint64_t *ids, size_t count);

/* Before the first alarm of a heap is taken: for those that come after it. */
void prefetch_next_alarms(struct space *space, const struct heap *heap);

#endif
