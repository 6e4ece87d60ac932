/*
 * Once keys (idempotency keys). A request that is sent again under the same key, by any client, is
 * applied once, and each repeat gets the first answer.
 *
 * The normal path:
 * 1. once_key_begin finds that the key is new, and adds it without an answer.
 * 2. The driver applies the request.
 * 3. once_key_end keeps the answer and records the key, in the batch that has the request's
 *    changes. If the request became a job, that happens when the job ends.
 * 4. Repeats get that answer until the key expires.
 *
 * A repeat that comes before there is an answer gets STATUS_WAIT. A different request under the
 * same key, as its fingerprint shows, is refused. If the first request is refused for a reason that
 * may pass, such as a quota, the key is forgotten so that a retry can succeed.
 */
#ifndef DAEMON_CORE_DURABLE_ONCE_KEY_H
#define DAEMON_CORE_DURABLE_ONCE_KEY_H

#include "daemon/core/client.h"
#include "daemon/core/durable/kept_answer.h"
#include "daemon/core/sched/heap.h"

#define ONCE_KEEP_MAX_NS (86400 * NS_PER_SECOND)

struct once_key {
    struct table_node node;
    struct alarm alarm; /* in `once_keys.expiries`; at TIME_NEVER until the key has its answer */
    struct list link;   /* in `once_keys.all` */
    struct space *space;
    uint64_t fingerprint; /* a hash of the request that first used the key */
    int64_t keep_ns;
    struct answer answer;
    union answer_detail detail;
    uint8_t key_size;
    char key[];
};

struct once_request {
    struct bytes key;
    int64_t keep_ns;              /* how long the answer is to be remembered */
    uint64_t fingerprint;         /* a hash of what the request means, however it is spelled */
    uint64_t literal_fingerprint; /* a hash of its exact spelling, as release 1.0 stored it */
    bool keeps_literal;           /* a new key stores the literal one; a repeat may match either */
    bool adds;                    /* the request makes something, so the quota of keys applies */
};

/*
 * Call it before applying a request. If it returns a key, which the space owns, apply the request
 * and then call once_key_end. If it returns NULL, `result` is complete: the first answer again, a
 * refusal, or STATUS_WAIT.
 */
struct once_key *once_key_begin(struct client *caller, const struct once_request *request,
                                struct result *result);

/* Remembers the request's result, or leaves that to the caller's job if the request became one. */
void once_key_end(struct client *caller, struct once_key *once, const struct result *result);

/*
 * Gives a key its answer, and records it. Frees the key instead if the result is not worth keeping.
 */
void once_key_remember(struct space *space, struct once_key *once, const struct result *result);

/* Returns how many answers to the steps of a transaction the key has. */
static inline uint32_t once_key_steps(const struct once_key *once)
{
    const struct step_answers *steps = kept_steps(&once->answer, once->detail);

    return steps ? steps->count : 0;
}

/* Returns the reading of "real" at which the key expires, or TIME_NEVER if it has no answer yet. */
int64_t once_key_expiry(const struct once_key *once);

static inline bool once_key_is_answered(const struct once_key *once)
{
    return once_key_expiry(once) != TIME_NEVER;
}

/*
 * Adds a key from the store, without an answer, in place of any with the same text. Returns NULL
 * without memory.
 */
struct once_key *once_key_restore(struct space *space, const struct once_request *request);

/*
 * A walk over the keys, for a snapshot. A space has one at a time, and it leaves out keys that are
 * added meanwhile. once_keys_walk_next returns NULL at the end.
 */
void once_keys_start_walk(struct space *space);
const struct once_key *once_keys_walk_next(struct space *space);

/* Returns the reading of "real" at which the next key expires, or TIME_NEVER. */
int64_t once_keys_next_expiry(const struct space *space);

/* Frees up to `budget` expired keys. */
void once_keys_expire(struct space *space, int budget);

/* Deletes one answered key, also from the store. Returns false if there is none. */
bool once_keys_remove_one(struct space *space);

/* Frees all keys of a space that is being freed. The store is not told. */
void space_once_keys_release(struct space *space);

/* The once keys' part of a space. */
struct space_once_keys {
    struct table by_key;
    struct heap expiries;
    uint64_t steps;      /* how many answers to the steps of transactions the keys have */
    uint64_t with_steps; /* how many keys have such answers */
    struct list all;     /* newest first */
    struct list walk;    /* a marker in `all`, just before the walk's next key */
};

void space_once_keys_init(struct space_once_keys *once_keys);

/* For the quota. A transaction's key keeps an answer for each step, so it counts once for each. */
static inline uint64_t once_keys_in_use(const struct space_once_keys *once_keys)
{
    return once_keys->by_key.count - once_keys->with_steps + once_keys->steps;
}

#endif
