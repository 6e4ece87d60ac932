#include "daemon/io/net/upstream.h"

#include <stdlib.h>

#include "common/url.h"
#include "daemon/service/health.h"
#include "daemon/service/log.h"

/* The wait before a probe, by whether the upstream was reached at the last try. */
enum {
    RETRY_SECONDS = 1,
    RECHECK_SECONDS = 5,
};

struct upstream {
    struct connections *connections;
    struct url url;
    char name[sizeof "the upstream " + sizeof(struct url_text)];
    struct event *timer;
    struct transport *probe; /* or NULL */
};

struct transport *upstream_dial(struct upstream *upstream, struct transport_owner owner)
{
    const struct url *url = &upstream->url;
    struct tls_target target = {
        .host = url->daemon.host, .port = url->daemon.port, .pin = url->has_pin ? &url->pin : NULL};

    return tls_dial(upstream->connections->tls, &target, owner);
}

void upstream_watch(struct upstream *upstream)
{
    if (!upstream || upstream->probe || evtimer_pending(upstream->timer, NULL))
        return;

    const struct service *service = upstream->connections->service;

    if (service->relays.upstream.fault[0])
        evtimer_add(upstream->timer, &(struct timeval){.tv_sec = RETRY_SECONDS});
    else if (service->config->metrics)
        evtimer_add(upstream->timer, &(struct timeval){.tv_sec = RECHECK_SECONDS});
}

static void end_probe(struct upstream *upstream, const char *fault)
{
    health_note_probe(upstream->connections->service, fault);
    transport_close(upstream->probe);
    upstream->probe = NULL;
    upstream_watch(upstream);
}

static void on_probe_failed(void *argument)
{
    struct upstream *upstream = argument;
    const char *fault = transport_fault(upstream->probe);

    end_probe(upstream, fault ? fault : RELAY_CLOSED_MESSAGE);
}

static void on_probe_connected(void *argument)
{
    end_probe(argument, NULL);
}

static void start_probe(struct upstream *upstream)
{
    evtimer_del(upstream->timer);
    upstream->probe = upstream_dial(
        upstream, (struct transport_owner){on_probe_failed, on_probe_connected, upstream});
    if (!upstream->probe || !transport_await(upstream->probe, false, true))
        end_probe(upstream, NO_MEMORY_MESSAGE);
}

void upstream_probe_if_wanted(struct upstream *upstream)
{
    if (upstream && !upstream->probe && upstream->connections->service->relays.upstream.wants_probe)
        start_probe(upstream);
}

static void on_timer(evutil_socket_t fd, short what, void *argument)
{
    struct upstream *upstream = argument;
    const struct relays *relays = &upstream->connections->service->relays;

    (void)fd;
    (void)what;
    if (relays->count > 0 && !relays->upstream.fault[0])
        upstream_watch(upstream);
    else
        start_probe(upstream);
}

bool upstream_load_roots(struct upstream *upstream)
{
    return !upstream || upstream->url.has_pin ||
           tls_load_roots(upstream->connections->tls, *upstream->url.ca ? upstream->url.ca : NULL);
}

struct upstream *upstream_open(struct connections *connections)
{
    struct service *service = connections->service;
    struct upstream *upstream = calloc(1, sizeof *upstream);

    if (!upstream || !(upstream->timer = evtimer_new(connections->base, on_timer, upstream))) {
        log_error("out of memory");
        free(upstream);
        return NULL;
    }
    upstream->connections = connections;

    const char *fault = url_parse(service->config->upstream, &upstream->url);

    if (fault)
        log_error("upstream: %s", fault);
    if (fault || !upstream_load_roots(upstream)) {
        upstream_close(upstream);
        return NULL;
    }
    snprintf(upstream->name, sizeof upstream->name, "the upstream %s",
             url_for_log(&upstream->url).text);
    service->relays.upstream =
        (struct relay_upstream){.name = upstream->name, .token = upstream->url.token};
    log_info("relaying to %s", upstream->name);
    if (service->config->metrics) {
        snprintf(service->relays.upstream.fault, MESSAGE_SIZE, "%s has not been reached yet",
                 upstream->name);
        event_active(upstream->timer, EV_TIMEOUT, 0);
    }
    return upstream;
}

void upstream_close(struct upstream *upstream)
{
    if (!upstream)
        return;
    upstream->connections->service->relays.upstream = (struct relay_upstream){0};
    transport_close(upstream->probe);
    event_free(upstream->timer);
    free(upstream);
}
