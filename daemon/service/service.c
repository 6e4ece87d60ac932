#include "daemon/service/service.h"

#include "common/calendar/zone_file.h"
#include "daemon/core/inspect/history.h"
#include "daemon/core/timer/date_change.h"
#include "daemon/service/access.h"
#include "daemon/service/log.h"
#include "daemon/service/reply/reply.h"
#include "daemon/service/session.h"
#include "daemon/service/session_timeout.h"

/* How soon an update of tzdata is noticed without a SIGHUP. */
#define ZONE_RELOAD_NS (60 * NS_PER_SECOND)

/* A turn's budget. Each is some hundreds of microseconds of work. */
enum {
    REQUESTS_PER_TURN = 1024,
    REQUESTS_PER_SESSION = 256,
    REQUESTS_NS = 500000, /* for each of the two kinds of session, should they be slow */
    DUE_PASSES_PER_TURN = 64,
    BACKLOG_PASSES_PER_TURN = 8,
    PASSES_NS = 500000, /* the same, for each of the two kinds of space */
    SLABS_PER_TURN = 32,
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
    fleet_init(&service->fleet);
    list_init(&service->space_hosts);
    list_init(&service->stand_ins);
    list_init(&service->light);
    list_init(&service->heavy);
    list_init(&service->backlogged);
    list_init(&service->awaiting_hello);
    list_init(&service->partial_frames);
    list_init(&service->changed);
}

void service_free(struct service *service)
{
    fleet_free(service);
    committer_free(&service->committer);
    list_append_all(&service->space_hosts, &service->stand_ins);
    list_for_each(space_host, &service->space_hosts, struct space_host, link)
        space_host_free(space_host);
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
    low_memory_configure(service);
}

bool service_may_complain(struct service *service)
{
    int64_t now_ns = service_now(service).real_ns;
    int64_t until_ns = time_max(service->complaints_until_ns, now_ns) + NS_PER_SECOND;

    if (until_ns > now_ns + 10 * NS_PER_SECOND)
        return false;
    service->complaints_until_ns = until_ns;
    return true;
}

void service_note_date_step(struct service *service)
{
    committer_mark_time(service);
}

static void reload_zones(struct service *service)
{
    struct named_zones *zones = &service->core.cron_cache.zones;

    for (struct named_zone *zone = zones->first; zone; zone = zone->next)
        named_zone_reload(zones, zone);
    service->next_zone_reload_ns = service_now(service).real_ns + ZONE_RELOAD_NS;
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

/* Acts on what has become of the zones, by a reload, a request or the loading of a space. */
static void follow_zones(struct service *service)
{
    struct named_zones *zones = &service->core.cron_cache.zones;

    if (zones->have_errors)
        log_zone_errors(service);
    if (zones->have_new_rules) {
        struct moment now = service_now(service);

        list_for_each(space_host, &service->space_hosts, struct space_host, link) {
            space_host_set_time(space_host, now);
            zone_uses_touch(space_host->space);
            date_change_review_all(space_host->space, false);
            space_host_reschedule(space_host);
        }
    }
    zones->have_errors = zones->have_new_rules = false;
}

static int64_t next_zone_reload(const struct service *service)
{
    return service->core.cron_cache.zones.first ? service->next_zone_reload_ns : TIME_NEVER;
}

void service_reload_zones(struct service *service)
{
    for (struct named_zone *zone = service->core.cron_cache.zones.first; zone; zone = zone->next)
        zone->is_logged = false;
    reload_zones(service);
    follow_zones(service);
}

static void tend_zones(struct service *service)
{
    int64_t reload_ns = next_zone_reload(service);

    if (reload_ns != TIME_NEVER && reload_ns <= service_now(service).real_ns)
        reload_zones(service);
    follow_zones(service);
}

static void run_sessions(struct service *service, struct list *runnable)
{
    if (list_is_empty(runnable))
        return;

    int64_t end_ns = service_now(service).real_ns + REQUESTS_NS;
    int budget = REQUESTS_PER_TURN;
    struct list turn;

    list_init(&turn);
    list_append_all(&turn, runnable);
    do {
        struct session *session = list_first(&turn, struct session, runnable_link);

        list_remove(&session->runnable_link);
        budget -= session_run(session, REQUESTS_PER_SESSION) + 1;
    } while (budget > 0 && !list_is_empty(&turn) && service_now(service).real_ns < end_ns);
    /* Those that had no turn go first in the next. */
    list_append_all(&turn, runnable);
    list_append_all(runnable, &turn);
}

static void run_pass(struct service *service, struct space_host *space_host, struct moment now)
{
    space_host_set_time(space_host, now);
    if (space_host_run_pass(space_host))
        list_append(&service->backlogged, &space_host->backlog_link);
    space_host_reschedule(space_host);
}

static void run_backlogged_spaces(struct service *service)
{
    if (list_is_empty(&service->backlogged))
        return;

    struct moment now = service_now(service);
    int64_t end_ns = now.real_ns + PASSES_NS;
    struct list turn;

    list_init(&turn);
    list_append_all(&turn, &service->backlogged);
    for (int i = 0; i < BACKLOG_PASSES_PER_TURN && !list_is_empty(&turn) && now.real_ns < end_ns;
         i++) {
        struct space_host *space_host = list_first(&turn, struct space_host, backlog_link);

        list_remove(&space_host->backlog_link);
        run_pass(service, space_host, now);
        now = service_now(service);
    }
    list_append_all(&turn, &service->backlogged);
    list_append_all(&service->backlogged, &turn);
}

/* What falls due meanwhile waits for the next turn, or a fast clock would keep this one going. */
static void run_due_spaces(struct service *service)
{
    if (heap_first_key(&service->schedule) == TIME_NEVER)
        return;

    struct moment now = service_now(service);
    int64_t start_ns = now.real_ns;

    for (int passes = 0; passes < DUE_PASSES_PER_TURN && now.real_ns < start_ns + PASSES_NS &&
                         heap_first_key(&service->schedule) <= start_ns;) {
        struct space_host *space_host =
            container_of(heap_first(&service->schedule), struct space_host, alarm);

        if (list_is_linked(&space_host->backlog_link)) {
            heap_move(&service->schedule, &space_host->alarm, TIME_NEVER);
            continue;
        }
        run_pass(service, space_host, now);
        now = service_now(service);
        passes++;
    }
}

void service_turn(struct service *service)
{
    low_memory_turn(service);
    fleet_turn(service);
    /* In this order, one that turns out to be heavy does not get a second slice. */
    run_sessions(service, &service->heavy);
    run_sessions(service, &service->light);
    tend_zones(service);
    run_backlogged_spaces(service);
    run_due_spaces(service);
    session_timeouts_enforce(service);
    pool_give_back(&service->pool, SLABS_PER_TURN);
}

int64_t service_next_turn(const struct service *service)
{
    if (service_has_requests(service) || !list_is_empty(&service->backlogged) ||
        pool_has_surplus(&service->pool))
        return INT64_MIN;

    int64_t next_ns = time_min(heap_first_key(&service->schedule), fleet_next_turn(service));

    next_ns = time_min(next_ns, committer_next_commit(&service->committer));
    return time_min(next_ns, time_min(session_timeouts_next(service), next_zone_reload(service)));
}
