#include "daemon/server/metrics_http.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <netdb.h>

#include "daemon/config/address.h"
#include "daemon/server/log.h"
#include "daemon/server/metrics.h"

enum {
    HEADER_BYTES_MAX = 8 << 10,
    IDLE_SECONDS = 10,
    BACKLOG = 16,
};

static void on_request(struct evhttp_request *request, void *service)
{
    struct bytes text = metrics_write(service, NULL);

    if (!text.data ||
        evbuffer_add(evhttp_request_get_output_buffer(request), text.data, text.size) < 0) {
        evhttp_send_error(request, HTTP_SERVUNAVAIL, NULL);
        return;
    }
    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
                      "text/plain; version=0.0.4; charset=utf-8");
    evhttp_send_reply(request, HTTP_OK, "OK", NULL);
}

static void accept_again(evutil_socket_t fd, short what, void *listener)
{
    (void)fd;
    (void)what;
    evconnlistener_enable(listener);
}

/* Out of descriptors, the listener would spin. */
static void on_accept_error(struct evconnlistener *listener, void *http)
{
    (void)http;
    if (event_base_once(evconnlistener_get_base(listener), -1, EV_TIMEOUT, accept_again, listener,
                        &(struct timeval){.tv_sec = 1}) == 0)
        evconnlistener_disable(listener);
}

/* With port 0 the system chooses, so this is how to learn it. */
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

    if (!listener)
        log_error("cannot serve metrics on '%s': %s", text, fault ? fault : strerror(errno));
    return listener;
}

struct evhttp *metrics_http_open(struct event_base *base, struct service *service,
                                 const char *address)
{
    struct evconnlistener *listener = listen_on(base, address);

    if (!listener)
        return NULL;

    struct evhttp *http = evhttp_new(base);

    if (!http || evhttp_set_cb(http, "/metrics", on_request, service) < 0 ||
        !evhttp_bind_listener(http, listener)) {
        log_error("cannot serve metrics: out of memory");
        evconnlistener_free(listener);
        metrics_http_close(http);
        return NULL;
    }
    evconnlistener_set_error_cb(listener, on_accept_error);
    evhttp_set_allowed_methods(http, EVHTTP_REQ_GET);
    evhttp_set_max_headers_size(http, HEADER_BYTES_MAX);
    evhttp_set_max_body_size(http, 0);
    evhttp_set_timeout(http, IDLE_SECONDS);
    log_address(listener);
    return http;
}

void metrics_http_close(struct evhttp *http)
{
    if (http)
        evhttp_free(http);
}
