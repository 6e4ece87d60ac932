/*
 * Parsed cron expressions, each with its time zone. All timers of the daemon that have the same
 * expression and zone share one, by reference counting.
 */
#ifndef DAEMON_CORE_TIMER_CRON_CACHE_H
#define DAEMON_CORE_TIMER_CRON_CACHE_H

#include "common/calendar/cron.h"
#include "common/hash.h"
#include "common/table.h"
#include "daemon/core/timer/named_zone.h"

struct cached_cron {
    struct table_node node;
    struct cron_cache *cache;
    struct named_zone *zone; /* it holds a reference to the zone */
    size_t references;
    struct cron cron;
    char text[]; /* the expression as it was given, with a 0 byte */
};

/* A zeroed cache is empty. Set `zones.load` before using it. */
struct cron_cache {
    struct table index;
    struct named_zones zones;
};

/*
 * Where a timer comes from, which decides how strict the checks are. Only a new timer is refused
 * for an ambiguous cron expression; a timer that existed before keeps the meaning that it had. A
 * timer from a client or the store is accepted even if its zone has no rules, and then waits for
 * them.
 */
enum timer_source {
    SOURCE_NEW,
    SOURCE_IMPORT,
    SOURCE_CLIENT, /* a client restores its own timer after a reconnect */
    SOURCE_STORE,
};

/*
 * Finds or parses an expression in the zone `tz`, which is UTC if absent, and takes a reference.
 * Refuses and returns NULL if the expression or the zone is not valid, or without memory.
 */
struct cached_cron *cron_cache_acquire(struct cron_cache *cache, struct hash_key key,
                                       struct bytes cron, struct bytes tz, enum timer_source source,
                                       struct result *result);

/* Gives up a reference. The last one frees the entry. NULL is ignored. */
void cron_cache_release(struct cached_cron *entry);

/* Returns the first match after `after_ns`, or TIME_NEVER. The zone must have rules. */
static inline int64_t cached_cron_next(const struct cached_cron *cached_cron, int64_t after_ns)
{
    return cron_next(&cached_cron->cron, cached_cron->zone->rules, after_ns);
}

#endif
