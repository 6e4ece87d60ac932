/*
 * TLS, through OpenSSL: the daemon's key, and the transports (daemon/io/transport.h) that it
 * accepts and dials. In a build without OpenSSL, the calls that start something fail and say so.
 *
 * Handshakes and name lookups run on other threads, so that neither delays the event loop.
 */
#ifndef DAEMON_IO_NET_TLS_H
#define DAEMON_IO_NET_TLS_H

#include "daemon/io/transport.h"
#include "daemon/service/access.h"

struct tls;

/* Returns NULL, having logged why, if it cannot start. */
struct tls *tls_open(struct event_base *base);

/* Every transport must have been closed, and the loop must not run afterwards. NULL is ignored. */
void tls_close(struct tls *tls);

/*
 * For --check-config: whether this build can do what the settings ask, and whether the keys and
 * certificates that they name are good. It makes no key. Returns false, having logged why.
 */
bool tls_check_settings(const struct config *config);

/* ---- The daemon's key ------------------------------------------------------------------------ */

/*
 * Gives the pin of the key that a daemon with these settings uses: the SHA-256 of its
 * SubjectPublicKeyInfo. It makes the key if the daemon would. `config` has been through
 * places_choose. Returns false, having logged why.
 */
bool tls_find_pin(const struct config *config, struct digest *pin);

/*
 * As tls_find_pin, and new connections use that key from now on. After a failure they use the one
 * from before.
 */
bool tls_load_key(struct tls *tls, const struct config *config, struct digest *pin);

/* ---- Accepting ------------------------------------------------------------------------------- */

/*
 * Takes over a non-blocking TCP socket, and starts the handshake. A key must have been loaded.
 * Before any byte is received, a key that the peer has proved is put into `peer`, which is borrowed
 * until the transport is closed. Without memory it closes the socket, and returns NULL.
 */
struct transport *tls_accept(struct tls *tls, int fd, struct principal *peer,
                             struct transport_owner owner);

/*
 * How long an accepted transport has been open, less the time in which its handshake waited for
 * this daemon. It is 0 while the handshake is doing so.
 */
int64_t tls_peer_time_ns(const struct transport *transport);

/* ---- Dialling -------------------------------------------------------------------------------- */

/*
 * Reads the certificates that are trusted when a target has no pin: those in the file `ca`, or the
 * system's if that is NULL. Returns false, having logged why, and then keeps those from before.
 */
bool tls_load_roots(struct tls *tls, const char *ca);

struct tls_target {
    const char *host; /* a name, or an IP address without brackets */
    uint16_t port;
    /* The peer's key. If it is NULL, the peer needs a certificate for `host` from the roots. */
    const struct digest *pin;
    bool shows_key; /* proves the daemon's own key to the peer. It needs a pin and a loaded key */
};

/*
 * Starts to connect, and copies what it needs of `target`. It tries each address of the host, and
 * gives each step a few seconds. Returns NULL without memory; any other failure comes later, as
 * TRANSPORT_LOST.
 */
struct transport *tls_dial(struct tls *tls, const struct tls_target *target,
                           struct transport_owner owner);

#endif
