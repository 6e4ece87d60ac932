/*
 * A fleet is several daemons that share one store in PostgreSQL. This module keeps the leases that
 * this daemon has or wants (lease.h), and the queue of the queries that they need.
 *
 * Queries have their own connection to the store, so that loading a space holds up no commit. One
 * query is under way at a time. As with commits, whoever drives the service does the I/O.
 */
#ifndef DAEMON_SERVICE_FLEET_FLEET_H
#define DAEMON_SERVICE_FLEET_FLEET_H

#include "common/list.h"
#include "daemon/store/fleet_query.h"

struct lease;
struct service;
struct session;
struct space_host;

/*
 * A request for a query. A lease asks for claims and fetches. The list of spaces is asked for by a
 * session, or by the probe that checks whether the store is back.
 */
struct pending_query {
    struct list link;
    enum fleet_query_kind kind;
    uint64_t after; /* for a list of spaces: the cursor that it follows */
};

/* The part of struct session that is used only with a shared store. */
struct fleet_state {
    uint64_t tenure;                    /* under which its client last had the space, or 0 */
    struct lease *awaited_lease;        /* that its Hello waits for, or NULL */
    struct list pending_hello_link;     /* in that lease's `pending_hellos` */
    struct pending_query pending_query; /* for its ListSpaces */
    bool awaits_release;                /* the last commit of its space answers its ReleaseSpace */
};

struct fleet {
    struct fleet_query *query;  /* room for the query under way; NULL unless the store is shared */
    struct lease_holder holder; /* who this daemon is to the store */

    struct list leases;
    size_t lease_count;
    struct list busy;           /* leases that have batches to replay */
    struct list spaces_to_free; /* space hosts that have lost their lease, to be freed in slices */
    int64_t renew_ns;  /* when the leases are next renewed. All times here are boot times */
    int64_t review_ns; /* no lease has anything due before this */

    struct list pending_queries; /* requests that wait for their turn */
    bool query_is_out;
    struct pending_query *asker; /* whose query is under way; NULL if that was withdrawn */
    int64_t sent_ns;             /* when the store got that query */
    struct pending_query probe;  /* finds out when a store that is away is back */
    int64_t probe_ns;            /* when the probe is next sent */
};

/* Starts outside any fleet. */
void fleet_init(struct fleet *fleet);

/* Frees the leases and their spaces, without telling the store. */
void fleet_free(struct service *service);

/*
 * Makes a service that has had no session use a shared store. `store_name` is borrowed. Returns
 * false without memory.
 */
bool fleet_join(struct service *service, const struct lease_holder *holder, const char *store_name);

static inline bool fleet_is_joined(const struct fleet *fleet)
{
    return fleet->query != NULL;
}

/*
 * The space host that a Hello may enter; for a read-only session that may be a stand-in. Otherwise
 * it returns NULL, with a refusal or STATUS_WAIT; or with `result` untouched if there is no memory.
 * A session that waits is later woken to try its Hello again, or is answered and closed.
 */
struct space_host *fleet_find_space_host(struct session *session, struct bytes space,
                                         struct result *result);

/*
 * Stops serving a space, and closes its sessions with the message `why`. With `in_order`, the
 * space's last commit is done, and they first get all that is in their output. Otherwise another
 * daemon may have the space by now, and that output is never sent.
 */
void fleet_evict_sessions(struct space_host *host, const struct result *why, bool in_order);

/*
 * Puts a request in line, unless it is in line or under way. It must stay valid until it is
 * answered or withdrawn.
 */
void fleet_queue_query(struct fleet *fleet, struct pending_query *pending,
                       enum fleet_query_kind kind);

/* Takes a request out of line. If its query is under way, the outcome will be ignored. */
void fleet_withdraw_query(struct fleet *fleet, struct pending_query *pending);

/*
 * The query that the store is to make now, or NULL. It remains the fleet's, and must be passed to
 * fleet_note_query when the store is done with it.
 */
struct fleet_query *fleet_take_query(struct service *service);

/* Gives the outcome to whoever asked. If the store is away, all who are in line get that answer. */
void fleet_note_query(struct service *service, struct fleet_query *query);

/*
 * Ends the leases that are over, renews the others when that is due, and does a slice of loading
 * and of freeing spaces. It comes before a turn's requests, so that none is handled for a space
 * whose lease has lapsed.
 */
void fleet_turn(struct service *service);

/* The boot time at which fleet_turn is next needed, or TIME_NEVER. */
int64_t fleet_next_turn(const struct service *service);

/* Has the next commit renew every lease that is held. */
void fleet_renew_all(struct service *service);

/* Stops serving every space, and has the next commit give the leases back. */
void fleet_return_all(struct service *service);

#endif
