/*
 * A lease is this daemon's right to serve one space of a shared store, from the Hello that asks for
 * the space until the daemon lets go of it.
 *
 * The normal path:
 * 1. ASKED. A Hello has found its space free (lookup.c). It waits, while a query takes the space.
 *    The store grants the lease with a new epoch, which every commit of the space must show.
 * 2. LOADING. The space's batches are fetched and replayed in slices, and a first commit
 *    renews the lease and reserves ids.
 * 3. SERVED. The Hellos that waited are let in. Each commit of the space renews the lease, and one
 *    is made for that purpose four times in each term. A commit also says whether the space is held
 *    only for guests. If the tenure is not this node's, the first owner waits until a commit has
 *    started a new one.
 * 4. ENDING. The space has had no writing session for `release_after`, it is yielded to an owner
 *    elsewhere, an operator has released it, or the daemon is stopping. Nothing more happens in it,
 *    and a last commit gives the lease back. The sessions then get their last replies, and are
 *    closed.
 *
 * The ways in which it fails:
 * - Another daemon is quicker to take the space. The Hellos are handled afresh.
 * - The store does not answer. The Hellos are refused, and their clients try again.
 * - The space has had another owner since a client last had it, which shows in its tenure. That
 *   client is told that the space is lost.
 * - The space cannot be loaded, as it is damaged or does not fit in memory beside the other spaces.
 *   The lease is given back, so that another daemon may try. It stays here as BARRED for the rest
 *   of its term, and refuses the Hellos that would take the space again.
 * - The space's row is locked. Its batch is kept back and tried again, so that the other spaces'
 *   commits need not wait.
 * - The store refuses the epoch, or no renewal succeeds in time. The epoch fences only writes, so
 *   the daemon keeps its own, earlier end of the lease, past which it sends nothing of the space.
 *   It forgets the space as a crash would, and the clients' resends find out what became of their
 *   requests.
 */
#ifndef DAEMON_SERVICE_FLEET_LEASE_H
#define DAEMON_SERVICE_FLEET_LEASE_H

#include "daemon/service/fleet/fleet.h"
#include "daemon/service/space_load.h"

enum {
    RENEWALS_PER_LEASE = 4
};

enum lease_state {
    LEASE_ASKED,
    LEASE_LOADING,
    LEASE_SERVED,
    LEASE_ENDING, /* its last commit is to come */
    LEASE_BARRED, /* its space cannot be loaded, and is not to be taken again yet */
};

/*
 * The state of loading a leased space. That goes a slice at a time, so that the daemon's other
 * spaces go on. While one fetch's batches are being replayed, the next fetch is under way.
 */
struct lease_load {
    struct space_load space;
    uint64_t unfetched;        /* the number of the first batch that has not been fetched */
    struct buffer bodies;      /* the batches that are being replayed */
    struct buffer next_bodies; /* the batches of the fetch after that */
    struct bytes rest;         /* of the batch that is being replayed */
    bool is_finishing;         /* all batches have been replayed, and the time is set */
};

struct lease {
    struct list link;           /* in the fleet's `leases` */
    struct table_node node;     /* in the fleet's `lease_index` */
    struct list busy_link;      /* in the fleet's `busy` */
    struct pending_query query; /* its take, and then its fetches */
    struct service *service;
    char space[LABEL_BYTES_MAX + 1];
    enum lease_state state;
    enum lease_fate fate;  /* what its next commit does with it */
    const char *why_ended; /* as lease_end was told */
    struct take take;      /* what the store said when it granted the lease */
    char last_holder[OWNER_SIZE];
    uint64_t tenure;       /* as it is stored, if it is this node's; or else 0 */
    bool for_guests;       /* what its latest batch says of lease_is_for_guests */
    int64_t kept_until_ns; /* unless it is 0: an owner that was cut off may return until then */
    struct lease_load load;
    struct space_host *space_host; /* NULL until the lease is granted, and while it is barred */
    struct list pending_hellos;    /* sessions whose Hello waits for the space */
    size_t pending_owners;         /* how many of them are owners */
    bool is_loaded;
    bool was_renewed;              /* so the store has a ceiling above the ids that it will use */
    int64_t real_less_boottime_ns; /* of the space, going by the store's clock */
    int64_t until_ns;              /* when it lapses. These are boot times, or TIME_NEVER */
    int64_t idle_until_ns;         /* when it is given back, unless a writing session comes */
    struct batch locked_out;       /* has an `owner` while it waits to be tried again */
    int64_t retry_ns;              /* when `locked_out` is tried again */
    char fault[MESSAGE_SIZE];      /* why its space cannot be loaded, or "" */
};

/* The lease of a space, in any state; or NULL. */
struct lease *lease_find(const struct service *service, struct bytes space);

/* Makes a lease for a space that `look` has found free, and asks for it. NULL without memory. */
struct lease *lease_ask(struct service *service, const char *space, const struct look *look);

/* Whether it has been granted, and is not about to end. */
static inline bool lease_is_held(const struct lease *lease)
{
    return lease->state == LEASE_LOADING || lease->state == LEASE_SERVED;
}

/* Whether an owner is in the space, or waits for it here. */
static inline bool lease_has_owner(const struct lease *lease)
{
    return lease->pending_owners > 0 ||
           (lease->space_host && lease->space_host->owner_sessions > 0);
}

/* Whether the space would be yielded to an owner on another daemon. */
static inline bool lease_is_for_guests(const struct lease *lease)
{
    return !lease_has_owner(lease) && lease->kept_until_ns == 0;
}

/*
 * An owner that was cut off may be about to connect again, so its space is not yielded for
 * `release_after`. One that has hung up ends any such wait.
 */
void lease_note_owner_left(struct lease *lease, bool has_hung_up);

/*
 * Frees the lease, and wakes the Hellos that wait for it. Its space host, which must have no
 * session, goes to the fleet's `spaces_to_free`.
 */
void lease_free(struct lease *lease);

/*
 * Gives back a lease whose space cannot be loaded, and then bars it. Otherwise clients that keep
 * trying would have the space loaded again and again.
 */
void lease_bar(struct lease *lease, const char *fault);

/* Starts serving the space, if it is loaded and its first commit is done. */
void lease_serve_if_ready(struct lease *lease);

/*
 * Works out when the lease is to be given back for lack of use, and whether the store must hear of
 * an owner. Call it after a session has entered or left, or the space may have become empty. NULL
 * is ignored.
 */
void lease_note_use(struct lease *lease);

/* Whether another daemon may have the space by now, so that nothing of it may be sent. */
bool lease_has_lapsed(const struct lease *lease);

/* Has the next commit renew the lease, if it is held. */
void lease_renew(struct lease *lease);

/* Has the next commit renew every lease that is held. */
void leases_renew_all(struct service *service);

/*
 * Stops serving the space, and has the next commit end the lease, if it is held. `why` is a static
 * phrase, which follows "has been released" in the log and in what the clients are told.
 */
void lease_end(struct lease *lease, enum lease_fate fate, const char *why);

/*
 * Whether a batch of the space waits to be tried again, so that no later one may be committed.
 * False for NULL.
 */
static inline bool lease_is_locked_out(const struct lease *lease)
{
    return lease && lease->locked_out.owner;
}

/* Adds to a batch of the space the terms on which it renews or ends the lease. */
void lease_describe_batch(struct lease *lease, struct batch *batch);

/* Acts on the outcome of its batch. It may free the lease. */
void lease_note_committed(struct lease *lease, struct batch *batch);

/* Acts on those of its times that have come. It may free the lease. */
void lease_review(struct lease *lease, int64_t now_ns);

/* ---- The Hellos that wait for a lease (lease_hello.c) ---------------------------------------- */

/* Refuses, and returns false, if the session is an owner of a tenure other than `own_tenure`. */
bool lease_check_tenure(const struct session *session, const char *space, uint64_t own_tenure,
                        struct result *result);

/*
 * Whether a session's Hello may enter the space now. Otherwise it refuses, or sets STATUS_WAIT and
 * keeps the session in `pending_hellos`. The lease must not be barred.
 */
bool lease_admit(struct lease *lease, struct session *session, struct result *result);

/* The session waits for nothing in the fleet any more, if it did. */
void lease_forget_hello(struct session *session);

/* Has the Hellos that wait handled again. lease_dismiss_hellos also lets go of them. */
void lease_wake_hellos(struct lease *lease);
void lease_dismiss_hellos(struct lease *lease);

/* Refuses the Hellos that wait, because of a fault of the store. */
void lease_refuse_hellos(struct lease *lease, const char *fault);

/* Once the lease is granted: refuses the waiting owners whose tenure is over. */
void lease_refuse_stale_owners(struct lease *lease);

/* ---- Loading (lease_load.c) ------------------------------------------------------------------ */

/* Gives a lease that has just been granted its space host, or else bars it. */
void lease_load_start(struct lease *lease);

/* Replays some of the batches that have been fetched. */
void lease_load_slice(struct lease *lease);

/* Withdraws the lease's query, and frees what only the loading needs. */
void lease_load_stop(struct lease *lease);

#endif
