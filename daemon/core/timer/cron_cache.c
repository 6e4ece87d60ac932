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
                                const struct named_zone *zone)
{
    for (struct table_node *node = table_find(&cache->index, hash); node;
         node = table_find_next(node)) {
        struct cached_cron *entry = container_of(node, struct cached_cron, node);

        if (entry->zone == zone && bytes_equal(bytes_of(entry->text), text))
            return entry;
    }
    return NULL;
}

static struct cached_cron *add(struct cron_cache *cache, uint32_t hash, struct bytes text,
                               struct named_zone *zone, struct result *result)
{
    char message[CALENDAR_MESSAGE_SIZE];
    struct cron cron;

    if (cron_parse_lenient(text, &cron, message) < 0) {
        result_refuse(result, STATUS_INVALID, "%s", message);
        return NULL;
    }

    struct cached_cron *entry = calloc(1, sizeof *entry + text.size + 1);

    if (!check_allocated(result, entry))
        return NULL;
    entry->cache = cache;
    entry->zone = zone;
    entry->cron = cron;
    bytes_copy(entry->text, text);
    zone->references++;
    table_insert(&cache->index, &entry->node, hash);
    return entry;
}

static bool check_expression(struct bytes text, enum timer_source source, struct result *result)
{
    char message[CALENDAR_MESSAGE_SIZE];

    if (text.size > NAME_BYTES_MAX)
        return REFUSE(result, STATUS_INVALID, "a cron expression has at most 255 bytes");
    return source != SOURCE_NEW || cron_parse(text, &(struct cron){0}, message) == 0 ||
           REFUSE(result, STATUS_INVALID, "%s", message);
}

struct cached_cron *cron_cache_acquire(struct cron_cache *cache, struct hash_key key,
                                       struct bytes cron, struct bytes tz, enum timer_source source,
                                       struct result *result)
{
    if (!check_expression(cron, source, result))
        return NULL;

    struct named_zone *zone =
        named_zone_acquire(&cache->zones, tz.data ? tz : bytes_of("UTC"), result);
    struct cached_cron *entry = NULL;

    if (!zone)
        return NULL;
    if (check_zone(&cache->zones, zone, source, result)) {
        uint32_t hash = (uint32_t)(hash_bytes(key, cron) + hash_id((uintptr_t)zone));

        if (!(entry = find(cache, hash, cron, zone)))
            entry = add(cache, hash, cron, zone, result);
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
