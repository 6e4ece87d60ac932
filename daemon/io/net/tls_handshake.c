/*
 * The handshake of a TLS transport. A step may take milliseconds, and a peer can choose keys that
 * make it take longer, so the loop only waits for the socket and another thread does the work.
 */
#include <openssl/err.h>
#include <sys/socket.h>

#include "common/system_clock.h"
#include "daemon/io/net/tcp.h"
#include "daemon/io/net/tls_state.h"

/* How long a handshake waits for its peer. A daemon that is dialled may have a queue. */
#define ACCEPT_PATIENCE_SECONDS 5
#define DIAL_PATIENCE_SECONDS 10
/* Accepting may use a processor for so long without a break, and after that for half the time. */
#define BURST_NS (2 * NS_PER_SECOND)

static void on_ready(evutil_socket_t fd, short what, void *argument);

static int patience_seconds(const struct tls_transport *link)
{
    return link->dial ? DIAL_PATIENCE_SECONDS : ACCEPT_PATIENCE_SECONDS;
}

int64_t tls_peer_time_ns(const struct transport *transport)
{
    const struct tls_transport *link = container_of(transport, struct tls_transport, transport);

    return link->background ? 0 : system_clock_ns(CLOCK_MONOTONIC) - link->started_ns;
}

static void fail(struct tls_transport *link)
{
    if (link->dial)
        tls_dial_next(link);
    else
        tls_lose(link);
}

static void await_peer(struct tls_transport *link, short what)
{
    int64_t left_ns = patience_seconds(link) * NS_PER_SECOND - tls_peer_time_ns(&link->transport);

    /* A peer that trickles bytes would always be ready before the time is up. */
    if (!tls_await_step(link, left_ns > 0 ? what : 0, left_ns, on_ready))
        fail(link);
}

/* ---- On the other thread --------------------------------------------------------------------- */

static void run_step(struct background_call *call)
{
    struct tls_transport *link = container_of(call, struct tls_transport, call);

    ERR_clear_error();
    link->outcome = SSL_get_error(link->ssl, SSL_do_handshake(link->ssl));
    if (link->outcome == SSL_ERROR_NONE) {
        const X509 *certificate = SSL_get0_peer_certificate(link->ssl);

        link->has_peer_key = certificate && tls_pin_of(certificate, &link->peer_key);
    }
    tls_blame_outcome(link, link->outcome);
}

/*
 * A flood must leave some time for the loop, also where the daemon has only one processor. Each
 * step books twice the time that it took, and the thread rests while it is booked beyond BURST_NS.
 */
static void run_paced_step(struct background_call *call)
{
    int64_t *until_ns = &container_of(call, struct tls_transport, call)->tls->accepting_until_ns;
    int64_t now_ns = system_clock_ns(CLOCK_MONOTONIC);
    int64_t rest_ns = time_min(*until_ns - BURST_NS - now_ns, NS_PER_SECOND - 1);
    int64_t before_ns = system_clock_ns(CLOCK_THREAD_CPUTIME_ID);

    if (rest_ns > 0)
        nanosleep(&(struct timespec){.tv_nsec = rest_ns}, NULL);
    run_step(call);
    *until_ns =
        time_max(*until_ns, now_ns) + 2 * (system_clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns);
}

/* ---- In the loop ----------------------------------------------------------------------------- */

static void open_transport(struct tls_transport *link)
{
    link->is_open = true;
    if (link->peer) {
        link->peer->has_key = link->has_peer_key;
        link->peer->key = link->peer_key;
    }
    if (transport_start(&link->transport, link->tls->base))
        return;
    link->transport.fault = NO_MEMORY_MESSAGE;
    tls_lose(link);
}

static void finish_step(struct background_call *call)
{
    struct tls_transport *link = container_of(call, struct tls_transport, call);

    link->background = NULL;
    if (link->is_abandoned) {
        tls_transport_free(link);
        return;
    }
    link->started_ns += system_clock_ns(CLOCK_MONOTONIC) - link->submitted_ns;
    if (link->outcome == SSL_ERROR_NONE)
        open_transport(link);
    else if (link->outcome == SSL_ERROR_WANT_READ || link->outcome == SSL_ERROR_WANT_WRITE)
        await_peer(link, link->outcome == SSL_ERROR_WANT_READ ? EV_READ : EV_WRITE);
    else
        fail(link);
}

static void submit_step(struct tls_transport *link)
{
    link->submitted_ns = system_clock_ns(CLOCK_MONOTONIC);
    link->call.run = link->dial ? run_step : run_paced_step;
    link->call.finish = finish_step;
    link->background = link->dial ? link->tls->dialling : link->tls->accepting;
    if (background_submit(link->background, &link->call))
        return;
    link->background = NULL;
    link->transport.fault = BACKGROUND_NO_THREAD;
    fail(link);
}

/* OpenSSL gets memory and time only for a client whose first byte starts a handshake. */
static bool start_accepting(struct tls_transport *link)
{
    uint8_t first = 0;

    if (recv(link->transport.fd, &first, 1, MSG_PEEK) <= 0)
        return false;
    if (first != SSL3_RT_HANDSHAKE) {
        link->transport.fault = "it does not speak TLS";
        return false;
    }
    link->ssl = SSL_new(link->tls->keyed);
    if (!link->ssl || !SSL_set_fd(link->ssl, link->transport.fd)) {
        link->transport.fault = tls_error();
        return false;
    }
    SSL_set_accept_state(link->ssl);
    return true;
}

static void on_ready(evutil_socket_t fd, short what, void *argument)
{
    struct tls_transport *link = argument;

    (void)fd;
    if (!(what & (EV_READ | EV_WRITE))) {
        tls_blame(link, "it has not finished the TLS handshake in %d seconds",
                  patience_seconds(link));
        fail(link);
    } else if (link->ssl || start_accepting(link)) {
        submit_step(link);
    } else {
        fail(link);
    }
}

void tls_handshake_start(struct tls_transport *link)
{
    link->started_ns = system_clock_ns(CLOCK_MONOTONIC);
    submit_step(link);
}

struct transport *tls_accept(struct tls *tls, int fd, struct principal *peer,
                             struct transport_owner owner)
{
    struct tls_transport *link = tls_transport_new(tls, fd, owner);

    if (!link)
        return NULL;
    tcp_prepare(fd);
    link->peer = peer;
    link->started_ns = system_clock_ns(CLOCK_MONOTONIC);
    await_peer(link, EV_READ);
    return &link->transport;
}
