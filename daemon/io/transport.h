/*
 * A transport is a stream of bytes to one peer: a Unix socket, or TLS on TCP (net/tls.h). Its owner
 * uses all kinds alike, and no call blocks.
 *
 * The normal path:
 * 1. The owner says with transport_await what it wants to hear of.
 * 2. When it is called back, it calls transport_receive or transport_send. It may also send at any
 *    other time.
 * 3. It calls transport_close, which it may do at any time, also from a callback.
 *
 * A TLS transport may be used from the start. Until it is connected and has verified its peer, it
 * merely takes and gives no bytes, and is not writable.
 *
 * If a TLS transport cannot be set up, or its peer's host vanishes, `on_readable` is called even if
 * input is not awaited, and transport_receive returns TRANSPORT_LOST. Callbacks come only from the
 * event loop, and never from inside a call.
 */
#ifndef DAEMON_IO_TRANSPORT_H
#define DAEMON_IO_TRANSPORT_H

#include <event2/event.h>

#include "common/buffer.h"

/* What transport_receive and transport_send may return in place of a number of bytes. */
enum {
    TRANSPORT_ENDED = -1, /* the peer sends no more, but may still read */
    TRANSPORT_LOST = -2,  /* the peer is gone: see transport_fault */
    TRANSPORT_NO_MEMORY = -3,
};

struct transport_owner {
    void (*on_readable)(void *argument);
    void (*on_writable)(void *argument);
    void *argument;
};

struct transport;

/* Takes over a connected, non-blocking Unix socket. Without memory it closes it, and is NULL. */
struct transport *transport_of_unix_socket(struct event_base *base, int fd,
                                           struct transport_owner owner);

/* Sets which of the callbacks are wanted. At first neither is. Returns false without memory. */
bool transport_await(struct transport *transport, bool input, bool output);

/* Whether `on_writable` is wanted, in which case a send before it would be in vain. */
bool transport_awaits_output(const struct transport *transport);

/*
 * Appends some of what has arrived to `input`, and returns how many bytes that was, which may be 0.
 * If more has arrived, `on_readable` is called again.
 */
ssize_t transport_receive(struct transport *transport, struct buffer *input);

/*
 * Sends from the start of `output`, which must not be empty, and returns how many bytes the caller
 * is to consume, which may be 0; or TRANSPORT_LOST, after which earlier input can still be read.
 * The bytes that are left may move, but must be offered again unchanged.
 */
ssize_t transport_send(struct transport *transport, const struct buffer *output);

/*
 * After TRANSPORT_LOST: a phrase that names the cause, but not the peer, such as "Connection
 * refused". It is NULL if the peer has simply closed the connection.
 */
const char *transport_fault(const struct transport *transport);

/* After TRANSPORT_LOST: whether each address that was dialled has failed verification. */
bool transport_is_untrusted(const struct transport *transport);

/* Closes and frees a transport. NULL is ignored. */
void transport_close(struct transport *transport);

/* ---- For the kinds of transport -------------------------------------------------------------- */

struct transport_kind {
    /* As transport_receive, for about `size` bytes at most. */
    ssize_t (*receive)(struct transport *transport, struct buffer *input, size_t size);
    ssize_t (*send)(struct transport *transport, const struct buffer *output);
    /* Closes the socket and frees the struct. The two events below have been freed. */
    void (*close)(struct transport *transport);
};

/* An event, and whether it is pending. Asking libevent to add an event again would cost time. */
struct interest {
    struct event *event; /* NULL until transport_start */
    bool is_wanted;      /* by the owner */
    bool is_held;        /* by the kind, which could do nothing on that event */
    bool is_added;
};

/* The first member of each kind's struct. */
struct transport {
    const struct transport_kind *kind;
    struct transport_owner owner;
    int fd;
    size_t read_size;
    struct interest readable;
    struct interest writable;
    const char *fault;
    bool is_untrusted;
};

/* Starts to call the owner back for events of the socket. Returns false without memory. */
bool transport_start(struct transport *transport, struct event_base *base);

#endif
