/* Dialling: looks up a host, connects to each of its addresses in turn, and verifies the peer. */
#include <assert.h>
#include <errno.h>
#include <openssl/x509v3.h>

#include "common/scale.h"
#include "common/url.h"
#include "daemon/io/net/tcp.h"
#include "daemon/io/net/tls_state.h"

/* How long an address has to answer. It is less if there is another to try. */
#define CONNECT_PATIENCE_NS (5 * NS_PER_SECOND)
#define CONNECT_HASTE_NS (2 * NS_PER_SECOND)

struct tls_dial {
    struct tls_transport *link;
    char host[HOST_BYTES_MAX + 1];
    bool has_pin;
    struct digest pin;
    bool shows_key;

    struct resolver_user asking;
    int tried_count;             /* of the host's addresses */
    int untrusted_count;         /* of those, how many had the wrong key or certificate */
    const struct addrinfo *next; /* the first that has not been tried */
    int connect_error;           /* of the latest address that could not be reached */
    /* Why a handshake failed, which says more than any address that cannot be reached. */
    char refusal[sizeof((struct tls_transport *)NULL)->fault];
};

void tls_dial_free(struct tls_dial *dial)
{
    if (dial)
        resolver_leave(&dial->asking);
    free(dial);
}

bool tls_dial_verify(struct tls_transport *link, X509_STORE_CTX *chain)
{
    struct tls_dial *dial = link->dial;
    struct digest pin;

    if (!dial->has_pin) {
        if (X509_verify_cert(chain) > 0)
            return true;

        int error = X509_STORE_CTX_get_error(chain);

        tls_blame(link, "its certificate is not trusted: %s%s",
                  X509_verify_cert_error_string(error),
                  error == X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT
                      ? ". End the URL with ?pin= and the pin that 'timerctl status' shows there"
                      : "");
    } else if (tls_pin_of(X509_STORE_CTX_get0_cert(chain), &pin)) {
        if (digest_equal(&pin, &dial->pin))
            return true;
        X509_STORE_CTX_set_error(chain, X509_V_ERR_CERT_REJECTED);
        tls_blame(link, "its key does not match the pin: it has %s", digest_format(&pin).hex);
    } else {
        return false;
    }
    dial->untrusted_count++;
    return false;
}

/* Tells the peer which name is wanted, and OpenSSL which name the certificate must have. */
static bool name_host(SSL *ssl, struct tls_dial *dial)
{
    X509_VERIFY_PARAM *wanted = SSL_get0_param(ssl);

    X509_VERIFY_PARAM_set_hostflags(wanted, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    if (dial->asking.is_numeric)
        return dial->has_pin || X509_VERIFY_PARAM_set1_ip_asc(wanted, dial->host);
    return SSL_set_tlsext_host_name(ssl, dial->host) &&
           X509_VERIFY_PARAM_set1_host(wanted, dial->host, 0);
}

static void on_connected(evutil_socket_t fd, short what, void *argument)
{
    struct tls_transport *link = argument;
    struct tls_dial *dial = link->dial;
    int error = ETIMEDOUT;

    if (what & EV_WRITE)
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    if (error != 0) {
        dial->connect_error = error;
        tls_dial_next(link);
        return;
    }
    link->ssl = SSL_new(dial->shows_key ? link->tls->keyed : link->tls->anonymous);
    if (!link->ssl || !SSL_set_fd(link->ssl, fd) || !SSL_set_app_data(link->ssl, link) ||
        !name_host(link->ssl, dial)) {
        tls_blame(link, "cannot start TLS: %s", tls_error());
        tls_dial_next(link);
        return;
    }
    SSL_set_connect_state(link->ssl);
    tls_handshake_start(link);
}

static bool start_connecting(struct tls_transport *link, const struct addrinfo *address)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    link->transport.fd = fd;
    if (fd >= 0)
        tcp_prepare(fd);
    if (fd >= 0 &&
        (connect(fd, address->ai_addr, address->ai_addrlen) == 0 || errno == EINPROGRESS))
        return tls_await_step(link, EV_WRITE,
                              address->ai_next ? CONNECT_HASTE_NS : CONNECT_PATIENCE_NS,
                              on_connected);
    link->dial->connect_error = errno;
    return false;
}

/* Notes why the latest address has failed, and frees what was used for it. */
static void leave_address(struct tls_transport *link)
{
    struct tls_dial *dial = link->dial;
    const char *fault = link->transport.fault;

    if (!fault && link->ssl)
        fault = "it closed the connection during the TLS handshake";
    if (fault && !dial->refusal[0])
        snprintf(dial->refusal, sizeof dial->refusal, "%s", fault);
    SSL_free(link->ssl);
    tcp_close(link->transport.fd);
    link->ssl = NULL;
    link->transport.fd = -1;
    link->transport.fault = NULL;
}

void tls_dial_next(struct tls_transport *link)
{
    struct tls_dial *dial = link->dial;

    for (leave_address(link); dial->next; leave_address(link)) {
        const struct addrinfo *address = dial->next;

        dial->next = address->ai_next;
        dial->tried_count++;
        if (start_connecting(link, address))
            return;
    }
    /* The right peer may be at an address that is only away for now. */
    link->transport.is_untrusted =
        dial->tried_count > 0 && dial->untrusted_count == dial->tried_count;
    if (dial->refusal[0])
        link->transport.fault = dial->refusal;
    else if (dial->connect_error == EAFNOSUPPORT)
        link->transport.fault =
            "its kind of address is not available; under systemd, add a drop-in: see timerd(8)";
    else
        link->transport.fault = strerrordesc_np(dial->connect_error);
    tls_lose(link);
}

static void on_addresses(struct resolver_user *user, const struct addrinfo *addresses,
                         const char *fault)
{
    struct tls_dial *dial = container_of(user, struct tls_dial, asking);

    if (fault)
        tls_blame(dial->link, "cannot look up its name: %s", fault);
    dial->next = addresses;
    tls_dial_next(dial->link);
}

struct transport *tls_dial(struct tls *tls, const struct tls_target *target,
                           struct transport_owner owner)
{
    struct tls_transport *link = tls_transport_new(tls, -1, owner);
    struct tls_dial *dial = link ? malloc(sizeof *dial) : NULL;

    assert(!target->shows_key || (target->pin && tls->keyed));
    if (!dial) {
        transport_close(link ? &link->transport : NULL);
        return NULL;
    }
    link->dial = dial;
    *dial = (struct tls_dial){.link = link,
                              .has_pin = target->pin != NULL,
                              .shows_key = target->shows_key,
                              .asking.on_answer = on_addresses};
    if (target->pin)
        dial->pin = *target->pin;
    snprintf(dial->host, sizeof dial->host, "%s", target->host);
    resolver_ask(&tls->resolver, &dial->asking, target->host, target->port);
    return &link->transport;
}
