/*
 * One space of a shared store, from the greeting that asks for it until this daemon lets go.
 *
 * The store's epoch fences writes only. So the daemon also keeps its own, earlier end of the lease,
 * past which it sends nothing of the space. It then forgets the space as a crash would, and the
 * clients' resends settle what became of their requests.
 */
#ifndef DAEMON_SERVICE_FLEET_LEASE_H
#define DAEMON_SERVICE_FLEET_LEASE_H

#include "daemon/service/fleet/fleet.h"
#include "daemon/service/fleet/lease_load.h"

enum lease_state {
    LEASE_ASKED,
    LEASE_LOADING,
    LEASE_SERVED,
    LEASE_ENDING, /* its last commit is to come */
    LEASE_BARRED, /* its space cannot be loaded, and it is left to run out */
};

struct lease {
    struct list link;
    struct list busy_link;
    struct pending_query pending_query;
    struct service *service;
    char space[LABEL_BYTES_MAX + 1];
    enum lease_state state;
    enum lease_fate fate;
    struct claim claim;
    struct lease_load load;
    struct space_host *space_host; /* from when it is granted */
    struct list pending_hellos;    /* sessions that wait for it */
    bool is_loaded;
    bool was_renewed;              /* so the store has a ceiling above the ids that it will use */
    int64_t real_less_boottime_ns; /* by the store's clock */
    int64_t until_ns;              /* these times are boot times, or TIME_NEVER */
    int64_t idle_until_ns;
    struct batch locked_out; /* it has an `owner` while it waits to be tried again */
    int64_t retry_ns;
    char refusal[MESSAGE_SIZE]; /* while it is barred */
};

/* NULL without memory. */
struct lease *lease_ask(struct service *service, struct bytes space, uint64_t wanted_tenure);

/* Its space host, which must have no session, joins the fleet's ruins. */
void lease_free(struct lease *lease);

/* Whether a greeting may enter now. Otherwise it refuses, or has the session wait. */
bool lease_admit(struct lease *lease, struct session *session, struct result *result);
void lease_forget_hello(struct session *session);

/* After a client has come or gone, or the space may have become empty. NULL is ignored. */
void lease_note_use(struct lease *lease);

/* Whether nothing of its space may be sent any more. */
bool lease_has_lapsed(const struct lease *lease);

/* These two take effect with the next commit, and only if the lease is held. */
void lease_renew(struct lease *lease);
void lease_end(struct lease *lease, enum lease_fate fate);

/* Whether a batch of its is waiting, so that no other may be committed. */
static inline bool lease_is_locked_out(const struct lease *lease)
{
    return lease && lease->locked_out.owner;
}

void lease_describe_query(const struct lease *lease, struct fleet_query *query);
void lease_describe_batch(const struct lease *lease, struct batch *batch);

/* Each of these may free the lease. */
void lease_note_query(struct lease *lease, struct fleet_query *query);
void lease_note_committed(struct lease *lease, struct batch *batch);
void lease_review(struct lease *lease, int64_t now_ns);

void lease_load_slice(struct lease *lease);

#endif
