#include "daemon/server/service.h"

#include "daemon/core/appointment.h"
#include "daemon/core/history.h"
#include "daemon/server/audit.h"
#include "daemon/server/log.h"
#include "daemon/server/replies.h"
#include "daemon/server/session.h"
#include "proto/calendar/zone_file.h"

/* A turn's budget. Each is some hundreds of microseconds of work. */
enum {
    REQUESTS_PER_TURN = 1024,
    REQUESTS_PER_SESSION = 256,
    PASSES_PER_TURN = 8,
};

void service_init(struct service *service, struct time_source time, struct hash_key key,
                  struct process_identity process)
{
    struct moment now = time.read(time.context);

    *service = (struct service){
        /* Starting from the date keeps ids from being used again after a restart. */
        .core = {.hash_key = key,
                 .pool = &service->pool,
                 .next_id = (uint64_t)time_max(now.wall_ns / 1000, 1000),
                 .calendars.load_zone = zone_load,
                 .audit = audit_log,
                 .emit = reply_event},
        .time = time,
        .started_ns = now.real_ns,
        .process = process,
    };
    storage_init(&service->storage, hash_bytes(key, bytes_of("store")) | 1);
    list_init(&service->realms);
    list_init(&service->runnable);
    list_init(&service->changed);
}

void service_free(struct service *service)
{
    storage_free(&service->storage);
    list_for_each(realm, &service->realms, struct realm, link)
        realm_free(realm);
    table_free(&service->realm_index);
    history_free(service->core.history);
    pool_free(&service->pool);
    arena_free(&service->request_arena);
    arena_free(&service->reply_arena);
    buffer_free(&service->scratch);
}

void service_note_date_step(struct service *service)
{
    storage_mark_time(service);
}

void service_reload_zones(struct service *service)
{
    struct moment now = service_now(service);
    struct result result;

    for (struct named_zone *zone = service->core.calendars.zones; zone; zone = zone->next) {
        if (!calendars_reload_zone(&service->core.calendars, zone, &result))
            log_warning("%s; its timers %s", result.message,
                        zone->missing ? "use UTC after their next fire" : "keep the old rules");
    }
    list_for_each(realm, &service->realms, struct realm, link) {
        realm_set_time(realm, now);
        appointments_review(realm->space, false);
        realm_reschedule(realm);
    }
}

static void run_sessions(struct service *service)
{
    struct list turn;

    list_init(&turn);
    list_append_all(&turn, &service->runnable);
    for (int budget = REQUESTS_PER_TURN; budget > 0 && !list_is_empty(&turn);) {
        struct session *session = list_first(&turn, struct session, runnable_link);

        list_remove(&session->runnable_link);
        budget -= session_run(session, REQUESTS_PER_SESSION) + 1;
    }
    /* Those that had no turn go first in the next. */
    list_append_all(&turn, &service->runnable);
    list_append_all(&service->runnable, &turn);
}

static void run_passes(struct service *service)
{
    const struct realm *first = NULL;

    for (int i = 0; i < PASSES_PER_TURN && heap_first_key(&service->schedule) != TIME_NEVER; i++) {
        struct realm *realm = container_of(heap_first(&service->schedule), struct realm, alarm);
        struct moment now = service_now(service);

        if (heap_first_key(&service->schedule) > now.real_ns || realm == first)
            return;
        if (!first)
            first = realm;
        realm_set_time(realm, now);
        realm_run_pass(realm);
        realm_reschedule(realm);
    }
}

void service_turn(struct service *service)
{
    run_sessions(service);
    run_passes(service);
}

int64_t service_next_turn(const struct service *service)
{
    if (!list_is_empty(&service->runnable))
        return INT64_MIN;
    return time_min(heap_first_key(&service->schedule), storage_next_commit(&service->storage));
}
