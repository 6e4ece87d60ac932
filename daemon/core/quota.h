/*
 * Quotas: how much one space may hold. Only requests are refused. A store that holds more than the
 * quotas allow still loads, and timers still fire into tasks.
 */
#ifndef DAEMON_CORE_QUOTA_H
#define DAEMON_CORE_QUOTA_H

#include "daemon/core/result.h"

struct space;

enum quota {
    QUOTA_TIMERS,
    QUOTA_TASKS,
    QUOTA_CLOCKS,
    QUOTA_PAUSED_GROUPS,
    QUOTA_QUEUE_SETTINGS, /* names of queues and groups that have settings or a pause */
    QUOTA_SUBSCRIPTIONS,  /* names that are served or watched */
    QUOTA_ONCE_KEYS,      /* and the verdicts of moves */
    QUOTA_BYTES,          /* the payloads of all timers and tasks */
    QUOTAS,
};

struct quotas {
    uint64_t most[QUOTAS];
    bool may_advance; /* clocks that are not manual may be advanced too */
};

/* The quotas of a space for which the configuration sets none. */
struct quotas quotas_default(void);

/* Returns the quota's key in the configuration file, as a static string. */
const char *quota_name(enum quota quota);

uint64_t quota_in_use(const struct space *space, enum quota quota);

/*
 * Returns whether the space has room for `more` units, which is negative for a request that frees
 * some. If not, refuses with STATUS_LIMIT. While a list of plans is being prepared, it only adds
 * them to the space's `quota_tally`, since the list is checked as a whole.
 */
bool quota_check(const struct space *space, enum quota quota, int64_t more, struct result *result);

/* Makes that check as if `used` units were in use. */
bool quota_check_from(const struct space *space, enum quota quota, uint64_t used, int64_t more,
                      struct result *result);

#endif
