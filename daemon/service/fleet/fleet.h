/*
 * The service's side of a store that it shares with other daemons: the leases that it has or wants,
 * and the errands that they need. As with commits, whoever drives the service does the I/O.
 */
#ifndef DAEMON_SERVICE_FLEET_FLEET_H
#define DAEMON_SERVICE_FLEET_FLEET_H

#include "common/list.h"
#include "daemon/store/fleet_query.h"

struct realm;
struct service;
struct session;

/* For an errand. A session or the probe wishes for the roll, and a lease for the other kinds. */
struct wish {
    struct list link;
    enum errand_kind kind;
};

struct fleet {
    struct errand *errand; /* NULL unless the store is shared */
    struct tenant tenant;

    struct list leases;
    size_t lease_count;
    struct list busy;  /* leases that have batches to replay */
    struct list ruins; /* realms that have lost their lease, to be freed in slices */
    int64_t renew_ns;  /* these times are boot times */
    int64_t review_ns; /* no lease has anything due before it */

    struct list wishes;
    bool errand_is_out;
    struct wish *wish; /* that it is for; NULL if that was withdrawn */
    int64_t sent_ns;
    struct wish probe; /* to find out when a store that is away is back */
    int64_t probe_ns;
};

void fleet_init(struct fleet *fleet);
void fleet_free(struct service *service);

/* Has a service without sessions use a shared store. Returns false without memory. */
bool fleet_join(struct service *service, const struct tenant *tenant, const char *store_name);

static inline bool fleet_is_joined(const struct fleet *fleet)
{
    return fleet->errand != NULL;
}

/*
 * The realm that a greeting may enter. Otherwise NULL, with a refusal, or with STATUS_WAIT: the
 * session is then woken to greet again, or is answered and closed.
 */
struct realm *fleet_find_realm(struct session *session, struct bytes space, struct result *result);

void fleet_add_wish(struct fleet *fleet, struct wish *wish, enum errand_kind kind);
void fleet_withdraw_wish(struct fleet *fleet, struct wish *wish);

/* What is to be done now, or NULL. It stays the service's; pass it to fleet_note_errand. */
struct errand *fleet_take_errand(struct service *service);
void fleet_note_errand(struct service *service, struct errand *errand);

/* Ends the leases that are over, and does a slice of loading. It comes first in a turn. */
void fleet_turn(struct service *service);
int64_t fleet_next_turn(const struct service *service);

/* These two take effect with the next commit. */
void fleet_renew_all(struct service *service);
void fleet_return_all(struct service *service);

#endif
