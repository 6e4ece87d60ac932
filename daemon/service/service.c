/*
 * Starts, configures and frees the service, and keeps its time zones fresh. The turn is in turn.c.
 */
#include "daemon/service/service.h"

#include <assert.h>

#include "common/calendar/zone.h"
#include "daemon/core/inspect/history.h"
#include "daemon/core/timer/date_change.h"
#include "daemon/service/access.h"
#include "daemon/service/log.h"
#include "daemon/service/reply/reply.h"

/* How soon an update of tzdata is noticed without a SIGHUP. */
#define ZONE_RELOAD_NS (60 * NS_PER_SECOND)

void service_init(struct service *service, struct time_source time, struct hash_key key,
                  struct process_identity process)
{
    struct moment now = time.read(time.context);

    *service = (struct service){
        /* Starting from the date keeps ids from being used again after a restart. */
        .core = {.hash_key = key,
                 .pool = &service->pool,
                 .next_id = (uint64_t)time_max(now.wall_ns / 1000, 1000),
                 .cron_cache.zones.load = zone_load_and_spell,
                 .audit = access_audit,
                 .emit = reply_event},
        .pool.is_paced = true,
        .time = time,
        .started_ns = now.real_ns,
        .process = process,
        .config = &config_defaults,
    };
    committer_init(&service->committer, hash_bytes(key, bytes_of("store")) | 1);
    service->committer.leap_origin = (int64_t)service->core.next_id;
    fleet_init(&service->fleet);
    list_init(&service->relays.all);
    list_init(&service->relays.dial_queues);
    list_init(&service->space_hosts);
    list_init(&service->stand_ins);
    list_init(&service->light);
    list_init(&service->heavy);
    list_init(&service->backlogged);
    list_init(&service->admitted);
    list_init(&service->awaiting_hello);
    list_init(&service->partial_frames);
    list_init(&service->changed);
}

void service_free(struct service *service)
{
    assert(service->client_count == 0);
    fleet_free(service);
    committer_free(&service->committer);
    list_append_all(&service->space_hosts, &service->stand_ins);
    list_for_each(host, &service->space_hosts, struct space_host, link)
        space_host_free(host);
    table_free(&service->space_host_index);
    named_zones_free(&service->core.cron_cache.zones);
    history_free(service->core.history);
    pool_free(&service->pool);
    arena_free(&service->request_arena);
    arena_free(&service->reply_arena);
    buffer_free(&service->scratch);
}

void service_configure(struct service *service, const struct config *config)
{
    service->config = config;
    access_review(service);
    fleet_review_keys(service);
    low_memory_configure(service);
}

void service_set_port(struct service *service, const struct port_identity *port)
{
    service->port = *port;
    fleet_publish(service);
}

static void log_zone_errors(struct service *service)
{
    for (struct named_zone *zone = service->core.cron_cache.zones.first; zone; zone = zone->next) {
        if (zone->error == 0 || zone->is_logged || !service_may_complain(service))
            continue;
        log_warning("%s; its timers %s", zone->message,
                    named_zone_has_rules(zone) ? "keep the old rules"
                                               : "wait until it can be read");
        zone->is_logged = true;
    }
}

void service_tend_zones(struct service *service)
{
    struct named_zones *zones = &service->core.cron_cache.zones;

    if (zones->first && service->next_zone_reload_ns <= service_now(service).real_ns) {
        for (struct named_zone *zone = zones->first; zone; zone = zone->next)
            named_zone_reload(zones, zone);
        service->next_zone_reload_ns = service_now(service).real_ns + ZONE_RELOAD_NS;
    }
    /* Errors and new rules can also come from a request, or from the loading of a space. */
    if (zones->have_errors)
        log_zone_errors(service);
    if (zones->have_new_rules) {
        struct moment now = service_now(service);

        list_for_each(host, &service->space_hosts, struct space_host, link) {
            space_host_set_time(host, now);
            zone_uses_touch(host->space);
            date_change_review_all(host->space, false);
            space_host_reschedule(host);
        }
    }
    zones->have_errors = zones->have_new_rules = false;
}

int64_t service_next_zone_reload(const struct service *service)
{
    return service->core.cron_cache.zones.first ? service->next_zone_reload_ns : TIME_NEVER;
}

void service_reload_zones(struct service *service)
{
    for (struct named_zone *zone = service->core.cron_cache.zones.first; zone; zone = zone->next)
        zone->is_logged = false;
    service->next_zone_reload_ns = 0;
    service_tend_zones(service);
}
