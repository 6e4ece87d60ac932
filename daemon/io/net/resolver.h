/*
 * Finds the addresses of a host. A name is looked up on another thread. All who ask for it
 * meanwhile share that lookup, so a name whose server is slow takes only one of the threads.
 */
#ifndef DAEMON_IO_NET_RESOLVER_H
#define DAEMON_IO_NET_RESOLVER_H

#include <netdb.h>

#include "daemon/io/net/background.h"

struct resolver {
    struct background *background;
    struct list unanswered;
};

struct resolver_user {
    /* Gives the addresses, or why there are none. It must not call resolver_leave. */
    void (*on_answer)(struct resolver_user *user, const struct addrinfo *addresses,
                      const char *fault);
    bool is_numeric; /* set by resolver_ask: the host is an IP address */
    struct name_lookup *lookup;
    struct list link;
};

/*
 * The caller has set `on_answer`, and zeroed the rest of `user`. The answer comes once: inside this
 * call, or later from the loop. Its addresses last until resolver_leave.
 */
void resolver_ask(struct resolver *resolver, struct resolver_user *user, const char *host,
                  uint16_t port);

/* Gives up the addresses, or the wait for them. */
void resolver_leave(struct resolver_user *user);

#endif
