/*
 * A fleet is several daemons that share one store in PostgreSQL. This header has all that the rest
 * of the daemon calls, except for what concerns one lease (lease.h).
 *
 * - lookup.c decides where a Hello goes: into a space that is here, into one that is taken for it,
 *   or on to another daemon.
 * - lease.c holds a space, and lease_load.c loads it. yield.c gives it up when only guests use it
 *   and an owner wants it elsewhere. drain.c gives up all spaces.
 * - directory.c tells the other daemons of this one's port, and knows their keys.
 * - stand_in.c looks after the read-only sessions of spaces that nobody serves.
 *
 * Their queries (query_queue.h) have their own connection to the store, so that loading a space
 * holds up no commit. As with commits, whoever drives the service does the I/O. All times here are
 * boot times.
 */
#ifndef DAEMON_SERVICE_FLEET_FLEET_H
#define DAEMON_SERVICE_FLEET_FLEET_H

#include "common/table.h"
#include "daemon/service/fleet/query_queue.h"
#include "proto/timerd.pb-c.h"

struct lease;
struct lookup;
struct session;
struct space_host;

/* The part of struct session that is used only with a shared store. */
struct fleet_state {
    bool is_owner;   /* it may write, and is no guest */
    bool may_relay;  /* its Hello lets it be relayed */
    uint64_t tenure; /* under which an owner last had the space, or 0 */

    /* Its Hello waits in a lease, a lookup or the directory, or its Drain in `drainers`. */
    struct list waiting_link;
    struct lease *awaited_lease; /* or NULL */
    struct lookup *lookup;       /* or NULL */
    uint64_t look_number;        /* of that lookup's first look since the Hello came */
    int64_t first_wait_ns;       /* when it first waited for its space to change hands */
    bool has_awaited_keys;       /* the fleet's keys have been listed for it */
    bool has_fleet_key;

    struct pending_query list_query; /* for its ListSpaces */
    uint64_t list_cursor;
    bool awaits_release; /* the last commit of its space answers its ReleaseSpace */
    bool awaits_drain;
};

/* See directory.c. */
struct directory {
    struct pending_query publish_query;
    struct pending_query keys_query;
    struct buffer keys;   /* a struct live_key for each daemon, as of `listed_ns` */
    int64_t listed_ns;    /* when the store was asked for those */
    int64_t next_list_ns; /* it is not asked again before this */
    bool list_has_failed;
    struct pending_query review_query; /* lists the keys after a reload */
    struct list waiting; /* sessions whose Hello waits for the next list to be asked for */
    struct list asking;  /* sessions whose Hello waits for the list that is under way */
};

struct fleet {
    struct fleet_query *query;  /* room for the query under way; NULL unless the store is shared */
    struct lease_holder holder; /* who this daemon is to the store */
    struct query_queue queries;

    struct list lookups;
    struct table lookup_index; /* the lookups by their spaces' names */
    struct list leases;
    struct table lease_index;   /* the leases by their spaces' names */
    struct list busy;           /* leases that have batches to replay */
    struct list spaces_to_free; /* space hosts that have lost their lease, to be freed in slices */
    int64_t renew_ns;           /* when the leases are next renewed */
    int64_t review_ns;          /* no lease has anything due before this */

    bool is_draining;
    bool has_lost_lease;  /* one has ended without its last commit, since the drain began */
    struct list drainers; /* sessions whose Drain waits for the leases to end */

    struct directory directory;
    struct pending_query wanted_query;   /* see yield.c */
    struct pending_query stand_in_query; /* see stand_in.c */
    struct pending_query probe;          /* finds out each second whether the store answers */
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

/* Whether a space that has been taken is still being loaded. */
bool fleet_is_loading(const struct service *service);

/* Asks the store for the page of spaces after `cursor`, which will answer the open request. */
void fleet_list_spaces(struct session *session, uint64_t cursor);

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

/* Stops serving every space, and has the next commit give the leases back. */
void fleet_return_all(struct service *service);

/* ---- Where a Hello goes (lookup.c) ----------------------------------------------------------- */

/*
 * The space host that a Hello may enter; for a read-only session that may be a stand-in. Otherwise
 * it returns NULL, with a refusal or STATUS_WAIT; or with `result` untouched if the session has got
 * a relay, or if there is no memory. A session that waits is later woken to try its Hello again, or
 * is answered and closed.
 */
struct space_host *fleet_find_space_host(struct session *session, const Timerd__Hello *hello,
                                         struct bytes space, struct result *result);

/* No Hello may wait for any of them. */
void lookups_free(struct service *service);

/* ---- Ports and keys (directory.c) ------------------------------------------------------------ */

/* If the daemon is in a fleet and has a port: publishes that, now and from then on. */
void fleet_publish(struct service *service);

/*
 * For a daemon that stops, and has no query under way: the query that withdraws what it has
 * published, or NULL. The outcome is not to be reported.
 */
struct fleet_query *fleet_take_withdrawal(struct service *service);

/*
 * For a Hello in a fleet: whether a live daemon of the fleet has published `key`. Otherwise it
 * refuses, or sets STATUS_WAIT and wakes the session later.
 */
bool fleet_check_key(struct session *session, const struct digest *key, struct result *result);

/*
 * After a reload: once the store has listed the keys, ends the relays to and from each key that is
 * no longer published. Their clients connect again.
 */
void fleet_review_keys(struct service *service);

/* Why no session can be relayed to `peer`, as the end of a sentence about that peer; or NULL. */
const char *directory_why_unreachable(const struct service *service, const struct fleet_peer *peer);

/* ---- Draining (drain.c) ---------------------------------------------------------------------- */

/* Releases every space, and takes no more. The session's open request is answered after that. */
void fleet_drain(struct session *session);

void fleet_undo_drain(struct service *service);

/* Answers the Drains that wait, if no space is left to release. */
void drain_review(struct service *service);

/* ---- Yielding (yield.c) ---------------------------------------------------------------------- */

/* From now on, and while any space is held for guests, asks the store which of them are wanted. */
void yield_watch(struct service *service);

/* ---- Stand-ins (stand_in.c) ------------------------------------------------------------------ */

/* A stand-in for a read-only session to enter. Returns NULL without memory. */
struct space_host *stand_in_open(struct session *session, struct bytes space);

/* Closes the sessions of a space's stand-ins. They connect again, and find the real space. */
void stand_ins_dismiss(struct service *service, const char *space);

/* ---- Closing a space's sessions (eviction.c) ------------------------------------------------- */

/*
 * Stops serving a space, and closes its sessions with the message `why`. Only owners get its
 * status: the others get STATUS_UNAVAILABLE, and so follow the space. With `in_order`, the space's
 * last commit is done, and they first get all that is in their output. Otherwise another daemon may
 * have the space by now, and that output is never sent.
 */
void fleet_evict_sessions(struct space_host *host, const struct result *why, bool in_order);

#endif
