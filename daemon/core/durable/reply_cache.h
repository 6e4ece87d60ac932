/*
 * The answers that a client has not acknowledged, so that it can send requests again after a
 * reconnect and have each applied once. A reply cache outlasts its connection, and the daemon.
 */
#ifndef DAEMON_CORE_DURABLE_REPLY_CACHE_H
#define DAEMON_CORE_DURABLE_REPLY_CACHE_H

#include "daemon/core/client.h"
#include "daemon/core/sched/heap.h"

/* How long a reply cache waits for its client, in time that this daemon has been running. */
#define REPLY_CACHE_KEEP_NS (600 * NS_PER_SECOND)

enum {
    CACHED_REPLIES_MAX = 1 << 22
};

struct cached_reply {
    uint64_t seq;
    struct answer answer;
    char *message;  /* or NULL */
    bool ephemeral; /* only the client's own things changed, and a reconnect undoes that */
};

struct reply_cache {
    struct table_node node;
    struct list link;      /* in the space's reply caches */
    struct list away_link; /* by expiry, while it has no client */
    struct list change_link;
    struct space *space;
    struct client *client; /* or NULL */
    uint64_t key;
    int64_t expiry_ns;
    uint64_t acknowledged;
    struct job *job; /* that will answer `job_seq`; or NULL */
    uint64_t job_seq;
    bool job_is_ephemeral;
    bool stored;

    struct cached_reply *replies; /* by seq, from `first` up to `end` */
    size_t first;
    size_t unwritten; /* the first that the store has not had */
    size_t end;
    size_t capacity;
};

struct reply_cache *reply_cache_find(const struct space *space, uint64_t key);

/* Finds or makes one. A new one has no client. NULL without memory. */
struct reply_cache *reply_cache_get(struct space *space, uint64_t key);

void reply_cache_attach(struct reply_cache *cache, struct client *client);

/* Its client has gone, and may come back. */
void reply_cache_detach(struct reply_cache *cache);
void reply_cache_free(struct reply_cache *cache);

/* The client has had every answer up to this one. */
void reply_cache_acknowledge(struct reply_cache *cache, uint64_t seq);

const struct cached_reply *reply_cache_lookup(const struct reply_cache *cache, uint64_t seq);

/* Makes room for one more cached reply. Refuses if there is none. */
bool reply_cache_reserve(struct reply_cache *cache, struct result *result);

/* After reply_cache_reserve: keeps the result, or has the client's job do so when it has one. */
void reply_cache_end_request(struct reply_cache *cache, uint64_t seq, bool ephemeral,
                             const struct result *result);
void reply_cache_add(struct reply_cache *cache, uint64_t seq, bool ephemeral,
                     const struct result *result);

/* Gives the store what is new. */
void reply_cache_record(struct reply_cache *cache);

int64_t reply_caches_next_expiry(const struct space *space);
void reply_caches_expire(struct space *space, int budget);

struct space_reply_caches {
    struct table by_key;
    struct list all;
    struct list away;
};

void space_reply_caches_init(struct space_reply_caches *reply_caches);
void space_reply_caches_release(struct space_reply_caches *reply_caches);

#endif
