/* How much a space may hold. Only requests are refused: what is stored loads, and timers fire. */
#ifndef DAEMON_CORE_QUOTA_H
#define DAEMON_CORE_QUOTA_H

#include "daemon/core/result.h"

struct space;

enum quota {
    QUOTA_TIMERS,
    QUOTA_TASKS,
    QUOTA_CLOCKS,
    QUOTA_PAUSED_GROUPS,
    QUOTA_QUEUE_SETTINGS, /* names that have any */
    QUOTA_SUBSCRIPTIONS,  /* names that are served or watched */
    QUOTA_ONCE_KEYS,
    QUOTA_BYTES, /* of payloads */
    QUOTAS,
};

struct quotas {
    uint64_t most[QUOTAS];
    bool may_advance; /* clocks that are not manual */
};

struct quotas quotas_default(void);

/* As the configuration spells it. */
const char *quota_name(enum quota quota);

/* Refuses, naming the limit, unless the space has room for so many more. */
bool quota_check(const struct space *space, enum quota quota, uint64_t more, struct result *result);

#endif
