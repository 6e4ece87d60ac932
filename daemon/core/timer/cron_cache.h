/* A cron expression in a time zone. Timers that have the same two share one. */
#ifndef DAEMON_CORE_TIMER_CRON_CACHE_H
#define DAEMON_CORE_TIMER_CRON_CACHE_H

#include "common/calendar/cron.h"
#include "common/hash.h"
#include "common/table.h"
#include "daemon/core/timer/named_zone.h"

struct cached_cron {
    struct table_node node;
    struct cron_cache *all;
    struct named_zone *zone;
    size_t references;
    struct cron cron;
    char text[];
};

/* Zeroed but for `zones.load`, it is empty. */
struct cron_cache {
    struct table index;
    struct named_zones zones;
};

/* A timer that existed before keeps its expression's meaning, even if a new one would be refused.
 */
enum timer_source {
    SOURCE_NEW,
    SOURCE_IMPORT,
    /* These two are taken even if their zone has no rules, and then wait for it. */
    SOURCE_CLIENT,
    SOURCE_STORE,
};

struct cron_request {
    struct bytes cron;
    struct bytes zone; /* absent for UTC */
    enum timer_source source;
};

/* Finds or makes one, and takes a reference. Refuses and returns NULL. */
struct cached_cron *cron_cache_acquire(struct cron_cache *all, struct hash_key key,
                                       struct cron_request request, struct result *result);

/* NULL is ignored. */
void cron_cache_release(struct cached_cron *cached_cron);

/* The first fire after an instant, or TIME_NEVER. The zone must have rules. */
static inline int64_t cached_cron_next(const struct cached_cron *cached_cron, int64_t after_ns)
{
    return cron_next(&cached_cron->cron, cached_cron->zone->rules, after_ns);
}

#endif
