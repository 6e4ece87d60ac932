/* What all transports share, and the Unix socket as a transport. */
#include "daemon/io/transport.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

/* Reads start small and grow while they come back full, so that idle peers cost little. */
enum {
    READ_BYTES_MIN = 4 << 10,
    READ_BYTES_MAX = 64 << 10,
};

static void on_event(evutil_socket_t fd, short what, void *argument)
{
    const struct transport_owner *owner = argument;

    (void)fd;
    (what & EV_READ ? owner->on_readable : owner->on_writable)(owner->argument);
}

static bool set_interest(struct interest *interest, bool is_wanted)
{
    bool is_needed = is_wanted && interest->event && !interest->is_held;

    interest->is_wanted = is_wanted;
    if (is_needed == interest->is_added)
        return true;
    interest->is_added = is_needed;
    return (is_needed ? event_add(interest->event, NULL) : event_del(interest->event)) == 0;
}

bool transport_await(struct transport *transport, bool input, bool output)
{
    return set_interest(&transport->readable, input) && set_interest(&transport->writable, output);
}

bool transport_awaits_output(const struct transport *transport)
{
    return transport->writable.is_wanted;
}

bool transport_start(struct transport *transport, struct event_base *base)
{
    struct interest *readable = &transport->readable;
    struct interest *writable = &transport->writable;
    int fd = transport->fd;

    transport->read_size = READ_BYTES_MIN;
    readable->event = event_new(base, fd, EV_READ | EV_PERSIST, on_event, &transport->owner);
    writable->event = event_new(base, fd, EV_WRITE | EV_PERSIST, on_event, &transport->owner);
    return readable->event && writable->event &&
           transport_await(transport, readable->is_wanted, writable->is_wanted);
}

ssize_t transport_receive(struct transport *transport, struct buffer *input)
{
    buffer_trim(input, 4 * transport->read_size);

    ssize_t size = transport->kind->receive(transport, input, transport->read_size);

    if (size <= 0)
        return size;
    if ((size_t)size >= transport->read_size && transport->read_size < READ_BYTES_MAX)
        transport->read_size *= 2;
    else if (size < READ_BYTES_MIN && transport->read_size > READ_BYTES_MIN)
        transport->read_size /= 2;
    return size;
}

ssize_t transport_send(struct transport *transport, const struct buffer *output)
{
    assert(buffer_size(output) > 0);
    return transport->kind->send(transport, output);
}

const char *transport_fault(const struct transport *transport)
{
    return transport->fault;
}

bool transport_is_untrusted(const struct transport *transport)
{
    return transport->is_untrusted;
}

void transport_close(struct transport *transport)
{
    if (!transport)
        return;
    if (transport->readable.event)
        event_free(transport->readable.event);
    if (transport->writable.event)
        event_free(transport->writable.event);
    transport->kind->close(transport);
}

/* ---- Unix sockets ---------------------------------------------------------------------------- */

static ssize_t unix_receive(struct transport *transport, struct buffer *input, size_t size)
{
    uint8_t *room = buffer_reserve(input, size);

    if (!room)
        return TRANSPORT_NO_MEMORY;

    ssize_t received = recv(transport->fd, room, size, 0);

    if (received > 0) {
        buffer_commit(input, (size_t)received);
        return received;
    }
    if (received < 0 && (errno == EAGAIN || errno == EINTR))
        return 0;
    /* A peer that has shut down only its sending side still waits for its answers. */
    return send(transport->fd, "", 0, MSG_NOSIGNAL) < 0 && errno == EPIPE ? TRANSPORT_LOST
                                                                          : TRANSPORT_ENDED;
}

static ssize_t unix_send(struct transport *transport, const struct buffer *output)
{
    ssize_t sent = send(transport->fd, buffer_data(output), buffer_size(output), MSG_NOSIGNAL);

    return sent >= 0 ? sent : errno == EAGAIN || errno == EINTR ? 0 : TRANSPORT_LOST;
}

static void unix_close(struct transport *transport)
{
    close(transport->fd);
    free(transport);
}

struct transport *transport_of_unix_socket(struct event_base *base, int fd,
                                           struct transport_owner owner)
{
    static const struct transport_kind kind = {unix_receive, unix_send, unix_close};
    struct transport *transport = malloc(sizeof *transport);

    if (!transport) {
        close(fd);
        return NULL;
    }
    *transport = (struct transport){.kind = &kind, .owner = owner, .fd = fd};
    if (transport_start(transport, base))
        return transport;
    transport_close(transport);
    return NULL;
}
