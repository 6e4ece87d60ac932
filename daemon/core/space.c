#include "daemon/core/space.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

struct space *space_new(struct core *core, struct moment now)
{
    struct space *space = calloc(1, sizeof *space);

    if (!space)
        return NULL;
    space->core = core;
    space->quotas = quotas_default();
    client_init(&space->durable, space);
    space_clients_init(&space->clients);
    space_jobs_init(&space->jobs);
    space_timers_init(&space->timers, core);
    space_queues_init(&space->queues, core);
    changes_init(&space->changes);
    space_once_keys_init(&space->once_keys);
    space_moves_init(&space->moves, core->hash_key);
    space_reply_caches_init(&space->reply_caches);
    space_watches_init(&space->watches, core);
    if (!space_clocks_init(space)) {
        space_release(space);
        return NULL;
    }
    space_set_time(space, now);
    return space;
}

void space_release(struct space *space)
{
    assert(space->totals.timers == 0 && space->queues.tasks.count == 0);
    space_watches_release(&space->watches);
    space_reply_caches_release(&space->reply_caches);
    space_once_keys_release(space);
    space_moves_release(&space->moves);
    space_queues_release(&space->queues);
    space_timers_release(&space->timers);
    space_clients_release(&space->clients);
    client_release(&space->durable);
    free(space);
}

bool space_holds_nothing(const struct space *space)
{
    return space->totals.timers == 0 && space->totals.clocks == 0 &&
           space->durable.pauses.count == 0 && space->queues.tasks.count == 0 &&
           space->queues.settings.count == 0 && space->once_keys.by_key.count == 0 &&
           verdicts_count(&space->moves) == 0;
}

bool space_is_empty(const struct space *space)
{
    return list_is_empty(&space->clients.all) && list_is_empty(&space->jobs.all) &&
           list_is_empty(&space->reply_caches.all) && space_holds_nothing(space);
}

void space_set_time(struct space *space, struct moment now)
{
    int64_t behind_ns =
        time_max(clock_overdue(space->clocks.real), clock_overdue(space->clocks.wall));

    /*
     * If nothing was overdue at the old time, nothing was until the first deadline or the new time.
     */
    if (behind_ns < 0)
        space->on_time_until_ns =
            time_min(now.real_ns, time_subtract(space->now.real_ns, behind_ns));
    space->now = now;
    space->clocks.real->time->slope.anchor = now.real_ns;
    space->clocks.wall->time->slope.anchor = now.wall_ns;
}

bool space_check_id(const struct space *space, uint64_t id, struct result *result)
{
    /*
     * Ids follow the date in microseconds. An imported one may be about 18 years ahead of the date,
     * which still leaves over a century of ids below the ceiling.
     */
    uint64_t most = (uint64_t)time_max(space->now.wall_ns / 1000, 0) + ID_CEILING / 16;

    return id < space->core->next_id || (id <= most && id < ID_CEILING - ID_CEILING / 16) ||
           REFUSE(result, STATUS_INVALID, "no daemon can have given out the id %" PRIu64, id);
}
