/*
 * What the files behind tls.h share.
 *
 * A TLS transport goes through these stages:
 * 1. If it is dialled, it looks up the host and connects (tls_dial.c).
 * 2. It shakes hands (tls_handshake.c). The loop waits for the socket, and another thread runs each
 *    step. If the handshake of a dialled transport fails, the next address is tried.
 * 3. It is open, and moves bytes in the loop (tls_stream.c).
 *
 * From any stage it can be lost, after which it only waits to be closed.
 */
#ifndef DAEMON_IO_NET_TLS_STATE_H
#define DAEMON_IO_NET_TLS_STATE_H

#include <openssl/ssl.h>

#include "daemon/io/net/resolver.h"
#include "daemon/io/net/tls.h"

struct tls {
    struct event_base *base;
    SSL_CTX *keyed;     /* has the daemon's key; or NULL */
    SSL_CTX *anonymous; /* has no key, and has any roots that were loaded */
    /* They are apart, so that neither a flood nor a slow name server holds up the others. */
    struct background *accepting;
    struct background *dialling;
    struct resolver resolver;
    int64_t accepting_until_ns; /* belongs to the thread of `accepting`: see run_paced_step */
};

struct tls_transport {
    struct transport transport;
    struct tls *tls;
    SSL *ssl;     /* NULL until the handshake starts */
    bool is_open; /* the handshake is over */
    ssize_t end;  /* TRANSPORT_ENDED or TRANSPORT_LOST once all input has been received; else 0 */
    struct event *check; /* see on_check */
    bool is_checked;     /* that timer is pending */
    char fault[200];     /* room for the transport's `fault` */

    /* Until it is open. */
    struct event *step; /* waits for the socket, with a time limit */
    /*
     * The one that has `call`, or NULL. Meanwhile its thread may use the socket, `ssl`, `dial`, the
     * fault and the three members after `call`, and the loop must not.
     */
    struct background *background;
    struct background_call call;
    int outcome; /* of the latest step, as from SSL_get_error */
    bool has_peer_key;
    struct digest peer_key;
    bool is_abandoned;  /* it was closed while its call was running */
    int64_t started_ns; /* of the handshake, moved on by the time in the background */
    int64_t submitted_ns;

    struct principal *peer; /* if it was accepted */
    struct tls_dial *dial;  /* if it was dialled */
};

/* ---- tls_context.c --------------------------------------------------------------------------- */

/* A context with the settings that all connections share, or NULL. */
SSL_CTX *tls_context_new(void);

/* The cause of this thread's latest failure in OpenSSL, as a static phrase. */
const char *tls_error(void);

bool tls_pin_of(const X509 *certificate, struct digest *pin);

/* ---- tls_stream.c ---------------------------------------------------------------------------- */

/* Takes over `fd`, which may be -1. Without memory it closes it, and returns NULL. */
struct tls_transport *tls_transport_new(struct tls *tls, int fd, struct transport_owner owner);

/* Sets the transport's fault. */
__attribute__((format(printf, 2, 3))) void tls_blame(struct tls_transport *link, const char *format,
                                                     ...);

/* Sets the fault for a failed call of OpenSSL, unless the peer has merely closed the connection. */
void tls_blame_outcome(struct tls_transport *link, int outcome);

/* Makes the transport lost, and has the loop tell its owner. */
void tls_lose(struct tls_transport *link);

/* Calls `then` with the transport, when the socket is ready or the time is up. */
bool tls_await_step(struct tls_transport *link, short what, int64_t patience_ns,
                    event_callback_fn then);

/* Frees a transport that was closed, once no thread has it. */
void tls_transport_free(struct tls_transport *link);

/* ---- tls_handshake.c ------------------------------------------------------------------------- */

/* Starts the handshake of a dialled transport, which has its socket and its `ssl`. */
void tls_handshake_start(struct tls_transport *link);

/* ---- tls_dial.c ------------------------------------------------------------------------------ */

/* After a failure that has set the fault: tries the next address, or loses the transport. */
void tls_dial_next(struct tls_transport *link);

/* On the handshake's thread: whether the peer is the right one. If not, it sets the fault. */
bool tls_dial_verify(struct tls_transport *link, X509_STORE_CTX *chain);

/* NULL is ignored. */
void tls_dial_free(struct tls_dial *dial);

#endif
