/*
 * A small HTTP server, which gives Prometheus the daemon's totals at /metrics. Anybody who reaches
 * the port may ask, so it names no space, and its connections are few and short.
 */
#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <netdb.h>
#include <stdlib.h>

#include "daemon/config/config_values.h"
#include "daemon/io/connection.h"
#include "daemon/service/log.h"
#include "daemon/service/reply/inspect.h"

enum {
    HEADER_BYTES_MAX = 8 << 10,
    CONNECTIONS_MAX = 8,
    BACKLOG = 128,
};

static const struct timeval connection_life = {.tv_sec = 10};
/* Each connection has one request, so this bounds their share of the loop. */
static const struct timeval gap_between_connections = {.tv_usec = 10000};
static const struct timeval gap_after_error = {.tv_sec = 1};

/* evhttp neither counts its connections nor limits their age, so each is also held here. */
struct scraper {
    struct bufferevent *stream; /* with a reference, which keeps its descriptor; or NULL */
    struct event *deadline;
    uint64_t number; /* counts up with each connection; 0 while the place is vacant */
};

struct metrics_http {
    struct service *service;
    struct evhttp *http;
    struct evconnlistener *listener;
    struct event *resume;
    struct scraper scrapers[CONNECTIONS_MAX];
    uint64_t accepted;
};

/* Shuts a connection down and vacates its place. If evhttp still has it, evhttp finds it ended. */
static void dismiss(struct scraper *scraper)
{
    if (!scraper->stream)
        return;
    event_del(scraper->deadline);
    shutdown(bufferevent_getfd(scraper->stream), SHUT_RDWR);
    bufferevent_decref(scraper->stream);
    scraper->stream = NULL;
    scraper->number = 0;
}

static void on_deadline(evutil_socket_t fd, short what, void *scraper)
{
    (void)fd;
    (void)what;
    dismiss(scraper);
}

static void on_close(struct evhttp_connection *connection, void *argument)
{
    struct metrics_http *metrics = argument;

    for (int i = 0; i < CONNECTIONS_MAX; i++) {
        if (metrics->scrapers[i].stream == evhttp_connection_get_bufferevent(connection))
            dismiss(&metrics->scrapers[i]);
    }
}

static void on_resume(evutil_socket_t fd, short what, void *listener)
{
    (void)fd;
    (void)what;
    evconnlistener_enable(listener);
}

/* The oldest connection makes way, so that idle ones cannot shut a scraper out. */
static struct bufferevent *on_connection(struct event_base *base, void *argument)
{
    struct metrics_http *metrics = argument;
    struct scraper *oldest = metrics->scrapers;

    for (int i = 1; i < CONNECTIONS_MAX; i++) {
        if (metrics->scrapers[i].number < oldest->number)
            oldest = &metrics->scrapers[i];
    }
    dismiss(oldest);
    if (event_add(metrics->resume, &gap_between_connections) == 0)
        evconnlistener_disable(metrics->listener);
    oldest->stream = bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);
    if (oldest->stream) {
        bufferevent_incref(oldest->stream);
        bufferevent_setwatermark(oldest->stream, EV_READ, 0, 2 * HEADER_BYTES_MAX);
        event_add(oldest->deadline, &connection_life);
        oldest->number = ++metrics->accepted;
    }
    return oldest->stream;
}

/* Pauses the listener, which would spin while there are no descriptors. */
static void on_accept_error(struct evconnlistener *listener, void *http)
{
    (void)http;
    if (event_base_once(evconnlistener_get_base(listener), -1, EV_TIMEOUT, on_resume, listener,
                        &gap_after_error) == 0)
        evconnlistener_disable(listener);
}

static void on_request(struct evhttp_request *request, void *argument)
{
    struct metrics_http *metrics = argument;
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));

    evhttp_connection_set_closecb(evhttp_request_get_connection(request), on_close, metrics);
    if (!path || strcmp(path, "/metrics") != 0) {
        evhttp_send_error(request, HTTP_NOTFOUND, NULL);
        return;
    }

    struct bytes text = metrics_write(metrics->service, NULL);

    if (!text.data ||
        evbuffer_add(evhttp_request_get_output_buffer(request), text.data, text.size) < 0) {
        evhttp_send_error(request, HTTP_SERVUNAVAIL, NULL);
        return;
    }
    evhttp_add_header(headers, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
    evhttp_add_header(headers, "Connection", "close");
    evhttp_send_reply(request, HTTP_OK, "OK", NULL);
}

/* With port 0 the system chooses the port, and the log is how to learn it. */
static void log_address(struct evconnlistener *listener)
{
    struct sockaddr_storage bound = {0};
    socklen_t size = sizeof bound;
    char host[NI_MAXHOST];
    char port[NI_MAXSERV];

    if (getsockname(evconnlistener_get_fd(listener), (struct sockaddr *)&bound, &size) == 0 &&
        getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) == 0)
        log_info(bound.ss_family == AF_INET6 ? "metrics are at http://[%s]:%s/metrics"
                                             : "metrics are at http://%s:%s/metrics",
                 host, port);
}

static struct evconnlistener *listen_on(struct event_base *base, const char *text)
{
    struct address address;
    const char *fault = address_parse(text, &address);
    struct evconnlistener *listener =
        fault ? NULL
              : evconnlistener_new_bind(
                    base, NULL, NULL,
                    LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE, BACKLOG,
                    (struct sockaddr *)&address.socket, (int)address.size);

    if (!listener && !fault && errno == EAFNOSUPPORT)
        fault = "such addresses are not available; under systemd, add metrics.conf: see timerd(8)";
    if (!listener)
        log_error("cannot serve metrics on '%s': %s", text, fault ? fault : strerror(errno));
    return listener;
}

struct metrics_http *metrics_http_open(struct event_base *base, struct service *service,
                                       const char *address)
{
    struct evconnlistener *listener = listen_on(base, address);

    if (!listener)
        return NULL;

    struct metrics_http *metrics = calloc(1, sizeof *metrics);
    bool whole = metrics && (metrics->http = evhttp_new(base)) &&
                 (metrics->resume = evtimer_new(base, on_resume, listener));

    for (int i = 0; whole && i < CONNECTIONS_MAX; i++) {
        struct scraper *scraper = &metrics->scrapers[i];

        scraper->deadline = evtimer_new(base, on_deadline, scraper);
        whole = scraper->deadline != NULL;
    }
    /* evhttp takes over the listener only if it succeeds. */
    if (!whole || !evhttp_bind_listener(metrics->http, listener)) {
        log_error("cannot serve metrics: out of memory");
        metrics_http_close(metrics);
        evconnlistener_free(listener);
        return NULL;
    }
    metrics->service = service;
    metrics->listener = listener;
    evconnlistener_set_error_cb(listener, on_accept_error);
    evhttp_set_bevcb(metrics->http, on_connection, metrics);
    evhttp_set_gencb(metrics->http, on_request, metrics);
    evhttp_set_allowed_methods(metrics->http, EVHTTP_REQ_GET);
    evhttp_set_max_headers_size(metrics->http, HEADER_BYTES_MAX);
    evhttp_set_max_body_size(metrics->http, 0);
    log_address(listener);
    return metrics;
}

void metrics_http_close(struct metrics_http *metrics)
{
    if (!metrics)
        return;
    if (metrics->http)
        evhttp_free(metrics->http);
    if (metrics->resume)
        event_free(metrics->resume);
    for (int i = 0; i < CONNECTIONS_MAX && metrics->scrapers[i].deadline; i++) {
        dismiss(&metrics->scrapers[i]);
        event_free(metrics->scrapers[i].deadline);
    }
    free(metrics);
}
