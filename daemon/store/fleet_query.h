/*
 * What a daemon of a fleet asks of the store that it shares, besides commits.
 *
 * Each space is leased to one daemon at a time, its holder. Every lease has a new epoch, and the
 * store refuses a batch that comes under an old epoch. A tenure is an unbroken run of owners on one
 * node. An owner that has known one tenure is not let into another, since another copy of its zone
 * has had the space meanwhile. Only a commit changes a tenure: see struct lease_terms.
 *
 * The store has no rules. A daemon looks at a space's row, decides by the rules in
 * daemon/service/fleet/lookup.c, and takes the space on condition that the row is as it saw it.
 *
 * Each query is atomic, and counts time by the store's clock. One that has failed may have taken
 * effect all the same.
 *
 * A lease that nobody knows of would never be yielded. So before its next query, the store gives
 * back what this instance may hold for guests unawares: at first all that a dead predecessor held
 * for them, and later the space of a take that has failed.
 */
#ifndef DAEMON_STORE_FLEET_QUERY_H
#define DAEMON_STORE_FLEET_QUERY_H

#include "common/digest.h"
#include "common/scale.h"
#include "daemon/store/backend.h"

enum {
    OWNER_SIZE = 256,
    NODE_SIZE = 256,
    ADVERTISED_SIZE = 264, /* room for the longest "HOST:PORT" */
    SPACE_LIST_MAX = 256,
};

/* The shortest time for which a space is marked as wanted. */
#define WANTED_NS NS_PER_SECOND
/* The row of a space that holds nothing is kept for at least this long after its last lease. */
#define EMPTY_ROW_KEEP_NS (NS_PER_SECOND * 7 * 24 * 3600)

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

/* A daemon's TLS port, as other daemons dial it. */
struct fleet_port {
    char address[ADVERTISED_SIZE]; /* "HOST:PORT", or "" if there is no port */
    struct digest key;             /* the hash of the daemon's public key */
};

/* A daemon that sessions may be relayed to. */
struct fleet_peer {
    char name[OWNER_SIZE];
    struct fleet_port port;
};

/* Reads a space's row, and changes nothing. For a space without a row, all of the row is zero. */
struct look {
    bool wants_spare; /* set by the caller */

    uint64_t version;    /* not 0, and another after each change of the row */
    bool is_held;        /* another instance has a lease that has not run out or been given back */
    bool for_guests;     /* as the latest take or commit said: the holder has no owner */
    int64_t wanted_ns;   /* how much longer the space is wanted, or 0 */
    int64_t kept_ns;     /* what is left of a lease that this instance had for an owner, or 0 */
    uint64_t own_tenure; /* the space's tenure if that belongs to the caller's node, or else 0 */
    /* The daemon that took the space last. It has a port only if its publication is live. */
    struct fleet_peer holder;

    /* If it is wanted: another live daemon that is not draining, picked at random; or zeros. */
    struct fleet_peer spare;
};

/*
 * Takes a space's lease for the holder's `lease_ns`, unless it is held, or its row has changed
 * since the look. It makes the row if there is none. The space is then no longer wanted, and its
 * tenure is as it was.
 */
struct take {
    /* The caller sets the first three fields. */
    uint64_t version; /* from the look */
    bool for_guests;
    int64_t real_ns; /* in: the real clock of a new space; out: the space's, by the store's time */

    uint64_t epoch; /* above all earlier ones; or 0 if the row has changed, and nothing is set */
    uint64_t own_tenure; /* as in struct look */
    struct store_meta meta;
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

/*
 * What a daemon publishes about itself, under its instance id and with its name. That replaces its
 * earlier publication, and is live for its `lease_ns`. One without an address withdraws.
 */
struct publication {
    struct fleet_port port;
    bool is_draining;
};

/* The key of a live publication. */
struct live_key {
    struct digest key;
    int64_t left_ns; /* how much longer it is live */
};

enum fleet_query_kind {
    FLEET_QUERY_LOOK,       /* `look`, at `space` */
    FLEET_QUERY_TAKE,       /* `take`, of `space` */
    FLEET_QUERY_WANT,       /* marks `space`, if it has a row, as wanted for `want_ns` */
    FLEET_QUERY_FETCH,      /* `fetch`, from `space` */
    FLEET_QUERY_SPACE_LIST, /* `space_list` */
    /*
     * Fills `space_list` with the spaces that are wanted, and whose lease this instance has not
     * given back. It sets only their names, in any order, and ignores `after`.
     */
    FLEET_QUERY_WANTED_LIST,
    FLEET_QUERY_PUBLISH,  /* `publication` */
    FLEET_QUERY_KEY_LIST, /* appends a struct live_key to `keys` for each live publication */
};

/* A query and its answer. `kind` says which of the other members are in use. */
struct fleet_query {
    enum fleet_query_kind kind;
    char space[LABEL_BYTES_MAX + 1];
    struct look look;
    struct take take;
    int64_t want_ns;
    struct fetch fetch;
    struct space_list space_list;
    struct publication publication;
    struct buffer keys; /* the caller frees it */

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
