/* A TLS transport's life, and how it moves bytes once it is open. */
#include <errno.h>
#include <openssl/err.h>
#include <stdarg.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "common/scale.h"
#include "daemon/io/net/tcp.h"
#include "daemon/io/net/tls_state.h"

/* These bound the time of one call to some hundreds of microseconds. */
enum {
    RECORDS_PER_RECEIVE = 64,
    BYTES_PER_SEND = 256 << 10,
};

/* ---- Failing --------------------------------------------------------------------------------- */

void tls_blame(struct tls_transport *link, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(link->fault, sizeof link->fault, format, arguments);
    va_end(arguments);
    link->transport.fault = link->fault;
}

static void blame_socket(struct tls_transport *link, int error)
{
    if (error == ETIMEDOUT || error == EHOSTUNREACH || error == ENETUNREACH)
        link->transport.fault = TCP_SILENCE_FAULT;
    else if (error != 0 && error != ECONNRESET && error != EPIPE)
        link->transport.fault = strerrordesc_np(error);
}

void tls_blame_outcome(struct tls_transport *link, int outcome)
{
    if (outcome == SSL_ERROR_SYSCALL)
        blame_socket(link, errno);
    else if (outcome == SSL_ERROR_SSL && !link->transport.fault &&
             ERR_GET_REASON(ERR_peek_error()) != SSL_R_UNEXPECTED_EOF_WHILE_READING)
        tls_blame(link, "%s: %s", link->is_open ? "TLS failed" : "the TLS handshake failed",
                  tls_error());
    ERR_clear_error();
}

void tls_lose(struct tls_transport *link)
{
    link->end = TRANSPORT_LOST;
    event_active(link->check, EV_READ, 0);
}

/*
 * With EV_READ, tells the owner of an end that no event of the socket would. As a timer it looks
 * for a peer that is gone, for as long as the keepalive or the owner's reads would not find that
 * out.
 */
static void on_check(evutil_socket_t fd, short what, void *argument)
{
    struct tls_transport *link = argument;
    struct transport *transport = &link->transport;

    (void)fd;
    if (what & EV_READ) {
        transport->owner.on_readable(transport->owner.argument);
        return;
    }

    enum tcp_health health = tcp_check(transport->fd);
    int error = ETIMEDOUT;

    if (health == TCP_IS_SILENT || (health == TCP_IS_CLOSED && !transport->readable.is_added)) {
        if (health == TCP_IS_CLOSED)
            getsockopt(transport->fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
        blame_socket(link, error);
        tls_lose(link);
    } else if (health == TCP_IS_IDLE && transport->readable.is_added) {
        event_del(link->check);
        link->is_checked = false;
    }
}

static void start_checking(struct tls_transport *link)
{
    if (!link->is_checked)
        link->is_checked = event_add(link->check, &(struct timeval){TCP_CHECK_SECONDS, 0}) == 0;
}

/* ---- Moving bytes ---------------------------------------------------------------------------- */

/* Notes why a read gave nothing. */
static void note_failed_read(struct tls_transport *link)
{
    int outcome = SSL_get_error(link->ssl, 0);

    if (outcome == SSL_ERROR_WANT_WRITE) {
        /* A send is stuck in a change of keys, and reads have to wait for it. */
        link->transport.readable.is_held = transport_awaits_output(&link->transport);
    } else if (outcome == SSL_ERROR_ZERO_RETURN) {
        link->end = TRANSPORT_ENDED;
    } else if (outcome != SSL_ERROR_WANT_READ) {
        tls_blame_outcome(link, outcome);
        link->end = TRANSPORT_LOST;
    }
}

/*
 * OpenSSL takes one record at a time from the socket. No event would tell of a part that it kept,
 * so each record is read to its end, even if that goes past `size`.
 */
static ssize_t tls_receive(struct transport *transport, struct buffer *input, size_t size)
{
    struct tls_transport *link = container_of(transport, struct tls_transport, transport);
    size_t total = 0;
    size_t kept = 0;

    if (!link->is_open || link->end == TRANSPORT_LOST)
        return link->end;
    start_checking(link);
    ERR_clear_error();
    transport->writable.is_held = false;
    for (int i = 0; !link->end && (kept > 0 || (total < size && i < RECORDS_PER_RECEIVE)); i++) {
        size_t wanted = kept > 0 ? kept : size - total;
        uint8_t *room = buffer_reserve(input, wanted);
        size_t received = 0;

        if (!room)
            return TRANSPORT_NO_MEMORY;
        if (!SSL_read_ex(link->ssl, room, wanted, &received)) {
            note_failed_read(link);
            break;
        }
        buffer_commit(input, received);
        total += received;
        kept = (size_t)SSL_pending(link->ssl);
    }
    if (total > 0 && link->end)
        event_active(link->check, EV_READ, 0);
    return total > 0 ? (ssize_t)total : link->end;
}

static ssize_t tls_send(struct transport *transport, const struct buffer *output)
{
    struct tls_transport *link = container_of(transport, struct tls_transport, transport);
    size_t size = buffer_size(output);
    size_t total = 0;
    size_t sent = 0;

    /* The owner hears of a loss, with its fault, when it receives. */
    if (!link->is_open)
        return 0;
    if (link->end == TRANSPORT_LOST)
        return TRANSPORT_LOST;
    start_checking(link);
    ERR_clear_error();
    transport->readable.is_held = false;
    /* Each write sends one record. */
    while (total < MIN(size, BYTES_PER_SEND) &&
           SSL_write_ex(link->ssl, buffer_data(output) + total, size - total, &sent))
        total += sent;

    int outcome = total < MIN(size, BYTES_PER_SEND) ? SSL_get_error(link->ssl, 0) : SSL_ERROR_NONE;

    /* The peer has sent only a part of a change of keys, and sends have to wait for the rest. */
    transport->writable.is_held = outcome == SSL_ERROR_WANT_READ;
    if (outcome == SSL_ERROR_NONE || outcome == SSL_ERROR_WANT_WRITE ||
        outcome == SSL_ERROR_WANT_READ)
        return (ssize_t)total;
    tls_blame_outcome(link, outcome);
    return TRANSPORT_LOST;
}

/* ---- Starting and closing -------------------------------------------------------------------- */

void tls_transport_free(struct tls_transport *link)
{
    SSL_free(link->ssl);
    tcp_close(link->transport.fd);
    tls_dial_free(link->dial);
    free(link);
}

static void tls_close_transport(struct transport *transport)
{
    struct tls_transport *link = container_of(transport, struct tls_transport, transport);

    if (link->step)
        event_free(link->step);
    if (link->check)
        event_free(link->check);
    /* If the socket has no room for the notice, the peer does without. */
    if (link->is_open && link->end != TRANSPORT_LOST && SSL_shutdown(link->ssl) < 0)
        ERR_clear_error();
    if (link->background && !background_withdraw(link->background, &link->call))
        link->is_abandoned = true;
    else
        tls_transport_free(link);
}

struct tls_transport *tls_transport_new(struct tls *tls, int fd, struct transport_owner owner)
{
    static const struct transport_kind kind = {tls_receive, tls_send, tls_close_transport};
    struct tls_transport *link = malloc(sizeof *link);

    if (!link) {
        tcp_close(fd);
        return NULL;
    }
    *link = (struct tls_transport){
        .transport = {.kind = &kind, .owner = owner, .fd = fd},
        .tls = tls,
        .check = event_new(tls->base, -1, EV_PERSIST, on_check, link),
        .step = event_new(tls->base, -1, 0, NULL, NULL),
    };
    if (link->check && link->step)
        return link;
    transport_close(&link->transport);
    return NULL;
}

bool tls_await_step(struct tls_transport *link, short what, int64_t patience_ns,
                    event_callback_fn then)
{
    int64_t us = time_max(patience_ns, 0) / 1000;

    event_assign(link->step, link->tls->base, link->transport.fd, what, then, link);
    if (event_add(link->step, &(struct timeval){us / 1000000, us % 1000000}) == 0)
        return true;
    link->transport.fault = NO_MEMORY_MESSAGE;
    return false;
}
