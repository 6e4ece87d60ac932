/*
 * The service's side of a store that it shares with other daemons: the leases that it has or wants,
 * and the fleet queries that they need. As with commits, whoever drives the service does the I/O.
 */
#ifndef DAEMON_SERVICE_FLEET_FLEET_H
#define DAEMON_SERVICE_FLEET_FLEET_H

#include "common/list.h"
#include "daemon/store/fleet_query.h"

struct lease;
struct service;
struct session;
struct space_host;

/* For an fleet query. A session or the probe wishes for the roll, and a lease for the other kinds.
 */
struct pending_query {
    struct list link;
    enum fleet_query_kind kind;
};

/* The part of struct session that is used only with a shared store. */
struct fleet_state {
    uint64_t tenure;                    /* under which its client last had the space, or 0 */
    struct lease *awaited_lease;        /* that its Hello waits for, or NULL */
    struct list pending_hello_link;     /* in that lease's `pending_hellos` */
    struct pending_query pending_query; /* for its ListSpaces */
    uint64_t space_list_after;          /* the cursor of that ListSpaces */
    bool awaits_release;                /* the last commit of its space answers its ReleaseSpace */
};

struct fleet {
    struct fleet_query *query; /* NULL unless the store is shared */
    struct lease_holder holder;

    struct list leases;
    size_t lease_count;
    struct list busy;           /* leases that have batches to replay */
    struct list spaces_to_free; /* space hosts that have lost their lease, to be freed in slices */
    int64_t renew_ns;           /* these times are boot times */
    int64_t review_ns;          /* no lease has anything due before it */

    struct list pending_queries;
    bool query_is_out;
    struct pending_query *asker; /* that it is for; NULL if that was withdrawn */
    int64_t sent_ns;
    struct pending_query probe; /* to find out when a store that is away is back */
    int64_t probe_ns;
};

void fleet_init(struct fleet *fleet);
void fleet_free(struct service *service);

/* Has a service without sessions use a shared store. Returns false without memory. */
bool fleet_join(struct service *service, const struct lease_holder *holder, const char *store_name);

static inline bool fleet_is_joined(const struct fleet *fleet)
{
    return fleet->query != NULL;
}

/*
 * The space host that a greeting may enter. Otherwise NULL, with a refusal, or with STATUS_WAIT:
 * the session is then woken to greet again, or is answered and closed.
 */
struct space_host *fleet_find_space_host(struct session *session, struct bytes space,
                                         struct result *result);

/*
 * Stops serving a space, and closes its sessions with the message `why`. With `in_order`, the
 * space's last commit is done, and they first get all that is in their output. Otherwise another
 * daemon may have the space by now, and that output is never sent.
 */
void fleet_evict_sessions(struct space_host *host, const struct result *why, bool in_order);

void fleet_queue_query(struct fleet *fleet, struct pending_query *pending,
                       enum fleet_query_kind kind);
void fleet_withdraw_query(struct fleet *fleet, struct pending_query *pending);

/* What is to be done now, or NULL. It stays the service's; pass it to fleet_note_query. */
struct fleet_query *fleet_take_query(struct service *service);
void fleet_note_query(struct service *service, struct fleet_query *query);

/* Ends the leases that are over, and does a slice of loading. It comes first in a turn. */
void fleet_turn(struct service *service);
int64_t fleet_next_turn(const struct service *service);

/* These two take effect with the next commit. */
void fleet_renew_all(struct service *service);
void fleet_return_all(struct service *service);

#endif
