#include "daemon/io/net/port.h"

#include <errno.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "daemon/config/config_values.h"
#include "daemon/io/systemd.h"
#include "daemon/service/log.h"

enum {
    /* With the pause after them, these bound the port's share of the loop. */
    ACCEPTS_PER_TURN = 8,
    PAUSE_US = 2000,
    /* Within these bounds, strangers get a quarter of the descriptors and a 16th of the memory. */
    STRANGERS_MIN = 4,
    STRANGERS_MAX = 256,
    STRANGER_BYTES = 256 << 10, /* about the most that one can make the daemon hold */
    STALL_NS = 250000000,
    UNIX_DESCRIPTORS = 16, /* are kept for the Unix socket, so that an operator can get in */
};

struct port {
    struct connections *connections;
    int fd;
    struct event *acceptable;
    struct event *resume;
};

/* ---- Addresses ------------------------------------------------------------------------------- */

/* An IPv4 client of an IPv6 socket has its address inside an IPv6 one. */
static void unmap(struct address *address)
{
    struct sockaddr_in6 six;
    struct sockaddr_in four = {.sin_family = AF_INET};

    memcpy(&six, &address->socket, sizeof six);
    if (six.sin6_family != AF_INET6 || !IN6_IS_ADDR_V4MAPPED(&six.sin6_addr))
        return;
    four.sin_port = six.sin6_port;
    memcpy(&four.sin_addr, six.sin6_addr.s6_addr + 12, sizeof four.sin_addr);
    memcpy(&address->socket, &four, sizeof four);
    address->size = sizeof four;
}

/* Sorts peers by their IPv4 address, or by the first half of an IPv6 one, which a host may own. */
static uint8_t source_of(const struct port *port, const struct address *address)
{
    const char *start = (const char *)&address->socket;
    struct bytes part = address->socket.ss_family == AF_INET
                            ? (struct bytes){start + offsetof(struct sockaddr_in, sin_addr), 4}
                            : (struct bytes){start + offsetof(struct sockaddr_in6, sin6_addr), 8};

    return (uint8_t)hash_bytes(port->connections->service->core.hash_key, part);
}

/* Nobody can dial a wildcard, so this host's name stands in for it. */
static void advertise(const struct config *config, const struct address *bound,
                      char advertised[static PORT_ADDRESS_SIZE])
{
    char listen[PEER_ADDRESS_SIZE];
    char host[HOST_NAME_MAX + 1] = "";

    address_format(bound, listen, sizeof listen);
    if (config->advertise)
        snprintf(advertised, PORT_ADDRESS_SIZE, "%s", config->advertise);
    else if ((strncmp(listen, "0.0.0.0:", 8) == 0 || strncmp(listen, "[::]:", 5) == 0) &&
             gethostname(host, sizeof host - 1) == 0)
        snprintf(advertised, PORT_ADDRESS_SIZE, "%s%s", host, strrchr(listen, ':'));
    else
        snprintf(advertised, PORT_ADDRESS_SIZE, "%s", listen);
}

bool port_advertised(const struct config *config, char address[static PORT_ADDRESS_SIZE])
{
    struct address listen = {0};

    if ((!config->listen || address_parse(config->listen, &listen)) && !config->advertise)
        return false;
    advertise(config, &listen, address);
    return true;
}

/* ---- Accepting ------------------------------------------------------------------------------- */

static uint64_t strangers_max(const struct connections *connections)
{
    uint64_t budget = connections->service->core.memory.limit;
    uint64_t most = MIN(connections->most / 4, STRANGERS_MAX);

    return MAX(budget > 0 ? MIN(most, budget / 16 / STRANGER_BYTES) : most, STRANGERS_MIN);
}

/* Returns false if there is no room for another stranger, and none that has to make way. */
static bool make_room(struct connections *connections)
{
    uint16_t counts[UINT8_MAX + 1] = {0}; /* of strangers, by source */
    uint16_t highest = 0;
    uint64_t total = 0;

    for (struct connection *stranger = NULL;
         (stranger = connections_next_stranger(connections, stranger)); total++) {
        counts[stranger->source]++;
        highest = MAX(highest, counts[stranger->source]);
    }
    if (total < strangers_max(connections))
        return true;
    list_for_each(stranger, &connections->strangers, struct connection, stranger_link) {
        if (counts[stranger->source] == highest &&
            tls_peer_time_ns(stranger->transport) >= STALL_NS) {
            connection_evict(stranger);
            return true;
        }
    }
    return false;
}

/* Returns false, with errno set, if no connection could be taken from the kernel. */
static bool accept_one(struct port *port)
{
    struct connections *connections = port->connections;
    struct address from = {.size = sizeof from.socket};
    struct principal peer = {.kind = PRINCIPAL_NOBODY};
    int fd = accept4(port->fd, (struct sockaddr *)&from.socket, &from.size,
                     SOCK_NONBLOCK | SOCK_CLOEXEC);

    if (fd < 0)
        return false;
    unmap(&from);
    address_format(&from, peer.address, sizeof peer.address);
    if (connections->count + UNIX_DESCRIPTORS < connections->most) {
        connections_add_stranger(connections, fd, &peer, source_of(port, &from));
        return true;
    }
    if (service_may_complain_of_stranger(connections->service))
        log_warning("out of descriptors: refusing the client at %s", peer.address);
    close(fd);
    return true;
}

static bool has_backlog(const struct port *port)
{
    return poll(&(struct pollfd){.fd = port->fd, .events = POLLIN}, 1, 0) > 0;
}

static void on_acceptable(evutil_socket_t fd, short what, void *argument)
{
    struct port *port = argument;

    (void)fd;
    (void)what;
    for (int i = 0; i < ACCEPTS_PER_TURN && make_room(port->connections) && accept_one(port); i++) {
        /* Otherwise make_room could close a stranger although nobody is waiting. */
        if (!has_backlog(port))
            return;
    }
    if (event_add(port->resume, &(struct timeval){.tv_usec = PAUSE_US}) == 0)
        event_del(port->acceptable);
}

static void on_resume(evutil_socket_t fd, short what, void *argument)
{
    struct port *port = argument;

    (void)fd;
    (void)what;
    if (event_add(port->acceptable, NULL) < 0)
        event_add(port->resume, &(struct timeval){.tv_usec = PAUSE_US});
}

/* ---- Opening --------------------------------------------------------------------------------- */

/* Returns NULL, or why it cannot. */
static const char *start_listening(struct port *port, const char *text)
{
    struct address address;
    const char *fault = address_parse(text, &address);

    if (fault)
        return fault;
    port->fd = socket(address.socket.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (port->fd < 0 && errno == EAFNOSUPPORT)
        return "such addresses are not available; under systemd, add listen.conf: see timerd(8)";
    /* [::] is to take IPv4 too, whatever the system's default is. */
    if (port->fd >= 0 && address.socket.ss_family == AF_INET6)
        setsockopt(port->fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    if (port->fd < 0 || evutil_make_listen_socket_reuseable(port->fd) < 0 ||
        bind(port->fd, (struct sockaddr *)&address.socket, address.size) < 0 ||
        listen(port->fd, SOMAXCONN) < 0)
        return strerror(errno);
    return NULL;
}

/* Listens, and fills in the addresses of `identity`. Returns false, having logged why. */
static bool get_socket(struct port *port, const struct config *config,
                       struct port_identity *identity)
{
    struct address bound = {.size = sizeof bound.socket};
    struct address asked;
    bool is_passed = port->fd >= 0;
    const char *fault = is_passed ? NULL : start_listening(port, config->listen);

    if (fault) {
        log_error("cannot listen on %s: %s", config->listen, fault);
        return false;
    }
    getsockname(port->fd, (struct sockaddr *)&bound.socket, &bound.size);
    address_format(&bound, identity->listen, sizeof identity->listen);
    advertise(config, &bound, identity->advertise);
    if (is_passed && config->listen && !address_parse(config->listen, &asked) &&
        (asked.size != bound.size || memcmp(&asked.socket, &bound.socket, bound.size) != 0))
        log_warning("not listening on %s, since the service manager passed %s", config->listen,
                    identity->listen);
    return true;
}

static void announce(struct service *service, const struct port_identity *identity)
{
    service_set_port(service, identity);
    log_info("the TLS port is %s, advertised as %s, with the pin %s", identity->listen,
             identity->advertise, digest_format(&identity->key).hex);
}

struct port *port_open(struct connections *connections)
{
    const struct config *config = connections->service->config;
    struct port *port = malloc(sizeof *port);
    struct port_identity identity;

    if (!port) {
        log_error("out of memory");
        return NULL;
    }
    *port = (struct port){.connections = connections, .fd = systemd_port_fd()};
    if (get_socket(port, config, &identity) &&
        tls_load_key(connections->tls, config, &identity.key)) {
        port->acceptable =
            event_new(connections->base, port->fd, EV_READ | EV_PERSIST, on_acceptable, port);
        port->resume = evtimer_new(connections->base, on_resume, port);
        if (port->acceptable && port->resume && event_add(port->acceptable, NULL) == 0) {
            announce(connections->service, &identity);
            return port;
        }
        log_error("cannot wait for clients: %s", strerror(errno));
    }
    port_close(port);
    return NULL;
}

void port_reload(struct port *port)
{
    struct service *service = port->connections->service;
    struct port_identity identity = service->port;

    if (!tls_load_key(port->connections->tls, service->config, &identity.key))
        log_warning("the port keeps its old key and certificate");
    else if (!digest_equal(&identity.key, &service->port.key))
        announce(service, &identity);
}

void port_close(struct port *port)
{
    if (!port)
        return;
    if (port->acceptable)
        event_free(port->acceptable);
    if (port->resume)
        event_free(port->resume);
    if (port->fd >= 0)
        close(port->fd);
    free(port);
}
