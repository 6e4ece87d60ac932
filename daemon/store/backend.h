/*
 * The interface of a store: a place that keeps batches (commit.h) and knows nothing of what is in
 * them. sqlite/ and postgres/ implement it, and so does the simulator's disk. The functions
 * that open the first two are at the end.
 */
#ifndef DAEMON_STORE_BACKEND_H
#define DAEMON_STORE_BACKEND_H

#include "daemon/store/commit.h"

enum {
    STORE_FORMAT = 2 /* the format that this release writes */
};

/* A batch's checksum. It covers the space and the number too, so no batch can pass for another. */
uint64_t batch_checksum(const char *space, uint64_t number, struct bytes body);

/*
 * Returns "is damaged" or "cannot be loaded", for a message about a load that ended in `fault`. An
 * operator must not be told to restore a backup because memory ran out.
 */
const char *store_verdict(const char *fault);

/*
 * Is called with each batch of each space, in order. `body` lasts only for the call. Returns NULL,
 * or what is wrong with the batch, which ends the load.
 */
typedef const char *batch_visitor(void *context, const char *space, uint64_t number,
                                  struct bytes body);

struct fleet_query;
struct lease_holder;

/* When a store wants `tidy` to be called again, if no commit comes first. */
enum tidy_time {
    TIDY_NEVER,
    TIDY_WHEN_IDLE,
    TIDY_NOW,
};

/*
 * A back end embeds this as its first member. One thread at a time may use a store, and every call
 * may block.
 */
struct store {
    /*
     * Verifies all that is stored, and passes each batch to `visit`. Returns false, with the place
     * of any damage in `message`.
     */
    bool (*load)(struct store *store, struct store_meta *meta, batch_visitor *visit, void *context);
    /* Returns once the commit is durable or has failed, and says which in `commit->outcome`. */
    void (*commit)(struct store *store, struct commit *commit);
    /*
     * Does a little of the housekeeping that no answer waits for. It is called after each
     * successful commit, and as `next_tidy` asks. Returns false, with `message`, on an I/O error.
     * May be NULL.
     */
    bool (*tidy)(struct store *store);
    /* Frees the store. */
    void (*close)(struct store *store);
    /* NULL unless daemons share the store. See fleet_query.h. */
    void (*run_fleet_query)(struct store *store, struct fleet_query *fleet_query);
    bool reads_ahead;  /* whether `load` may run on a second thread: see reader.h */
    const char *place; /* its path, or its URL without the password; messages start with it */
    enum tidy_time next_tidy;
    int format;                 /* of what is stored; known once the store is loaded */
    char message[MESSAGE_SIZE]; /* the cause of the latest failure */
};

/* Sets the store's message to one line that starts with its place. Returns false. */
__attribute__((format(printf, 2, 3))) bool store_fail(struct store *store, const char *format, ...);

/* Like store_fail, for a fault in one batch. */
bool store_fail_batch(struct store *store, const char *space, uint64_t number, const char *fault);

/* ---- sqlite/ -------------------------------------------------------------------------------- */

/* The embedded store: one SQLite file in a folder of its own. docs/storage.md has the format. */

#define DAMAGED_WAL_FILE "timerd.db-wal.damaged"

/* What is wrong with a write-ahead log. */
struct wal_loss {
    char fault[MESSAGE_SIZE]; /* "" if the log is whole */
    uint32_t commits;         /* at least so many are lost */
    bool is_kept;             /* the damaged log has been kept, as DAMAGED_WAL_FILE */
};

/*
 * Locks the folder, which is made if `may_create`, and opens its store. Nothing that is there is
 * changed before the first commit. Returns NULL with the reason in `message`.
 *
 * A damaged write-ahead log is refused, unless `loss` points to a zeroed struct. Then the store is
 * salvaged, and `loss` says what that costs. The first commit makes the loss final; closing the
 * store without a commit puts the log back as it was.
 */
struct store *sqlite_store_open(const char *folder, bool may_create, struct wal_loss *loss,
                                char message[static MESSAGE_SIZE]);

/* ---- postgres/ ------------------------------------------------------------------------------ */

/* The store that a fleet's daemons share: four tables in PostgreSQL. See docs/fleets.md. */

enum {
    STORE_NAME_SIZE = 256
};

/*
 * Writes the URL without its password and options, for messages. Returns NULL, or a static message
 * if the URL is malformed.
 */
const char *postgres_store_name(const char *url, char name[static STORE_NAME_SIZE]);

/*
 * Makes one connection. With `may_create` it also makes the tables, or upgrades old ones; without,
 * nothing is changed until a space is looked at. A server that is down or takes no writes is no
 * failure: the store's `message` then says so, and each later call tries again. Returns NULL with
 * the reason in `message`. No message has the password.
 */
struct store *postgres_store_open(const char *url, const struct lease_holder *lease_holder,
                                  bool may_create, char message[static MESSAGE_SIZE]);

#endif
