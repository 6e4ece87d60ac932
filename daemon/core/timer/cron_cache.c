#include "daemon/core/timer/cron_cache.h"

#include <errno.h>
#include <stdlib.h>

#include "common/list.h"
#include "common/name.h"

enum {
    /* IANA has about 600 names, so more can only come from a faulty client. */
    ZONES_WITHOUT_RULES_MAX = 1000
};

/* Refuses a zone without rules, unless the timer may wait for them. */
static bool check_zone(struct named_zones *zones, struct named_zone *zone, enum timer_source source,
                       struct result *result)
{
    if (named_zone_has_rules(zone) || source == SOURCE_STORE)
        return true;
    if (source == SOURCE_CLIENT) {
        size_t missing = 0;

        for (const struct named_zone *other = zones->first; other; other = other->next)
            missing += !named_zone_has_rules(other);
        return missing <= ZONES_WITHOUT_RULES_MAX ||
               REFUSE(result, STATUS_LIMIT, "too many time zones are missing already");
    }
    /*
     * A zone that other timers wait for was not read just now, and may have been installed since.
     */
    if (zone->references > 1)
        named_zone_reload(zones, zone);
    if (zone->error == -ENOMEM)
        return REFUSE_NO_MEMORY(result);
    return zone->error == 0 ||
           REFUSE(result,
                  zone->error == -EINVAL || zone->error == -ENOENT ? STATUS_INVALID
                                                                   : STATUS_UNAVAILABLE,
                  "%s", zone->message);
}

static struct cached_cron *find(const struct cron_cache *cache, uint32_t hash, struct bytes text,
                                struct day_cycle cycle, const struct named_zone *zone)
{
    for (struct table_node *node = table_find(&cache->index, hash); node;
         node = table_find_next(node)) {
        struct cached_cron *entry = container_of(node, struct cached_cron, node);

        if (entry->zone == zone && bytes_equal(bytes_of(entry->text), text) &&
            entry->cycle.days == cycle.days && entry->cycle.offset_ns == cycle.offset_ns)
            return entry;
    }
    return NULL;
}

static struct cached_cron *add(struct cron_cache *cache, uint32_t hash, struct bytes text,
                               struct day_cycle cycle, struct named_zone *zone,
                               struct result *result)
{
    char message[CALENDAR_MESSAGE_SIZE];
    struct cron cron = {0};

    if (!cycle.days && cron_parse_lenient(text, &cron, message) < 0) {
        result_refuse(result, STATUS_INVALID, "%s", message);
        return NULL;
    }

    struct cached_cron *entry = calloc(1, sizeof *entry + text.size + 1);

    if (!check_allocated(result, entry))
        return NULL;
    entry->cache = cache;
    entry->zone = zone;
    entry->cycle = cycle;
    entry->cron = cron;
    bytes_copy(entry->text, text);
    zone->references++;
    table_insert(&cache->index, &entry->node, hash);
    return entry;
}

/* Also sets an absent `*tz` to the zone that the expression itself names, if any. */
static bool check_expression(struct bytes text, struct bytes *tz, enum timer_source source,
                             struct result *result)
{
    char message[CALENDAR_MESSAGE_SIZE];

    if (text.size > NAME_BYTES_MAX)
        return REFUSE(result, STATUS_INVALID, "a cron expression has at most 255 bytes");
    if ((source == SOURCE_NEW && cron_parse(text, &(struct cron){0}, message) < 0) ||
        cron_choose_zone(text, tz, message) < 0)
        return REFUSE(result, STATUS_INVALID, "%s", message);
    return true;
}

/* Returns the request's cycle, or for a cron expression one of no days. */
static struct day_cycle cycle_of(const struct set_request *request, const struct named_zone *zone)
{
    if (!request->has_every_days)
        return (struct day_cycle){0};
    if (request->has_cycle_offset)
        return day_cycle_from_local(request->every_days, request->cycle_offset_ns);
    return day_cycle_through(request->every_days, zone->rules, request->at_ns);
}

struct cached_cron *cron_cache_acquire(struct cron_cache *cache, struct hash_key key,
                                       const struct set_request *request, enum timer_source source,
                                       struct result *result)
{
    struct bytes cron = request->cron;
    struct bytes tz = request->tz;

    if (cron.data && !check_expression(cron, &tz, source, result))
        return NULL;

    struct named_zone *zone =
        named_zone_acquire(&cache->zones, tz.data ? tz : bytes_of("UTC"), result);
    struct cached_cron *entry = NULL;

    if (!zone)
        return NULL;
    if (check_zone(&cache->zones, zone, source, result)) {
        struct day_cycle cycle = cycle_of(request, zone);
        int64_t numbers[] = {cycle.days, cycle.offset_ns};
        struct bytes identity = cron.data ? cron : (struct bytes){(char *)numbers, sizeof numbers};
        uint32_t hash = (uint32_t)(hash_bytes(key, identity) + hash_id((uintptr_t)zone));

        if (!(entry = find(cache, hash, cron, cycle, zone)))
            entry = add(cache, hash, cron, cycle, zone, result);
    }
    if (entry)
        entry->references++;
    named_zone_release(&cache->zones, zone);
    return entry;
}

void cron_cache_release(struct cached_cron *entry)
{
    if (!entry || --entry->references > 0)
        return;

    struct cron_cache *cache = entry->cache;

    table_remove(&cache->index, &entry->node);
    if (cache->index.count == 0) {
        table_free(&cache->index);
        cache->index = (struct table){0};
    }
    named_zone_release(&cache->zones, entry->zone);
    free(entry);
}

uint64_t cached_cron_scan(const struct cached_cron *entry, int64_t after_ns, int64_t until_ns,
                          uint64_t max, int64_t *last_ns)
{
    const struct zone *zone = entry->zone->rules;

    return entry->cycle.days ? day_cycle_scan(entry->cycle, zone, after_ns, until_ns, max, last_ns)
                             : cron_scan(&entry->cron, zone, after_ns, until_ns, max, last_ns);
}
