/*
 * What the service hands to a store, and what it gets back.
 *
 * A space's changes are records (record.proto). The records of one space that are stored together
 * form a batch, and a space's numbered batches form its log. A commit stores the next batches of
 * many spaces at once. backend.h has the interface of the stores themselves.
 */
#ifndef DAEMON_STORE_COMMIT_H
#define DAEMON_STORE_COMMIT_H

#include "common/buffer.h"
#include "common/name.h"
#include "daemon/core/result.h"

/* What a store keeps besides batches. */
struct store_meta {
    uint64_t store_id;     /* random; a client can tell by it that the store was replaced */
    uint64_t id_ceiling;   /* no id at or above it has been given out */
    uint64_t forgotten_id; /* see struct core */
    uint64_t id_lead;      /* how far ids run ahead of the date in microseconds; it only rises */
};

/* A space's totals, which a shared store keeps so that it can list spaces that are not loaded. */
struct space_figures {
    uint64_t clients;
    uint64_t timers;
    uint64_t clocks;
    uint64_t tasks;
    uint64_t stored_bytes;
};

/* What a commit does with a space's lease. The SQL in postgres_commit.c relies on these numbers. */
enum lease_fate {
    LEASE_RENEWED,
    LEASE_RETURNED,  /* its owners may resume, unless another node has an owner first */
    LEASE_FORFEITED, /* its tenure ends, so no owner may resume */
};

/* What a finished commit found of a lease. Only with LEASE_HELD has it stored the space's batch. */
enum lease_outcome {
    LEASE_HELD,
    LEASE_LOCKED, /* somebody has locked the space's row, perhaps an earlier try of this commit */
    LEASE_LOST,   /* another daemon has taken the space */
};

/* What goes with each batch to a store that daemons share. See fleet_query.h. */
struct lease_terms {
    uint64_t epoch;
    enum lease_fate fate;
    bool for_guests; /* the daemon has no owner for the space, and would yield it */
    uint64_t tenure; /* unless it is 0, the space gets this tenure, which belongs to this node */
    int64_t real_ns; /* the reading of the space's real clock */
    uint64_t id_ceiling;
    struct space_figures figures;
    enum lease_outcome outcome; /* set by the store */
};

/* One batch of one space. A space's batches are numbered without gaps. */
struct batch {
    char space[LABEL_BYTES_MAX + 1];
    uint64_t number;
    uint64_t keep_from; /* earlier batches are dropped; if it is above `number`, all are */
    /*
     * The records. If there are none, the batch only carries `lease`, and `number` is that of the
     * last batch that is stored.
     */
    struct buffer body;
    struct lease_terms lease;
    void *owner; /* for the service, which may change it at any time; a store must not read it */
};

/* One step of a backup, which rides along with a commit. */
struct backup_step {
    bool wanted;     /* a chunk of the copy is wanted */
    bool restart;    /* begin a new copy */
    bool discard;    /* the present copy is no longer wanted */
    uint64_t offset; /* where in the copy the chunk starts */
    /* The store sets the rest. `data` stays empty while the copy is still being made. */
    struct buffer data;
    bool last;
    bool failed; /* the commit's message says why */
};

enum commit_outcome {
    COMMIT_DONE,
    COMMIT_NO_ROOM,   /* nothing was stored, and the commit may be tried again */
    COMMIT_NO_MEMORY, /* nothing was stored, and the commit may be tried again */
    COMMIT_AWAY,   /* the server did not answer; repeating the commit finds out what was stored */
    COMMIT_FAILED, /* it may or may not be stored, and the daemon must exit */
};

/* The room on a store's disk after a commit, in bytes. Zeroed, the store knows of no limit. */
struct store_room {
    uint64_t free;    /* for more batches, the reserve included */
    uint64_t reserve; /* the part of `free` that is kept for when the disk is full */
};

/*
 * A commit is stored entirely or not at all. It may have no batches, to store only `meta` or to
 * measure the room. Batches of the same space must be next to each other.
 */
struct commit {
    struct batch *batches;
    size_t count;
    struct store_meta meta;
    struct backup_step backup;

    /* The store sets the rest. */
    enum commit_outcome outcome;
    struct store_room room;
    char message[MESSAGE_SIZE];
};

/* A batch's records, borrowed from it. */
static inline struct bytes batch_body(const struct batch *batch)
{
    size_t size = buffer_size(&batch->body);

    return (struct bytes){size > 0 ? (const char *)buffer_data(&batch->body) : "", size};
}

#endif
