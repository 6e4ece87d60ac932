#include "daemon/core/quota.h"

#include <inttypes.h>

#include "daemon/core/space.h"

static const struct {
    const char *name;
    uint64_t initial;
} specifications[QUOTAS] = {
    [QUOTA_TIMERS] = {"timers", 50000000},
    [QUOTA_TASKS] = {"tasks", 50000000},
    [QUOTA_CLOCKS] = {"clocks", 5000000},
    [QUOTA_PAUSED_GROUPS] = {"paused_groups", 5000000},
    [QUOTA_QUEUE_SETTINGS] = {"queue_settings", 5000000},
    [QUOTA_SUBSCRIPTIONS] = {"subscriptions", 5000000},
    [QUOTA_ONCE_KEYS] = {"once_keys", 50000000},
    [QUOTA_BYTES] = {"bytes", UINT64_C(8) << 30},
};

struct quotas quotas_default(void)
{
    struct quotas quotas = {.may_advance = true};

    for (int quota = 0; quota < QUOTAS; quota++)
        quotas.most[quota] = specifications[quota].initial;
    return quotas;
}

const char *quota_name(enum quota quota)
{
    return specifications[quota].name;
}

uint64_t quota_in_use(const struct space *space, enum quota quota)
{
    switch (quota) {
    case QUOTA_TIMERS:
        return space->totals.timers;
    case QUOTA_TASKS:
        return space->queues.tasks.count;
    case QUOTA_CLOCKS:
        return space->totals.clocks;
    case QUOTA_PAUSED_GROUPS:
        return space->totals.paused_groups;
    case QUOTA_QUEUE_SETTINGS:
        return space->queues.settings.count;
    case QUOTA_SUBSCRIPTIONS:
        return space->queues.routes.count + space->watches.topics[WATCH_QUEUES].count +
               space->watches.topics[WATCH_TIMERS].count +
               space->watches.topics[WATCH_HISTORY].count;
    case QUOTA_ONCE_KEYS:
        return once_keys_in_use(&space->once_keys) + verdicts_count(&space->moves);
    default:
        return space->totals.payload_bytes;
    }
}

bool quota_check_from(const struct space *space, enum quota quota, uint64_t used, int64_t more,
                      struct result *result)
{
    uint64_t most = space->quotas.most[quota];

    return more <= 0 || used + (uint64_t)more <= most ||
           REFUSE(result, STATUS_LIMIT, "the space has reached its limit: %s = %" PRIu64,
                  quota_name(quota), most);
}

bool quota_check(const struct space *space, enum quota quota, int64_t more, struct result *result)
{
    if (space->quota_tally)
        space->quota_tally[quota] += more;
    return more <= 0 || space->quota_tally ||
           quota_check_from(space, quota, quota_in_use(space, quota), more, result);
}
