#include "daemon/server/server.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

#include "daemon/config/config_file.h"
#include "daemon/core/history.h"
#include "daemon/server/listener.h"
#include "daemon/server/log.h"
#include "daemon/server/manager.h"
#include "daemon/server/metrics_http.h"
#include "daemon/server/shortage.h"
#include "daemon/server/wakeup.h"
#include "daemon/store/sqlite_store.h"
#include "daemon/store/writer.h"

enum {
    HEADROOM_BYTES = 64 << 20,
    SHARE_OF_MEMORY = 8, /* under a low limit, at most an eighth */
};

struct server {
    const struct server_options *options;
    struct config reloaded;
    struct event_base *base;
    struct service service;
    struct connections connections;
    struct system_time time;
    struct wakeup wakeup;
    struct store *store; /* these are NULL without one */
    struct writer *writer;
    struct event *committed;
    struct metrics_http *metrics; /* or NULL */
    const char *writer_failure;
    bool stopping;
};

static void on_stop_signal(evutil_socket_t number, short what, void *argument)
{
    struct server *server = argument;

    (void)what;
    log_info("stopping on %s", number == SIGINT ? "SIGINT" : "SIGTERM");
    server->stopping = true;
}

static bool reload_config(struct server *server)
{
    struct config config;
    struct result result;

    if (!config_load(server->options->config_path, &config, &result)) {
        log_error("%s; the old settings stay", result.message);
        return false;
    }

    const char *fixed = config_needs_restart(server->options->config, &config);

    config_free(&server->reloaded);
    server->reloaded = config;
    log_set_level(config.log_level);
    service_configure(&server->service, &server->reloaded);
    if (fixed)
        log_warning("the new '%s' takes effect at the next start", fixed);
    return true;
}

static void on_reload_signal(evutil_socket_t number, short what, void *argument)
{
    struct server *server = argument;

    (void)number;
    (void)what;
    manager_note_reloading();
    service_reload_zones(&server->service);
    if (!server->options->config_path || reload_config(server))
        log_info("reloaded on SIGHUP");
    manager_note_reloaded();
}

static bool store_has_failed(struct server *server)
{
    const char *failure = server->service.storage.failure;

    if (!*failure && server->writer_failure)
        failure = server->writer_failure;
    if (*failure)
        log_error("%s", failure);
    return *failure;
}

static void start_commit(struct server *server)
{
    struct commit *commit = storage_take_commit(&server->service);

    if (commit)
        writer_submit(server->writer, commit);
}

static void collect_commit(struct server *server, bool wait)
{
    struct commit *commit = writer_collect(server->writer, wait);

    if (commit)
        storage_note_outcome(&server->service, commit);
    server->writer_failure = writer_failure(server->writer);
}

static void on_committed(evutil_socket_t fd, short what, void *argument)
{
    (void)fd;
    (void)what;
    collect_commit(argument, false);
}

/* Waits until what has changed is on disk. Returns false if it is not. */
static bool commit_all(struct server *server)
{
    struct storage *storage = &server->service.storage;

    if (storage->state == COMMIT_UNDER_WAY)
        collect_commit(server, true);
    if (store_has_failed(server))
        return false;
    start_commit(server);
    if (storage->state == COMMIT_UNDER_WAY)
        collect_commit(server, true);
    if (storage->state == COMMIT_TO_REPEAT)
        log_error("%s", storage->commit.message);
    return !store_has_failed(server) && storage->state == COMMIT_NONE;
}

static bool run_loop(struct server *server)
{
    while (!server->stopping) {
        int64_t next = service_next_turn(&server->service);
        bool busy = next != TIME_NEVER && next <= service_now(&server->service).real_ns;

        if (!busy)
            wakeup_at(&server->wakeup, next);
        if (event_base_loop(server->base, busy ? EVLOOP_ONCE | EVLOOP_NONBLOCK : EVLOOP_ONCE) < 0) {
            log_error("the event loop failed: %s", strerror(errno));
            return false;
        }
        wakeup_check_date(&server->wakeup);
        service_turn(&server->service);
        start_commit(server);
        connections_flush(&server->connections);
        /* A connection that ended may have left changes behind. */
        start_commit(server);
        if (store_has_failed(server))
            return false;
    }
    server->service.storage.stopping = true;
    storage_mark_time(&server->service);
    return commit_all(server);
}

static bool open_store(struct server *server, const char *folder)
{
    char message[MESSAGE_SIZE];

    server->store = sqlite_store_open(folder, true, message);
    if (!server->store) {
        log_error("%s", message);
        return false;
    }
    if (!storage_load(&server->service, server->store, folder))
        return !store_has_failed(server);
    server->writer = writer_start(server->store);
    if (server->writer)
        server->committed = event_new(server->base, writer_fd(server->writer), EV_READ | EV_PERSIST,
                                      on_committed, server);
    if (!server->committed || event_add(server->committed, NULL) < 0) {
        log_error("cannot start the store's thread: %s", strerror(errno));
        return false;
    }
    return commit_all(server);
}

static void close_store(struct server *server)
{
    if (server->committed)
        event_free(server->committed);
    writer_stop(server->writer);
    if (server->store)
        server->store->close(server->store);
}

/* After the store, whose replay is not history. */
static bool open_insight(struct server *server, const struct server_options *options)
{
    struct service *service = &server->service;

    for (const struct named_zone *zone = service->core.calendars.zones; zone; zone = zone->next) {
        if (zone->missing)
            log_warning(
                "the time zone '%s' cannot be read; its timers use UTC after their next fire",
                zone->name);
    }
    if (options->history_bytes > 0 &&
        !(service->core.history = history_new(options->history_bytes))) {
        log_error("there is not enough memory for that much history");
        return false;
    }
    return !options->metrics_address ||
           (server->metrics = metrics_http_open(server->base, service, options->metrics_address));
}

static size_t headroom_bytes(void)
{
    static const int limits[] = {RLIMIT_AS, RLIMIT_DATA};
    size_t bytes = HEADROOM_BYTES;

    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++) {
        struct rlimit limit;

        if (getrlimit(limits[i], &limit) == 0 && limit.rlim_cur / SHARE_OF_MEMORY < bytes)
            bytes = limit.rlim_cur / SHARE_OF_MEMORY;
    }
    return bytes;
}

/* The socket is claimed first, so that a second daemon touches no store. Clients wait on it
 * meanwhile. */
static bool serve(struct server *server, const struct server_options *options)
{
    manager_note_starting();

    struct listener *listener = listener_open(options->socket_path, &server->connections);
    bool served = listener &&
                  (!options->store_folder || open_store(server, options->store_folder)) &&
                  open_insight(server, options);

    if (served && options->store_folder)
        log_info("%s %s",
                 server->service.storage.is_new ? "made a new, empty store in" : "the store is",
                 options->store_folder);
    else if (served)
        log_warning("there is no store: durable things outlive their client, but not this daemon");
    if (served) {
        /* After loading, which may need all that there is. */
        shortage_prepare(&server->service, headroom_bytes());
        log_info("version %s, listening on %s", PACKAGE_VERSION, options->socket_path);
        served = manager_note_ready(server->base, &server->service) && run_loop(server);
    }
    manager_note_stopping();
    /* From here on nothing is stored, so the workers that are cut off keep their tasks. */
    close_store(server);
    metrics_http_close(server->metrics);
    listener_close(listener);
    connections_close(&server->connections, "the daemon is stopping");
    return served;
}

static bool serve_until_signal(struct server *server, const struct server_options *options)
{
    struct event *signals[] = {evsignal_new(server->base, SIGTERM, on_stop_signal, server),
                               evsignal_new(server->base, SIGINT, on_stop_signal, server),
                               evsignal_new(server->base, SIGHUP, on_reload_signal, server)};
    size_t count = sizeof signals / sizeof(struct event *);
    bool ready = wakeup_open(&server->wakeup, server->base, &server->service);

    for (size_t i = 0; i < count; i++)
        ready = ready && signals[i] && event_add(signals[i], NULL) == 0;
    if (!ready)
        log_error("cannot set up timers and signals: %s", strerror(errno));

    bool served = ready && serve(server, options);

    wakeup_close(&server->wakeup);
    for (size_t i = 0; i < count; i++) {
        if (signals[i])
            event_free(signals[i]);
    }
    return served;
}

bool server_run(const struct server_options *options)
{
    struct server server = {.options = options};
    struct hash_key key;

    if (getrandom(&key, sizeof key, 0) != sizeof key || !(server.base = event_base_new())) {
        log_error("cannot start: %s", strerror(errno));
        return false;
    }
    service_init(&server.service, system_time_source(&server.time), key,
                 (struct process_identity){(uint32_t)getpid(), geteuid()});
    service_configure(&server.service, options->config);
    connections_init(&server.connections, server.base, &server.service);

    bool served = serve_until_signal(&server, options);

    service_free(&server.service);
    config_free(&server.reloaded);
    event_base_free(server.base);
    return served;
}

bool server_check_store(const char *folder)
{
    struct system_time time;
    struct service service;
    struct store *store;

    service_init(&service, system_time_source(&time), (struct hash_key){0},
                 (struct process_identity){0});
    store = sqlite_store_open(folder, false, service.storage.failure);

    bool whole = store && storage_load(&service, store, folder);

    if (whole) {
        list_for_each(realm, &service.realms, struct realm, link) {
            const struct space_totals *totals = &realm->space->totals;

            printf("space %s: %" PRIu64 " timers, %" PRIu64 " clocks, %" PRIu64 " tasks\n",
                   realm->name, totals->timers, totals->clocks, totals->durable_tasks);
        }
        printf("%s is whole (format %d)\n", folder, STORE_FORMAT);
    } else {
        log_error("%s", service.storage.failure);
    }
    if (store)
        store->close(store);
    service_free(&service);
    return whole;
}
