/*
 * The address of a daemon's TLS port, with all that a client needs to get in:
 *
 *   timerds://TOKEN@HOST:PORT             the system's roots vouch for HOST
 *   timerds://TOKEN@HOST:PORT?ca=FILE     an authority in FILE vouches for HOST
 *   timerds://TOKEN@HOST:PORT?pin=HEX     the daemon's key has this SHA-256 hash
 *
 * HOST is a name, an IPv4 address, or an IPv6 address in brackets. TOKEN and FILE may have
 * percent-escapes. No message of this module quotes its input, since that holds a secret.
 */
#ifndef COMMON_URL_H
#define COMMON_URL_H

#include <limits.h>

#include "common/digest.h"

#define URL_SCHEME "timerds://"

enum {
    HOST_BYTES_MAX = 253, /* as in the DNS */
    URL_TOKEN_BYTES_MAX = 255,
};

/* A host that has not been looked up, and a port on it. */
struct host_port {
    char host[HOST_BYTES_MAX + 1]; /* an IPv6 address has no brackets here */
    uint16_t port;                 /* never 0 */
};

struct url {
    char token[URL_TOKEN_BYTES_MAX + 1]; /* the secret, which is never empty */
    struct host_port daemon;
    bool has_pin;
    struct digest pin;
    char ca[PATH_MAX]; /* "" if there is none, as is always so with a pin */
};

/* A struct, so that a function can return it and a call can be an argument of printf. */
struct url_text {
    char text[sizeof URL_SCHEME "[]:65535" + HOST_BYTES_MAX];
};

/* Reads "HOST:PORT". Returns NULL, or a static sentence that says what is wrong. */
const char *host_port_parse(struct bytes text, struct host_port *address);

/* Writes what host_port_parse reads. */
struct url_text host_port_format(const struct host_port *address);

/* Reads a URL. Returns NULL, or a static sentence that says what is wrong. */
const char *url_parse(const char *text, struct url *url);

/* The form for logs and messages: "timerds://HOST:PORT", without the token and the parameters. */
struct url_text url_for_log(const struct url *url);

#endif
