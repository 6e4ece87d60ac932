/*
 * Reply caches: the answers that a client has not acknowledged. They let the client send its open
 * requests again after a reconnect, and have each applied once. A cache outlasts its connection,
 * and is stored so that it outlasts the daemon too.
 *
 * The normal path:
 * 1. A client names its cache by a key when it connects (reply_cache_get, reply_cache_attach).
 * 2. Before a request that changes something, reply_cache_reserve makes room for the answer.
 *    Afterwards reply_cache_end_request keeps the answer under the request's sequence number.
 * 3. The next batch that is closed takes the new answers to the store.
 * 4. A later request acknowledges the answers that the client has received, and they are dropped.
 *
 * If the connection is lost, the cache waits for REPLY_CACHE_KEEP_NS. A client that comes back in
 * time gets the cached answer to each request that had been applied (reply_cache_lookup). Otherwise
 * the cache is freed, and the core's `forgotten_id` notes that answers were lost.
 */
#ifndef DAEMON_CORE_DURABLE_REPLY_CACHE_H
#define DAEMON_CORE_DURABLE_REPLY_CACHE_H

#include "common/scale.h"
#include "daemon/core/client.h"
#include "daemon/core/durable/kept_answer.h"

/* How long a cache waits for its client. A restart of the daemon begins the wait afresh. */
#define REPLY_CACHE_KEEP_NS (600 * NS_PER_SECOND)

enum {
    CACHED_REPLIES_MAX = 1 << 22
};

struct cached_reply {
    uint64_t seq; /* the request's sequence number */
    struct answer answer;
    union answer_detail detail;
    bool ephemeral; /* only the client's own objects changed, and a reconnect undoes that */
};

struct reply_cache {
    struct table_node node;
    struct list link;        /* in `reply_caches.all` */
    struct list away_link;   /* in `reply_caches.away`, while it has no client */
    struct list change_link; /* in `changes.reply_caches`, while it has unwritten replies */
    struct space *space;
    struct client *client; /* NULL while the client is away */
    uint64_t key;
    int64_t expiry_ns;     /* on "real"; it counts only while the client is away */
    uint64_t acknowledged; /* the client has received every answer up to this `seq` */
    struct job *job;       /* the job that will answer request `job_seq`, or NULL */
    uint64_t job_seq;
    bool job_is_ephemeral;
    bool stored; /* the store has a record of this cache */

    struct cached_reply *replies; /* sorted by `seq`; in use from index `first` up to `end` */
    size_t first;
    size_t unwritten; /* the index of the first reply that the store has not been given */
    size_t end;
    size_t capacity;
};

/* Returns the cache with this key, or NULL. */
struct reply_cache *reply_cache_find(const struct space *space, uint64_t key);

/* Finds or makes a cache, which the space owns. A new one has no client. NULL without memory. */
struct reply_cache *reply_cache_get(struct space *space, uint64_t key);

/* Gives a cache that has no client to a client that has no cache. */
void reply_cache_attach(struct reply_cache *cache, struct client *client);

/*
 * Call it when the cache's client leaves, and for each cache after a replay. The cache waits for
 * its return, or is freed at once if it has nothing to tell.
 */
void reply_cache_detach(struct reply_cache *cache);

/* Frees a cache, and deletes it from the store. */
void reply_cache_free(struct reply_cache *cache);

/* Drops the answers up to and including `seq`, which the client has received. */
void reply_cache_acknowledge(struct reply_cache *cache, uint64_t seq);

/* Returns the answer to request `seq`, or NULL. It is valid until the cache next changes. */
const struct cached_reply *reply_cache_lookup(const struct reply_cache *cache, uint64_t seq);

/* Makes room for one more answer. Refuses and returns false if the cache or the memory is full. */
bool reply_cache_reserve(struct reply_cache *cache, struct result *result);

/*
 * Keeps the request's result, or leaves that to the client's job if the request became one. Room
 * must have been reserved.
 */
void reply_cache_end_request(struct reply_cache *cache, uint64_t seq, bool ephemeral,
                             const struct result *result);

/* Keeps an answer, unless it is cached or acknowledged already. Room must have been reserved. */
void reply_cache_add(struct reply_cache *cache, uint64_t seq, bool ephemeral,
                     const struct result *result);

/* Gives the store the cache's unwritten replies, if it has any. */
void reply_cache_record(struct reply_cache *cache);

/* Returns the reading of "real" at which the next cache expires, or TIME_NEVER. */
int64_t reply_caches_next_expiry(const struct space *space);

/* Frees up to `budget` caches whose clients have stayed away too long. */
void reply_caches_expire(struct space *space, int budget);

/* The reply caches' part of a space. */
struct space_reply_caches {
    struct table by_key;
    struct list all;
    struct list away; /* the caches that have no client, in the order of their expiry */
};

void space_reply_caches_init(struct space_reply_caches *reply_caches);
void space_reply_caches_release(struct space_reply_caches *reply_caches);

#endif
