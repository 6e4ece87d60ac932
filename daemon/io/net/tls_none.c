/*
 * Stands in for TLS in a build without OpenSSL. There is never a `struct tls`, so the functions
 * that need one abort.
 */
#include <stdlib.h>

#include "daemon/io/net/tls.h"
#include "daemon/service/log.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

static const char absent[] = "this timerd was built without OpenSSL";

struct tls *tls_open(struct event_base *base)
{
    log_error("cannot have a port or an upstream: %s", absent);
    return NULL;
}

bool tls_check_settings(const struct config *config)
{
    return (!config->listen && !config->upstream) || tls_open(NULL);
}

bool tls_find_pin(const struct config *config, struct digest *pin)
{
    log_error("%s", absent);
    return false;
}

void tls_close(struct tls *tls)
{
}

bool tls_load_key(struct tls *tls, const struct config *config, struct digest *pin)
{
    abort();
}

struct transport *tls_accept(struct tls *tls, int fd, struct principal *peer,
                             struct transport_owner owner)
{
    abort();
}

int64_t tls_peer_time_ns(const struct transport *transport)
{
    abort();
}

bool tls_load_roots(struct tls *tls, const char *ca)
{
    abort();
}

struct transport *tls_dial(struct tls *tls, const struct tls_target *target,
                           struct transport_owner owner)
{
    abort();
}

// NOLINTEND(misc-unused-parameters)
