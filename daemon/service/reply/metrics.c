/* The metrics, for GetMetrics and for the metrics port. See inspect.h. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "daemon/service/access.h"
#include "daemon/service/health.h"
#include "daemon/service/reply/inspect.h"

enum {
    LINE_BYTES_MAX = 512,
    BUCKETS_PER_LINE = 4, /* so that each line doubles the bound */
};

struct page {
    struct buffer *text;
    bool failed;
    char label[2 * LABEL_BYTES_MAX + 16]; /* {space="NAME"}, or "" */
};

/* The figures of one space, or the sums of all. */
struct figures {
    struct counters counters;
    uint64_t clients;
    uint64_t timers;
    uint64_t clocks;
    uint64_t queues;
    uint64_t tasks;
    uint64_t stored_bytes;
    uint64_t timers_on_old_zones;
    uint64_t timers_without_zone;
};

__attribute__((format(printf, 2, 3))) static void print(struct page *page, const char *format, ...)
{
    char *room = (char *)buffer_reserve(page->text, LINE_BYTES_MAX);
    va_list arguments;

    page->failed |= !room;
    if (!room)
        return;
    va_start(arguments, format);
    vsnprintf(room, LINE_BYTES_MAX, format, arguments);
    va_end(arguments);
    buffer_commit(page->text, strlen(room));
}

/* Escapes quotes and backslashes. That is enough, since a space's name has no control character. */
static void label_space(struct page *page, const char *name)
{
    char *end = stpcpy(page->label, "{space=\"");

    for (; *name; name++) {
        if (*name == '"' || *name == '\\')
            *end++ = '\\';
        *end++ = *name;
    }
    memcpy(end, "\"}", 3);
}

static void print_header(struct page *page, const char *name, const char *type, const char *help)
{
    print(page, "# HELP timerd_%s %s\n# TYPE timerd_%s %s\n", name, help, name, type);
}

static void print_metric(struct page *page, const char *name, uint64_t value, const char *help)
{
    print_header(page, name, strstr(name, "_total") ? "counter" : "gauge", help);
    print(page, "timerd_%s%s %" PRIu64 "\n", name, page->label, value);
}

static void print_lateness(struct page *page, const struct counters *counters)
{
    /* A bucket has a further label, which takes the place of the closing brace. */
    int open_size = page->label[0] ? (int)strlen(page->label) - 1 : 0;
    uint64_t count = 0;

    print_header(page, "lateness_seconds", "histogram", "How late the daemon was for deadlines.");
    for (int i = 0; i < LATE_BUCKETS; i++) {
        char bound[32] = "+Inf";

        count += counters->late[i];
        if ((i + 1) % BUCKETS_PER_LINE != 0)
            continue;
        if (i < LATE_BUCKETS - 1)
            snprintf(bound, sizeof bound, "%.13g", (double)counters_late_bound(i) / 1e9);
        print(page, "timerd_lateness_seconds_bucket%.*s%sle=\"%s\"} %" PRIu64 "\n", open_size,
              page->label, open_size ? "," : "{", bound, count);
    }
    print(page, "timerd_lateness_seconds_sum%s %.9f\n", page->label, counters->late_seconds);
    print(page, "timerd_lateness_seconds_count%s %" PRIu64 "\n", page->label, count);
}

static void print_figures(struct page *page, const struct figures *figures)
{
    const struct counters *counters = &figures->counters;

    print_metric(page, "clients", figures->clients, "Connected clients.");
    print_metric(page, "timers", figures->timers, "Timers, durable and ephemeral.");
    print_metric(page, "clocks", figures->clocks, "Clocks, without the built-in ones.");
    print_metric(page, "queues", figures->queues, "Queues that have tasks or settings.");
    print_metric(page, "tasks", figures->tasks, "Tasks, the dead ones too.");
    print_metric(page, "stored_bytes", figures->stored_bytes, "The size of the log in the store.");
    print_metric(page, "timers_on_old_zones", figures->timers_on_old_zones,
                 "Timers whose time zone cannot be read, and that go by its rules as last seen.");
    print_metric(page, "timers_without_zone", figures->timers_without_zone,
                 "Timers that cannot fire until their time zone is installed.");
#define COUNTER(name, help) print_metric(page, #name "_total", counters->name, help);
#include "daemon/core/inspect/counters.def"
#undef COUNTER
    print_lateness(page, counters);
}

static void add_space(struct figures *figures, const struct space_host *host)
{
    const struct space *space = host->space;

    counters_add(&figures->counters, &space->counters);
    figures->clients += space->clients.by_id.count;
    figures->timers += space->totals.timers;
    figures->clocks += space->totals.clocks;
    figures->queues += space->totals.queues;
    figures->tasks += space->queues.tasks.count;
    figures->stored_bytes += host->journal.log_bytes;
    for (const struct zone_use *use = space->changes.zones; use; use = use->next) {
        if (!named_zone_has_rules(use->zone))
            figures->timers_without_zone += use->timers;
        else if (use->zone->error < 0)
            figures->timers_on_old_zones += use->timers;
    }
}

struct bytes metrics_write(struct service *service, const struct session *asker)
{
    const struct space_host *only = asker ? asker->space_host : NULL;
    struct page page = {.text = &service->scratch};
    struct figures figures = {0};
    int64_t uptime_ns = service_now(service).real_ns - service->started_ns;

    print_metric(&page, "uptime_seconds", (uint64_t)(uptime_ns / NS_PER_SECOND),
                 "Time since the daemon started.");
    print_metric(&page, "spaces",
                 asker ? access_count_readable(asker) : service->space_host_index.count,
                 "Spaces that are in use.");
    print_metric(&page, "relays", service->relays.count,
                 "Connected clients that are relayed to another daemon.");
    print_metric(&page, "ready", !health_not_ready(service, false), "1 while /readyz succeeds.");
    print_metric(&page, "store_full", service->committer.low,
                 "1 while only the store's reserve is left.");
    print_metric(&page, "store_away", service->committer.is_away,
                 "1 while PostgreSQL does not answer.");
    print_metric(&page, "draining", service->fleet.is_draining,
                 "1 while the daemon takes no space.");
    print_metric(&page, "space_loading", fleet_is_loading(service),
                 "1 while a space is being loaded from PostgreSQL.");
    print_metric(&page, "upstream_away", service->relays.upstream.fault[0] != '\0',
                 "1 while the upstream cannot be reached.");
    print_metric(&page, "memory_used_bytes", memory_used(&service->core.memory),
                 "The memory that counts against the budget.");
    print_metric(&page, "memory_budget_bytes", service->core.memory.limit,
                 "The use at which new timers, tasks and clocks are refused, or 0.");
    if (only) {
        label_space(&page, only->name);
        add_space(&figures, only);
    } else {
        figures.counters = service->retired;
        list_for_each(host, &service->space_hosts, struct space_host, link)
            add_space(&figures, host);
    }
    print_figures(&page, &figures);

    size_t size = buffer_size(page.text);
    struct bytes text = {page.failed ? NULL : (const char *)buffer_data(page.text), size};

    buffer_consume(page.text, size);
    return text;
}
