/*
 * What a daemon of a fleet asks of the store that it shares, besides commits: to claim a space, to
 * fetch the space's batches, and to list the spaces.
 *
 * Each space is leased to one daemon at a time. Every lease has a new epoch, and the store refuses
 * a batch that comes under an old epoch. A tenure is an unbroken run of leases by one node. A
 * client that has known one tenure is not let into another, since another host has had the space
 * meanwhile.
 */
#ifndef DAEMON_STORE_FLEET_QUERY_H
#define DAEMON_STORE_FLEET_QUERY_H

#include "daemon/store/backend.h"

enum {
    OWNER_SIZE = 256,
    NODE_SIZE = 256,
    SPACE_LIST_MAX = 256,
};

/* The daemon that takes leases, as the store knows it. */
struct lease_holder {
    char name[OWNER_SIZE]; /* for people to read */
    char node[NODE_SIZE];  /* tells daemons apart, and is the same after a restart */
    /*
     * No two running daemons have the same instance id. So a daemon that finds its own id on a
     * lease knows that the holder is dead, and need not wait for the lease to run out.
     */
    uint64_t instance_id;
    int64_t lease_ns;
};

enum claim_outcome {
    CLAIM_GRANTED,
    CLAIM_HELD,  /* another daemon, `owner`, has the lease */
    CLAIM_STALE, /* the tenure that was asked for is over */
};

/* An attempt to take a space's lease. The caller sets the first three fields. */
struct claim {
    uint64_t wanted_tenure; /* or 0 for any */
    bool keeps_owner;       /* leave the owner and its tenure as they are, for --move-space */
    int64_t real_ns; /* in: the real clock of a new space; out: the space's, by the store's time */

    enum claim_outcome outcome;
    char owner[OWNER_SIZE]; /* who had the lease until now; "" if nobody has had it */
    char node[NODE_SIZE];   /* of that owner */
    /* The rest is set only if the claim was granted. */
    struct store_meta meta;
    uint64_t epoch;
    uint64_t tenure;
    uint64_t first; /* the numbers of the log's batches; `first` is above `last` if there is none */
    uint64_t last;
    struct space_figures figures;
};

/* Fetches the next few megabytes of a log, at least one batch, and verifies the checksums. */
struct fetch {
    uint64_t from; /* in: the first batch that is wanted; out: the first that was not fetched */
    uint64_t last;
    struct buffer bodies; /* each follows its length, a size_t; the caller frees the buffer */
    bool damaged; /* after a failure: whether the cause is damage, which trying again cannot cure */
};

struct space_list_entry {
    uint64_t id;
    char name[LABEL_BYTES_MAX + 1];
    char owner[OWNER_SIZE]; /* "" if it is free */
    struct space_figures figures;
};

/* One page of the spaces that are leased or hold something, in the order of their ids. */
struct space_list {
    uint64_t after; /* set by the caller: only spaces with a higher id are listed */
    size_t count;
    struct space_list_entry entries[SPACE_LIST_MAX];
};

enum fleet_query_kind {
    FLEET_QUERY_CLAIM,
    FLEET_QUERY_FETCH,
    FLEET_QUERY_SPACE_LIST,
};

/* A query and its answer. Of `claim`, `fetch` and `space_list`, `kind` says which is in use. */
struct fleet_query {
    enum fleet_query_kind kind;
    char space[LABEL_BYTES_MAX + 1];
    struct claim claim;
    struct fetch fetch;
    struct space_list space_list;

    bool failed;
    char message[MESSAGE_SIZE];
};

/* Takes the next body off `bodies`, which must have one. It lasts until the buffer changes. */
static inline struct bytes fetch_take_body(struct buffer *bodies)
{
    struct bytes body = {(const char *)buffer_data(bodies) + sizeof body.size, 0};

    memcpy(&body.size, buffer_data(bodies), sizeof body.size);
    buffer_consume(bodies, sizeof body.size + body.size);
    return body;
}

#endif
