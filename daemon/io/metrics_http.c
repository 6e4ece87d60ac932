#include "daemon/io/metrics_http.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "daemon/config/config_values.h"
#include "daemon/service/health.h"
#include "daemon/service/log.h"
#include "daemon/service/reply/inspect.h"
#include "daemon/store/store_thread.h"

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

/* The HTTP server on one event base. A zeroed one is stopped. */
struct server {
    struct service *service; /* NULL while the store is loading */
    struct evhttp *http;
    struct evconnlistener *listener;
    struct event *resume;
    struct scraper scrapers[CONNECTIONS_MAX];
    uint64_t accepted;
};

struct metrics_http {
    int fd; /* the listening socket, which outlasts the first server */
    struct server server;

    /* While the store is loading, the server belongs to this thread. */
    pthread_t thread;
    bool has_thread;
    struct event_base *thread_base;
    int stop_fd;
};

/* ---- Connections ---------------------------------------------------------------------------- */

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
    struct server *server = argument;

    for (int i = 0; i < CONNECTIONS_MAX; i++) {
        if (server->scrapers[i].stream == evhttp_connection_get_bufferevent(connection))
            dismiss(&server->scrapers[i]);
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
    struct server *server = argument;
    struct scraper *oldest = server->scrapers;

    for (int i = 1; i < CONNECTIONS_MAX; i++) {
        if (server->scrapers[i].number < oldest->number)
            oldest = &server->scrapers[i];
    }
    dismiss(oldest);
    if (event_add(server->resume, &gap_between_connections) == 0)
        evconnlistener_disable(server->listener);
    oldest->stream = bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);
    if (oldest->stream) {
        bufferevent_incref(oldest->stream);
        bufferevent_setwatermark(oldest->stream, EV_READ, 0, 2 * HEADER_BYTES_MAX);
        event_add(oldest->deadline, &connection_life);
        oldest->number = ++server->accepted;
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

/* ---- Requests ------------------------------------------------------------------------------- */

/* `text` is absent if there was no memory for it. */
static void send_text(struct evhttp_request *request, bool is_ok, const char *type,
                      struct bytes text)
{
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    bool has_body = evhttp_request_get_command(request) != EVHTTP_REQ_HEAD;

    if (!text.data || (has_body && evbuffer_add(evhttp_request_get_output_buffer(request),
                                                text.data, text.size) < 0)) {
        evhttp_send_error(request, HTTP_SERVUNAVAIL, NULL);
        return;
    }
    evhttp_add_header(headers, "Content-Type", type);
    evhttp_add_header(headers, "Connection", "close");
    evhttp_send_reply(request, is_ok ? HTTP_OK : HTTP_SERVUNAVAIL, NULL, NULL);
}

/* Answers "ok", or with 503 and the `fault` if there is one. */
static void send_verdict(struct evhttp_request *request, const char *fault)
{
    char line[MESSAGE_SIZE];

    snprintf(line, sizeof line, "%s\n", fault ? fault : "ok");
    send_text(request, !fault, "text/plain; charset=utf-8", bytes_of(line));
}

static void on_request(struct evhttp_request *request, void *argument)
{
    struct server *server = argument;
    struct bytes path = bytes_of(evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request)));
    bool wants_metrics = bytes_equal(path, bytes_of("/metrics"));

    evhttp_connection_set_closecb(evhttp_request_get_connection(request), on_close, server);
    if (bytes_equal(path, bytes_of("/healthz")))
        send_verdict(request, NULL);
    else if (!wants_metrics && !bytes_equal(path, bytes_of("/readyz")))
        evhttp_send_error(request, HTTP_NOTFOUND, NULL);
    else if (!server->service)
        send_verdict(request, "the store is loading");
    else if (!wants_metrics)
        send_verdict(request, health_not_ready(server->service, false));
    else
        send_text(request, true, "text/plain; version=0.0.4; charset=utf-8",
                  metrics_write(server->service, NULL));
}

/* ---- The server ----------------------------------------------------------------------------- */

/* Closes the server's connections, but not the listening socket. Its loop must not run again. */
static void stop_server(struct server *server)
{
    if (server->http)
        evhttp_free(server->http);
    if (server->resume)
        event_free(server->resume);
    for (int i = 0; i < CONNECTIONS_MAX && server->scrapers[i].deadline; i++) {
        dismiss(&server->scrapers[i]);
        event_free(server->scrapers[i].deadline);
    }
    *server = (struct server){0};
}

/* Returns false without memory. Stop the server either way. */
static bool start_server(struct server *server, struct event_base *base, int fd)
{
    server->listener = evconnlistener_new(base, NULL, NULL, LEV_OPT_CLOSE_ON_EXEC, 0, fd);

    bool whole = server->listener && (server->http = evhttp_new(base)) &&
                 (server->resume = evtimer_new(base, on_resume, server->listener));

    for (int i = 0; whole && i < CONNECTIONS_MAX; i++) {
        struct scraper *scraper = &server->scrapers[i];

        scraper->deadline = evtimer_new(base, on_deadline, scraper);
        whole = scraper->deadline != NULL;
    }
    /* evhttp takes over the listener only if it succeeds. */
    if (!whole || !evhttp_bind_listener(server->http, server->listener)) {
        if (server->listener)
            evconnlistener_free(server->listener);
        return false;
    }
    evconnlistener_set_error_cb(server->listener, on_accept_error);
    evhttp_set_bevcb(server->http, on_connection, server);
    evhttp_set_gencb(server->http, on_request, server);
    evhttp_set_allowed_methods(server->http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_max_headers_size(server->http, HEADER_BYTES_MAX);
    evhttp_set_max_body_size(server->http, 0);
    return true;
}

/* ---- The thread that answers while the store is loading ------------------------------------- */

static void on_stop(evutil_socket_t fd, short what, void *base)
{
    (void)fd;
    (void)what;
    event_base_loopbreak(base);
}

static void *run_thread(void *base)
{
    event_base_dispatch(base);
    return NULL;
}

/* Returns false with errno set. Call stop_serving either way. */
static bool start_thread(struct metrics_http *metrics)
{
    struct event_base *base = metrics->thread_base = event_base_new();

    metrics->has_thread =
        base && (metrics->stop_fd = eventfd(0, EFD_CLOEXEC)) >= 0 &&
        event_base_once(base, metrics->stop_fd, EV_READ, on_stop, base, NULL) == 0 &&
        start_server(&metrics->server, base, metrics->fd) &&
        (errno = thread_start_without_signals(&metrics->thread, run_thread, base)) == 0;
    return metrics->has_thread;
}

/* Stops the server, and also the thread if that still has it. */
static void stop_serving(struct metrics_http *metrics)
{
    if (metrics->has_thread) {
        eventfd_write(metrics->stop_fd, 1);
        pthread_join(metrics->thread, NULL);
    }
    stop_server(&metrics->server);
    if (metrics->thread_base)
        event_base_free(metrics->thread_base);
    if (metrics->stop_fd >= 0)
        close(metrics->stop_fd);
    *metrics = (struct metrics_http){.fd = metrics->fd, .stop_fd = -1};
}

/* ---- The port ------------------------------------------------------------------------------- */

/* With port 0 the system chooses the port, and the log is how to learn it. */
static void log_address(int fd)
{
    struct address bound = {.size = sizeof bound.socket};
    char text[PEER_ADDRESS_SIZE];

    getsockname(fd, (struct sockaddr *)&bound.socket, &bound.size);
    address_format(&bound, text, sizeof text);
    log_info("metrics are at http://%s/metrics", text);
}

/* Returns the listening socket, or -1 having logged why. */
static int listen_on(const char *text)
{
    struct address address;
    const char *fault = address_parse(text, &address);
    int fd = fault
                 ? -1
                 : socket(address.socket.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (fd >= 0 && evutil_make_listen_socket_reuseable(fd) == 0 &&
        bind(fd, (struct sockaddr *)&address.socket, address.size) == 0 && listen(fd, BACKLOG) == 0)
        return fd;
    if (!fault && errno == EAFNOSUPPORT)
        fault = "such addresses are not available; under systemd, add metrics.conf: see timerd(8)";
    log_error("cannot serve metrics on '%s': %s", text, fault ? fault : strerror(errno));
    if (fd >= 0)
        close(fd);
    return -1;
}

struct metrics_http *metrics_http_open(const char *address)
{
    struct metrics_http *metrics = malloc(sizeof *metrics);

    if (!metrics) {
        log_error("cannot serve metrics: out of memory");
        return NULL;
    }
    *metrics = (struct metrics_http){.fd = listen_on(address), .stop_fd = -1};
    if (metrics->fd >= 0 && start_thread(metrics)) {
        log_address(metrics->fd);
        return metrics;
    }
    if (metrics->fd >= 0)
        log_error("cannot serve metrics: %s", strerror(errno));
    metrics_http_close(metrics);
    return NULL;
}

bool metrics_http_serve(struct metrics_http *metrics, struct event_base *base,
                        struct service *service)
{
    if (!metrics)
        return true;
    stop_serving(metrics);
    metrics->server.service = service;
    if (start_server(&metrics->server, base, metrics->fd))
        return true;
    log_error("cannot serve metrics: out of memory");
    return false;
}

void metrics_http_close(struct metrics_http *metrics)
{
    if (!metrics)
        return;
    stop_serving(metrics);
    if (metrics->fd >= 0)
        close(metrics->fd);
    free(metrics);
}
