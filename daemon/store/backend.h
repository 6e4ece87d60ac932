/* A place where batches are kept. */
#ifndef DAEMON_STORE_BACKEND_H
#define DAEMON_STORE_BACKEND_H

#include "daemon/store/commit.h"

enum {
    STORE_FORMAT = 2
};

/* It covers the space and the number too, so that a batch cannot pass for another. */
uint64_t batch_checksum(const char *space, uint64_t number, struct bytes body);

/* For a message about a store that did not load. Lack of memory must not be taken for damage. */
const char *store_verdict(const char *fault);

/* Takes each batch of each space in order. Returns NULL, or why the batch makes no sense. */
typedef const char *batch_visitor(void *context, const char *space, uint64_t number,
                                  struct bytes body);

struct fleet_query;

/* When a store wants to be tidied again, if no commit comes first. */
enum tidy_time {
    TIDY_NEVER,
    TIDY_WHEN_IDLE,
    TIDY_NOW,
};

/* A place where batches are kept. One thread uses it at a time, and every call may block. */
struct store {
    /* Verifies all that is stored. Returns false, with the place of any damage in `message`. */
    bool (*load)(struct store *store, struct store_meta *meta, batch_visitor *visit, void *context);
    void (*commit)(struct store *store, struct commit *commit);
    /*
     * A little of the housekeeping that no answer waits for: after each commit that is done, and as
     * `next_tidy` asks. Returns false, with `message`, on an I/O error.
     */
    bool (*tidy)(struct store *store);
    void (*close)(struct store *store);
    void (*run_fleet_query)(struct store *store,
                            struct fleet_query *fleet_query); /* NULL unless it is shared */
    bool reads_ahead;                                         /* see reader.h */
    const char *place;                                        /* for messages, if it does */
    enum tidy_time next_tidy;
    int format; /* of what is stored, once that is loaded */
    char message[MESSAGE_SIZE];
};

/* Sets the store's message to one line that starts with `place`. Returns false. */
__attribute__((format(printf, 2, 3))) bool store_fail(struct store *store, const char *format, ...);

/* The same for a fault of one batch. */
bool store_fail_batch(struct store *store, const char *space, uint64_t number, const char *fault);

#endif
