#include "daemon/io/event_loop.h"

#include <errno.h>
#include <signal.h>
#include <sys/random.h>
#include <unistd.h>

#include "daemon/config/config.h"
#include "daemon/core/inspect/history.h"
#include "daemon/io/listener.h"
#include "daemon/io/memory_meter.h"
#include "daemon/io/metrics_http.h"
#include "daemon/io/store_driver.h"
#include "daemon/io/systemd.h"
#include "daemon/io/timerfd.h"
#include "daemon/service/log.h"

struct server {
    const struct event_loop_options *options;
    struct config reloaded;
    struct event_base *base;
    struct service service;
    struct connections connections;
    struct system_time time;
    struct timerfds timerfds;
    struct store_driver store;
    struct metrics_http *metrics; /* or NULL */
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
    systemd_notify_reloading();
    service_reload_zones(&server->service);
    if (!server->options->config_path || reload_config(server))
        log_info("reloaded on SIGHUP");
    systemd_notify_reloaded();
}

static bool run_loop(struct server *server)
{
    while (!server->stopping) {
        int64_t next = service_next_turn(&server->service);
        bool busy = next != TIME_NEVER && next <= service_now(&server->service).real_ns;

        if (!busy)
            timerfds_wake_at(&server->timerfds, next);
        if (event_base_loop(server->base, busy ? EVLOOP_ONCE | EVLOOP_NONBLOCK : EVLOOP_ONCE) < 0) {
            log_error("the event loop failed: %s", strerror(errno));
            return false;
        }
        timerfds_check_date(&server->timerfds);
        service_turn(&server->service);
        store_driver_submit(&server->store);
        connections_flush(&server->connections);
        /* A connection that ended may have left changes behind. */
        store_driver_submit(&server->store);
        if (store_driver_has_failed(&server->store))
            return false;
    }
    return store_driver_finish(&server->store);
}

/* Loads the store, if there is one, and then starts the history and the memory budget. */
static bool load(struct server *server, const struct event_loop_options *options)
{
    /* The history has a setting of its own, so it is allocated before the meter starts. */
    struct history *history =
        options->history_bytes > 0 ? history_new(options->history_bytes) : NULL;

    if (options->history_bytes > 0 && !history) {
        log_error("there is not enough memory for that much history");
        return false;
    }

    const struct memory_meter *meter = memory_meter_start();
    bool loaded = !options->store || store_driver_open(&server->store, server->base, options->store,
                                                       options->socket_path);

    /* A replay is not history, and no budget may keep a store from loading. */
    server->service.core.history = history;
    low_memory_start(&server->service, meter);
    return loaded;
}

/* The socket is claimed first, so that a second daemon touches no store. Clients wait on it
 * meanwhile. */
static bool serve(struct server *server, const struct event_loop_options *options)
{
    systemd_notify_starting();

    struct listener *listener = listener_open(options->socket_path, &server->connections);
    bool served = listener && load(server, options) &&
                  (!options->metrics_address ||
                   (server->metrics = metrics_http_open(server->base, &server->service,
                                                        options->metrics_address)));

    if (served && !options->store)
        log_warning("there is no store: durable things outlive their client, but not this daemon");
    if (served) {
        log_info("version %s, listening on %s", PACKAGE_VERSION, options->socket_path);
        served = systemd_notify_ready(server->base, &server->service) && run_loop(server);
    }
    systemd_notify_stopping();
    /* From here on nothing is stored, so the workers that are cut off keep their tasks. */
    store_driver_close(&server->store);
    metrics_http_close(server->metrics);
    listener_close(listener);
    connections_close(&server->connections, "the daemon is stopping");
    return served;
}

static bool serve_until_signal(struct server *server, const struct event_loop_options *options)
{
    struct event *signals[] = {evsignal_new(server->base, SIGTERM, on_stop_signal, server),
                               evsignal_new(server->base, SIGINT, on_stop_signal, server),
                               evsignal_new(server->base, SIGHUP, on_reload_signal, server)};
    size_t count = sizeof signals / sizeof(struct event *);
    bool ready = timerfds_open(&server->timerfds, server->base, &server->service);

    for (size_t i = 0; i < count; i++)
        ready = ready && signals[i] && event_add(signals[i], NULL) == 0;
    if (!ready)
        log_error("cannot set up timers and signals: %s", strerror(errno));

    bool served = ready && serve(server, options);

    timerfds_close(&server->timerfds);
    for (size_t i = 0; i < count; i++) {
        if (signals[i])
            event_free(signals[i]);
    }
    return served;
}

bool event_loop_run(const struct event_loop_options *options)
{
    struct server server = {.options = options, .store.service = &server.service};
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
