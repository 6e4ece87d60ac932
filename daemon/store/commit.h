/* What passes between the service and a store: numbered batches of records, many spaces' at once.
 */
#ifndef DAEMON_STORE_COMMIT_H
#define DAEMON_STORE_COMMIT_H

#include "common/buffer.h"
#include "common/name.h"
#include "daemon/core/result.h"

struct store; /* see backend.h */

/* What a store keeps besides batches. */
struct store_meta {
    uint64_t store_id;
    uint64_t id_ceiling; /* no id at or above it has been given out */
    uint64_t forgotten_id;
    uint64_t id_lead; /* how far ids run ahead of the date in microseconds; it only rises */
};

/* What a shared store can tell of a space without its being loaded. */
struct space_figures {
    uint64_t clients;
    uint64_t timers;
    uint64_t clocks;
    uint64_t tasks;
    uint64_t stored_bytes;
};

/* postgres_commit.c uses the numbers. */
enum lease_fate {
    LEASE_RENEWED,
    LEASE_RETURNED,  /* its clients may have the space back, unless another daemon has it first */
    LEASE_FORFEITED, /* they may not */
};

/* Of a commit that is done. Unless the lease held, nothing of its space was stored this time. */
enum lease_outcome {
    LEASE_HELD,
    LEASE_LOCKED, /* somebody has its row for now, perhaps an earlier try of the same commit */
    LEASE_LOST,
};

/* What goes with each batch to a store that daemons share. See fleet_query.h. */
struct lease_terms {
    uint64_t epoch;
    enum lease_fate fate;
    int64_t real_ns;
    uint64_t id_ceiling;
    struct space_figures figures;
    enum lease_outcome outcome;
};

/* A space's batches are numbered without gaps. */
struct batch {
    char space[LABEL_BYTES_MAX + 1];
    uint64_t number;
    uint64_t keep_from; /* earlier ones are dropped; above `number`, the whole space is */
    struct buffer body; /* empty: there is only `lease`, and `number` is the last that is stored */
    struct lease_terms lease;
    void *owner; /* the service's, which may change it at any time */
};

/* One step of a backup, which rides along with a commit. */
struct backup_step {
    bool wanted;
    bool restart; /* begin a new copy */
    bool discard; /* it is no longer wanted */
    uint64_t offset;
    /* The outcome. */
    struct buffer data;
    bool last;
    bool failed; /* with the commit's message */
};

enum commit_outcome {
    COMMIT_DONE,
    COMMIT_NO_ROOM,   /* nothing was stored, and it may be tried again */
    COMMIT_NO_MEMORY, /* the same */
    COMMIT_AWAY,      /* it may or may not be stored; trying it again settles that */
    COMMIT_FAILED,    /* it may or may not be stored, and the daemon must exit */
};

/* The room on a store's disk after a commit, in bytes. Zeroed, the store knows of no limit. */
struct store_room {
    uint64_t free;    /* for more batches, with the reserve */
    uint64_t reserve; /* of that, what it tries to keep for when the disk is full */
};

/* All of it is stored, or none. It may have no batches; those of one space are side by side. */
struct commit {
    struct batch *batches;
    size_t count;
    struct store_meta meta;
    struct backup_step backup;

    enum commit_outcome outcome;
    struct store_room room;
    char message[MESSAGE_SIZE];
};

static inline struct bytes batch_body(const struct batch *batch)
{
    size_t size = buffer_size(&batch->body);

    return (struct bytes){size > 0 ? (const char *)buffer_data(&batch->body) : "", size};
}

#endif
