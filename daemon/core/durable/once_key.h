/* Remembered answers, so that a request that is sent again under its key is applied once. */
#ifndef DAEMON_CORE_DURABLE_ONCE_KEY_H
#define DAEMON_CORE_DURABLE_ONCE_KEY_H

#include "daemon/core/client.h"
#include "daemon/core/sched/heap.h"

#define ONCE_KEEP_MAX_NS (86400 * NS_PER_SECOND)

struct once_key {
    struct table_node node;
    struct alarm alarm; /* in the space's expiries; at TIME_NEVER until it has its answer */
    struct list link;
    struct space *space;
    uint64_t fingerprint;
    int64_t keep_ns;
    struct answer answer;
    char *message; /* or NULL */
    uint8_t key_size;
    char key[];
};

struct once_request {
    struct bytes key;
    int64_t keep_ns;
    uint64_t fingerprint;         /* of what the request means; a new key keeps this one */
    uint64_t literal_fingerprint; /* of the request as it was spelled, which release 1.0 kept */
    bool keeps_literal;           /* a new key keeps that one instead, but either one matches */
    bool adds;                    /* the request makes something, so the quota of keys applies */
};

/*
 * Comes before the request. Returns NULL if `result` is already the answer: the first one again, a
 * refusal, or STATUS_WAIT. Otherwise apply the request, and then call once_key_end.
 */
struct once_key *once_key_begin(struct client *caller, const struct once_request *request,
                                struct result *result);

/* Remembers the result, or has the caller's job do so when it has one. */
void once_key_end(struct client *caller, struct once_key *once, const struct result *result);

void once_key_remember(struct space *space, struct once_key *once, const struct result *result);

/* Until then it is TIME_NEVER. */
int64_t once_key_expiry(const struct once_key *once);

static inline bool once_key_is_answered(const struct once_key *once)
{
    return once_key_expiry(once) != TIME_NEVER;
}

/* A key from the store, in place of any that is there, and without an answer. NULL without memory.
 */
struct once_key *once_key_restore(struct space *space, const struct once_request *request);

/* A space has one walk over its keys, which leaves out those that are added meanwhile. */
void once_keys_start_walk(struct space *space);
const struct once_key *once_keys_walk_next(struct space *space);

int64_t once_keys_next_expiry(const struct space *space);
void once_keys_expire(struct space *space, int budget);

/* Forgets a key that has its answer, also in the store. Returns false if there is none. */
bool once_keys_remove_one(struct space *space);

void space_once_keys_release(struct space *space);

struct space_once_keys {
    struct table by_key;
    struct heap expiries;
    struct list all;
    struct list walk;
};

void space_once_keys_init(struct space_once_keys *once_keys);

#endif
