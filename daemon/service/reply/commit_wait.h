/*
 * Holds a session's replies that wait for a batch to be on disk. reply_order.h decides which do.
 *
 * Each batch has its own queue of packed replies, which leave in order when it is committed. By
 * itself a waiting reply holds up nothing. If later replies must not overtake it, its subject, or
 * every subject, is also blocked until its batch.
 */
#ifndef DAEMON_SERVICE_REPLY_COMMIT_WAIT_H
#define DAEMON_SERVICE_REPLY_COMMIT_WAIT_H

#include "daemon/service/reply/subject.h"
#include "proto/frame.h"

enum {
    COMMIT_WAIT_BATCHES = 2 /* the one that is being committed, and the open one */
};

struct commit_wait_batch {
    uint64_t number; /* 0 while nothing waits for it */
    struct buffer replies;
    struct subject_set blocked; /* the subjects whose later replies wait for this batch too */
    bool blocks_all;            /* every later reply waits for this batch */
};

/* A zeroed one is empty. A batch's place in `batches` is its number modulo their count. */
struct commit_wait {
    struct commit_wait_batch batches[COMMIT_WAIT_BATCHES];
    struct hash_key hash_key;
};

static inline uint64_t later_batch(uint64_t batch, uint64_t other)
{
    return batch > other ? batch : other;
}

/* Drops all that waits. The struct is then empty, and may be used again. */
void commit_wait_free(struct commit_wait *wait);

/* The bytes of the replies that wait. */
static inline size_t commit_wait_size(const struct commit_wait *wait)
{
    return buffer_size(&wait->batches[0].replies) + buffer_size(&wait->batches[1].replies);
}

/* The latest batch that anything waits for, or 0. */
static inline uint64_t commit_wait_last_batch(const struct commit_wait *wait)
{
    return later_batch(wait->batches[0].number, wait->batches[1].number);
}

/* The latest batch that blocks a reply about `subject`, or 0. */
uint64_t commit_wait_blocking_batch(const struct commit_wait *wait, const struct subject *subject);

/* Blocks `subject` until `batch`. For SUBJECT_NONE, and without memory, it blocks all replies. */
void commit_wait_block(struct commit_wait *wait, uint64_t batch, const struct subject *subject);

/* Packs a reply into the queue of `batch`. Returns false without memory. */
bool commit_wait_hold(struct commit_wait *wait, uint64_t batch, const ProtobufCMessage *reply);

/*
 * Appends to `output` the replies of the batches up to `committed`, and lifts their blocks. Returns
 * false without memory.
 */
bool commit_wait_release(struct commit_wait *wait, uint64_t committed, struct buffer *output);

#endif
