#include "daemon/core/timer/cron_cache.h"

#include <errno.h>
#include <stdlib.h>

#include "common/list.h"
#include "common/name.h"

enum {
    /* IANA has about 600 names, so more can only come from a faulty client. */
    ZONES_WITHOUT_RULES_MAX = 1000
};

static size_t count_zones_without_rules(const struct named_zones *all)
{
    size_t count = 0;

    for (const struct named_zone *zone = all->first; zone; zone = zone->next)
        count += !named_zone_has_rules(zone);
    return count;
}

/* Refuses a zone without rules, unless the timer may wait for them. */
static bool check_zone(struct named_zones *all, struct named_zone *zone, enum timer_source source,
                       struct result *result)
{
    if (named_zone_has_rules(zone) || source == SOURCE_STORE)
        return true;
    if (source == SOURCE_CLIENT)
        return count_zones_without_rules(all) <= ZONES_WITHOUT_RULES_MAX ||
               REFUSE(result, STATUS_LIMIT, "too many time zones are missing already");
    /*
     * A zone that other timers wait for was not read just now, and may have been installed since.
     */
    if (zone->references > 1)
        named_zone_reload(all, zone);
    if (zone->error == -ENOMEM)
        return REFUSE_NO_MEMORY(result);
    return zone->error == 0 ||
           REFUSE(result,
                  zone->error == -EINVAL || zone->error == -ENOENT ? STATUS_INVALID
                                                                   : STATUS_UNAVAILABLE,
                  "%s", zone->message);
}

static struct cached_cron *find(const struct cron_cache *all, uint32_t hash, struct bytes text,
                                const struct named_zone *zone)
{
    for (struct table_node *node = table_find(&all->index, hash); node;
         node = table_find_next(node)) {
        struct cached_cron *cached_cron = container_of(node, struct cached_cron, node);

        if (cached_cron->zone == zone && bytes_equal(bytes_of(cached_cron->text), text))
            return cached_cron;
    }
    return NULL;
}

static struct cached_cron *add(struct cron_cache *all, uint32_t hash, struct bytes text,
                               struct named_zone *zone, struct result *result)
{
    char message[CALENDAR_MESSAGE_SIZE];
    struct cron cron;

    if (cron_parse_lenient(text, &cron, message) < 0) {
        result_refuse(result, STATUS_INVALID, "%s", message);
        return NULL;
    }

    struct cached_cron *cached_cron = calloc(1, sizeof *cached_cron + text.size + 1);

    if (!cached_cron) {
        (void)REFUSE_NO_MEMORY(result);
        return NULL;
    }
    cached_cron->all = all;
    cached_cron->zone = zone;
    cached_cron->cron = cron;
    bytes_copy(cached_cron->text, text);
    zone->references++;
    table_insert(&all->index, &cached_cron->node, hash);
    return cached_cron;
}

static bool check_expression(struct bytes text, enum timer_source source, struct result *result)
{
    char message[CALENDAR_MESSAGE_SIZE];

    if (text.size > NAME_BYTES_MAX)
        return REFUSE(result, STATUS_INVALID, "a cron expression has at most 255 bytes");
    return source != SOURCE_NEW || cron_parse(text, &(struct cron){0}, message) == 0 ||
           REFUSE(result, STATUS_INVALID, "%s", message);
}

struct cached_cron *cron_cache_acquire(struct cron_cache *all, struct hash_key key,
                                       struct bytes cron, struct bytes tz, enum timer_source source,
                                       struct result *result)
{
    if (!check_expression(cron, source, result))
        return NULL;

    struct named_zone *zone =
        named_zone_acquire(&all->zones, tz.data ? tz : bytes_of("UTC"), result);
    struct cached_cron *cached_cron = NULL;

    if (!zone)
        return NULL;
    if (check_zone(&all->zones, zone, source, result)) {
        uint32_t hash = (uint32_t)(hash_bytes(key, cron) + hash_id((uintptr_t)zone));

        if (!(cached_cron = find(all, hash, cron, zone)))
            cached_cron = add(all, hash, cron, zone, result);
    }
    if (cached_cron)
        cached_cron->references++;
    named_zone_release(&all->zones, zone);
    return cached_cron;
}

void cron_cache_release(struct cached_cron *cached_cron)
{
    if (!cached_cron || --cached_cron->references > 0)
        return;

    struct cron_cache *all = cached_cron->all;

    table_remove(&all->index, &cached_cron->node);
    if (all->index.count == 0) {
        table_free(&all->index);
        all->index = (struct table){0};
    }
    named_zone_release(&all->zones, cached_cron->zone);
    free(cached_cron);
}
