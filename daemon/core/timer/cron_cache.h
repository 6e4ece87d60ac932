/*
 * Parsed cron expressions, each with its time zone. All timers of the daemon that have the same
 * expression and zone share one, by reference counting.
 *
 * The cycle of an every-days timer is kept here too, in place of an expression. It follows the same
 * rules for zones, dates and pauses, so the core calls a timer of either kind a cron timer.
 */
#ifndef DAEMON_CORE_TIMER_CRON_CACHE_H
#define DAEMON_CORE_TIMER_CRON_CACHE_H

#include "common/calendar/cron.h"
#include "common/calendar/day_cycle.h"
#include "common/hash.h"
#include "common/table.h"
#include "daemon/core/timer/named_zone.h"
#include "proto/timer_spec.h"

struct cached_cron {
    struct table_node node;
    struct cron_cache *cache;
    struct named_zone *zone; /* it holds a reference to the zone */
    size_t references;
    struct day_cycle cycle; /* if its `days` are not 0, `cron` and `text` are empty */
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
 * Finds or makes the entry for a request's `cron` or `every_days` in its zone, which is UTC if
 * absent, and takes a reference. Refuses and returns NULL if the expression or the zone is not
 * valid, or without memory.
 */
struct cached_cron *cron_cache_acquire(struct cron_cache *cache, struct hash_key key,
                                       const struct set_request *request, enum timer_source source,
                                       struct result *result);

/* Gives up a reference. The last one frees the entry. NULL is ignored. */
void cron_cache_release(struct cached_cron *entry);

/* Counts matches, as cron_scan does. The zone must have rules. */
uint64_t cached_cron_scan(const struct cached_cron *entry, int64_t after_ns, int64_t until_ns,
                          uint64_t max, int64_t *last_ns);

#endif
