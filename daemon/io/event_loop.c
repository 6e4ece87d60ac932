#include "daemon/io/event_loop.h"

#include <errno.h>
#include <signal.h>

#include "daemon/core/inspect/history.h"
#include "daemon/io/connection.h"
#include "daemon/io/memory_meter.h"
#include "daemon/io/metrics_http.h"
#include "daemon/io/net/port.h"
#include "daemon/io/net/upstream.h"
#include "daemon/io/store_driver.h"
#include "daemon/io/systemd.h"
#include "daemon/io/timerfd.h"
#include "daemon/service/log.h"

struct event_loop {
    struct config *config; /* the settings that are in force */
    const struct setting_sources *sources;
    const char *socket_path;
    struct event_base *base;
    struct service *service;
    struct connections connections;
    struct timerfds timerfds;
    struct store_driver store;
    struct metrics_http *metrics; /* or NULL */
    struct port *port;            /* or NULL */
    bool stopping;
};

/* Returns false, and keeps the old settings, if the new ones have a mistake. */
static bool reload_config(struct event_loop *loop)
{
    struct config old = *loop->config;
    struct config new;
    struct result result;

    if (!settings_load(loop->sources, &new, &result) || !places_choose(&new, &result)) {
        log_error("%s; the old settings stay", result.message);
        config_free(&new);
        return false;
    }

    const char *fixed = settings_need_restart(&old, &new);

    settings_keep_fixed(&old, &new);
    *loop->config = new;
    log_set_level(new.log_level);
    service_configure(loop->service, loop->config);
    config_free(&old);
    if (loop->port)
        port_reload(loop->port);
    upstream_load_roots(loop->connections.upstream);
    if (fixed)
        log_warning("the new '%s' takes effect at the next start", fixed);
    return true;
}

static void on_signal(evutil_socket_t number, short what, void *argument)
{
    struct event_loop *loop = argument;

    (void)what;
    if (number == SIGHUP) {
        systemd_notify_reloading();
        service_reload_zones(loop->service);
        if (reload_config(loop))
            log_info("reloaded on SIGHUP");
        systemd_notify_reloaded();
    } else {
        log_info("stopping on SIG%s", sigabbrev_np(number));
        loop->stopping = true;
    }
}

static bool run_loop(struct event_loop *loop)
{
    while (!loop->stopping) {
        int64_t next = service_next_turn(loop->service);
        bool busy = next != TIME_NEVER && next <= service_now(loop->service).real_ns;

        if (!busy)
            timerfds_wake_at(&loop->timerfds, next);
        if (event_base_loop(loop->base, busy ? EVLOOP_ONCE | EVLOOP_NONBLOCK : EVLOOP_ONCE) < 0) {
            log_error("the event loop failed: %s", strerror(errno));
            return false;
        }
        if (system_date_was_stepped())
            committer_mark_time(loop->service);
        service_turn(loop->service);
        upstream_probe_if_wanted(loop->connections.upstream);
        store_driver_submit(&loop->store);
        connections_flush(&loop->connections);
        /* A connection that ended may have left changes behind. */
        store_driver_submit(&loop->store);
        if (store_driver_has_failed(&loop->store))
            return false;
    }
    return store_driver_finish(&loop->store);
}

/* Loads the store, if there is one, and then starts the history and the memory budget. */
static bool load(struct event_loop *loop)
{
    /* The history has a setting of its own, so it is allocated before the meter starts. */
    struct history *history =
        loop->config->history_bytes > 0 ? history_new(loop->config->history_bytes) : NULL;

    if (loop->config->history_bytes > 0 && !history) {
        log_error("there is not enough memory for that much history");
        return false;
    }

    const struct memory_meter *meter = memory_meter_start();
    bool loaded = !loop->config->store || store_driver_open(&loop->store, loop->base,
                                                            loop->config->store, loop->socket_path);

    /* A replay is not history, and no budget may keep a store from loading. */
    loop->service->core.history = history;
    low_memory_start(loop->service, meter);
    return loaded;
}

/* Starts TLS, and opens the port or the upstream, if the settings ask for them. */
static bool open_network(struct event_loop *loop)
{
    const struct config *config = loop->config;
    bool has_port = config->listen || systemd_port_fd() >= 0;

    if (has_port && config->upstream) {
        log_error("a daemon with an upstream has no port, but the service manager passed one");
        return false;
    }
    if (!has_port && !config->upstream)
        return true;
    loop->connections.tls = tls_open(loop->base);
    if (loop->connections.tls && has_port)
        loop->port = port_open(&loop->connections);
    else if (loop->connections.tls)
        loop->connections.upstream = upstream_open(&loop->connections);
    return loop->port || loop->connections.upstream;
}

/*
 * The socket is claimed first, so that a second daemon touches no store. Clients that connect
 * meanwhile wait in the socket's backlog.
 */
static bool serve(struct event_loop *loop)
{
    systemd_notify_starting();

    struct listener *listener = listener_open(loop->socket_path, &loop->connections);
    const char *metrics = loop->config->metrics;
    bool served = listener && open_network(loop) &&
                  (!metrics || (loop->metrics = metrics_http_open(metrics))) && load(loop) &&
                  metrics_http_serve(loop->metrics, loop->base, loop->service);

    if (served && !loop->config->store && !loop->config->upstream)
        log_warning("there is no store: durable things outlive their client, but not this daemon");
    if (served) {
        log_info("version %s, listening on %s", PACKAGE_VERSION, loop->socket_path);
        served = systemd_notify_ready(loop->base, loop->service) && run_loop(loop);
    }
    systemd_notify_stopping();
    /* From here on nothing is stored, so the workers that are cut off keep their tasks. */
    store_driver_close(&loop->store);
    metrics_http_close(loop->metrics);
    port_close(loop->port);
    listener_close(listener);
    connections_close(&loop->connections, "the daemon is stopping");
    upstream_close(loop->connections.upstream);
    tls_close(loop->connections.tls);
    return served;
}

bool event_loop_run(struct service *service, struct config *config,
                    const struct setting_sources *sources)
{
    struct event_loop loop = {.config = config,
                              .sources = sources,
                              .socket_path =
                                  systemd_socket_path() ? systemd_socket_path() : config->socket,
                              .base = event_base_new(),
                              .service = service,
                              .store.service = service};

    if (!loop.base) {
        log_error("cannot start: %s", strerror(errno));
        return false;
    }
    service_configure(service, config);
    connections_init(&loop.connections, loop.base, service);

    struct event *signals[] = {evsignal_new(loop.base, SIGTERM, on_signal, &loop),
                               evsignal_new(loop.base, SIGINT, on_signal, &loop),
                               evsignal_new(loop.base, SIGUSR1, on_signal, &loop),
                               evsignal_new(loop.base, SIGHUP, on_signal, &loop)};
    size_t count = sizeof signals / sizeof(struct event *);
    bool ready = timerfds_open(&loop.timerfds, loop.base);

    for (size_t i = 0; i < count; i++)
        ready = ready && signals[i] && event_add(signals[i], NULL) == 0;
    if (!ready)
        log_error("cannot set up timers and signals: %s", strerror(errno));

    bool served = ready && serve(&loop);

    timerfds_close(&loop.timerfds);
    for (size_t i = 0; i < count; i++) {
        if (signals[i])
            event_free(signals[i]);
    }
    event_base_free(loop.base);
    return served;
}
