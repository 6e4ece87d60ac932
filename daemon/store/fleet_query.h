/*
 * What a daemon asks of a store that it shares with others, besides commits.
 *
 * Each space is leased to one daemon at a time. Every lease has a new epoch, and a batch under an
 * old one is not stored. A tenure is a run of leases by one node: a client that has known one
 * tenure is not let into another.
 */
#ifndef DAEMON_STORE_FLEET_QUERY_H
#define DAEMON_STORE_FLEET_QUERY_H

#include "daemon/store/backend.h"

enum {
    OWNER_SIZE = 256,
    NODE_SIZE = 256,
    SPACE_LIST_MAX = 256,
};

/* Who takes leases. */
struct lease_holder {
    char name[OWNER_SIZE]; /* for people to read */
    char node[NODE_SIZE];  /* tells daemons apart, and is the same after a restart */
    uint64_t instance_id;  /* no two living daemons have the same, so its lease need not run out */
    int64_t lease_ns;
};

enum claim_outcome {
    CLAIM_GRANTED,
    CLAIM_HELD,  /* by `owner` */
    CLAIM_STALE, /* `wanted_tenure` is over */
};

struct claim {
    uint64_t wanted_tenure; /* or 0 for any */
    bool keeps_owner;       /* and so its tenure: the lease is not for serving it */
    int64_t real_ns;        /* for a new space; afterwards, its `real` by the store's own clock */

    enum claim_outcome outcome;
    char owner[OWNER_SIZE]; /* until now; "" if there has been none */
    char node[NODE_SIZE];   /* of that owner */
    /* The rest only if it was granted. */
    struct store_meta meta;
    uint64_t epoch;
    uint64_t tenure;
    uint64_t first; /* above `last` if there is no batch */
    uint64_t last;
    struct space_figures figures;
};

/* Some megabytes of batches, at least one, with their checksums verified. */
struct fetch {
    uint64_t from; /* afterwards, the first that is still to be fetched */
    uint64_t last;
    struct buffer bodies; /* each behind its length, as a size_t; the caller frees it */
    bool damaged;         /* if it failed */
};

struct space_list_entry {
    uint64_t id;
    char name[LABEL_BYTES_MAX + 1];
    char owner[OWNER_SIZE]; /* "" if it is free */
    struct space_figures figures;
};

/* The spaces that are leased or hold something, by id. */
struct space_list {
    uint64_t after;
    size_t count;
    struct space_list_entry entries[SPACE_LIST_MAX];
};

enum fleet_query_kind {
    FLEET_QUERY_CLAIM,
    FLEET_QUERY_FETCH,
    FLEET_QUERY_SPACE_LIST,
};

struct fleet_query {
    enum fleet_query_kind kind;
    char space[LABEL_BYTES_MAX + 1];
    struct claim claim;
    struct fetch fetch;
    struct space_list space_list;

    bool failed;
    char message[MESSAGE_SIZE];
};

/* Takes the first of the bodies. It is lent until the buffer is freed. */
static inline struct bytes fetch_take_body(struct buffer *bodies)
{
    struct bytes body = {(const char *)buffer_data(bodies) + sizeof body.size, 0};

    memcpy(&body.size, buffer_data(bodies), sizeof body.size);
    buffer_consume(bodies, sizeof body.size + body.size);
    return body;
}

#endif
