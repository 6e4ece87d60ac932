/* Dialling: looks up a host, connects to each of its addresses in turn, and verifies the peer. */
#include <assert.h>
#include <errno.h>
#include <netdb.h>
#include <openssl/x509v3.h>

#include "common/scale.h"
#include "daemon/config/url.h"
#include "daemon/io/net/tcp.h"
#include "daemon/io/net/tls_state.h"

/* How long an address has to answer. It is less if there is another to try. */
#define CONNECT_PATIENCE_NS (5 * NS_PER_SECOND)
#define CONNECT_HASTE_NS (2 * NS_PER_SECOND)

struct tls_dial {
    char host[HOST_BYTES_MAX + 1];
    char port[sizeof "65535"];
    bool is_numeric; /* the host is an IP address */
    bool has_pin;
    struct digest pin;
    bool shows_key;

    int lookup_error;
    struct addrinfo *addresses;
    const struct addrinfo *next; /* the first that has not been tried */
    int connect_error;           /* of the latest address that could not be reached */
    /* Why a handshake failed, which says more than any address that cannot be reached. */
    char refusal[sizeof((struct tls_transport *)NULL)->fault];
};

void tls_dial_free(struct tls_dial *dial)
{
    if (dial && dial->addresses)
        freeaddrinfo(dial->addresses);
    free(dial);
}

bool tls_dial_verify(struct tls_transport *link, X509_STORE_CTX *chain)
{
    const struct tls_dial *dial = link->dial;
    struct digest pin;

    if (!dial->has_pin) {
        if (X509_verify_cert(chain) > 0)
            return true;
        tls_blame(link, "its certificate is not trusted: %s",
                  X509_verify_cert_error_string(X509_STORE_CTX_get_error(chain)));
    } else if (tls_pin_of(X509_STORE_CTX_get0_cert(chain), &pin)) {
        if (digest_equal(&pin, &dial->pin))
            return true;
        X509_STORE_CTX_set_error(chain, X509_V_ERR_CERT_REJECTED);
        tls_blame(link, "its key does not match the pin: it has %s", digest_format(&pin).hex);
    } else {
        return false;
    }
    link->transport.is_untrusted = true;
    return false;
}

/* Tells the peer which name is wanted, and OpenSSL which name the certificate must have. */
static bool name_host(SSL *ssl, struct tls_dial *dial)
{
    X509_VERIFY_PARAM *wanted = SSL_get0_param(ssl);

    X509_VERIFY_PARAM_set_hostflags(wanted, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    if (dial->is_numeric)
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
        if (start_connecting(link, address))
            return;
    }
    if (dial->refusal[0])
        link->transport.fault = dial->refusal;
    else if (dial->connect_error == EAFNOSUPPORT)
        link->transport.fault =
            "its kind of address is not available; under systemd, add a drop-in: see timerd(8)";
    else
        link->transport.fault = strerrordesc_np(dial->connect_error);
    tls_lose(link);
}

static int look_up(struct tls_dial *dial, int flags)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV | flags};
    int error = getaddrinfo(dial->host, dial->port, &hints, &dial->addresses);

    dial->next = dial->addresses;
    return error;
}

static void run_lookup(struct background_call *call)
{
    struct tls_dial *dial = container_of(call, struct tls_transport, call)->dial;

    dial->lookup_error = look_up(dial, 0);
}

static void finish_lookup(struct background_call *call)
{
    struct tls_transport *link = tls_take_back(call);

    if (!link)
        return;
    if (link->dial->lookup_error != 0)
        tls_blame(link, "cannot look up its name: %s", gai_strerror(link->dial->lookup_error));
    tls_dial_next(link);
}

struct transport *tls_dial(struct tls *tls, const struct tls_target *target,
                           struct transport_owner owner)
{
    struct tls_transport *link = tls_transport_new(tls, -1, owner);
    struct tls_dial *dial = link ? calloc(1, sizeof *dial) : NULL;

    assert(!target->shows_key || (target->pin && tls->keyed));
    if (!dial) {
        transport_close(link ? &link->transport : NULL);
        return NULL;
    }
    link->dial = dial;
    snprintf(dial->host, sizeof dial->host, "%s", target->host);
    snprintf(dial->port, sizeof dial->port, "%u", target->port);
    dial->has_pin = target->pin != NULL;
    if (target->pin)
        dial->pin = *target->pin;
    dial->shows_key = target->shows_key;
    dial->is_numeric = look_up(dial, AI_NUMERICHOST) == 0;
    if (dial->is_numeric || !tls_submit(link, tls->looking_up, run_lookup, finish_lookup))
        tls_dial_next(link);
    return &link->transport;
}
