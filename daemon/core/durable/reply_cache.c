#include "daemon/core/durable/reply_cache.h"

#include <stdlib.h>

#include "daemon/core/space.h"

enum {
    IDLE_CAPACITY = 4096
};

void reply_caches_init(struct space_reply_caches *reply_caches)
{
    list_init(&reply_caches->all);
    list_init(&reply_caches->away);
}

void reply_caches_release(struct space_reply_caches *reply_caches)
{
    list_for_each(reply_cache, &reply_caches->all, struct reply_cache, link)
        reply_cache_free(reply_cache);
    table_free(&reply_caches->by_key);
}

static uint32_t hash_key_of(const struct space *space, const uint64_t *key)
{
    return (uint32_t)hash_bytes(space->core->hash_key,
                                (struct bytes){(const char *)key, sizeof *key});
}

struct reply_cache *reply_cache_find(const struct space *space, uint64_t key)
{
    struct table_node *node = table_find(&space->reply_caches.by_key, hash_key_of(space, &key));

    while (node && container_of(node, struct reply_cache, node)->key != key)
        node = table_find_next(node);
    return node ? container_of(node, struct reply_cache, node) : NULL;
}

static void start_waiting(struct reply_cache *reply_cache)
{
    reply_cache->expiry_ns = reply_cache->space->now.real_ns + REPLY_CACHE_KEEP_NS;
    list_move_to_back(&reply_cache->space->reply_caches.away, &reply_cache->away_link);
}

struct reply_cache *reply_cache_get(struct space *space, uint64_t key)
{
    struct reply_cache *reply_cache = reply_cache_find(space, key);

    if (reply_cache || !(reply_cache = malloc(sizeof *reply_cache)))
        return reply_cache;
    *reply_cache = (struct reply_cache){.space = space, .key = key};
    table_insert(&space->reply_caches.by_key, &reply_cache->node, hash_key_of(space, &key));
    list_append(&space->reply_caches.all, &reply_cache->link);
    list_init(&reply_cache->away_link);
    list_init(&reply_cache->change_link);
    start_waiting(reply_cache);
    return reply_cache;
}

void reply_cache_attach(struct reply_cache *reply_cache, struct client *client)
{
    list_remove(&reply_cache->away_link);
    reply_cache->client = client;
    client->reply_cache = reply_cache;
}

static void part_from_client(struct reply_cache *reply_cache)
{
    if (reply_cache->client)
        reply_cache->client->reply_cache = NULL;
    reply_cache->client = NULL;
}

void reply_cache_detach(struct reply_cache *reply_cache)
{
    part_from_client(reply_cache);
    if (reply_cache->first == reply_cache->end && !reply_cache->job)
        reply_cache_free(reply_cache);
    else
        start_waiting(reply_cache);
}

void reply_cache_free(struct reply_cache *reply_cache)
{
    if (reply_cache->stored)
        changes_note(&reply_cache->space->changes, CHANGE_REPLY_CACHE_DELETE, reply_cache);
    if (reply_cache->job)
        reply_cache->job->reply_cache = NULL;
    part_from_client(reply_cache);
    reply_cache_acknowledge(reply_cache, UINT64_MAX);
    table_remove(&reply_cache->space->reply_caches.by_key, &reply_cache->node);
    list_remove(&reply_cache->link);
    list_remove(&reply_cache->away_link);
    list_remove(&reply_cache->change_link);
    free(reply_cache->cached_replies);
    free(reply_cache);
}

void reply_cache_acknowledge(struct reply_cache *reply_cache, uint64_t seq)
{
    if (seq > reply_cache->acknowledged)
        reply_cache->acknowledged = seq;
    while (reply_cache->first < reply_cache->end &&
           reply_cache->cached_replies[reply_cache->first].seq <= seq)
        free(reply_cache->cached_replies[reply_cache->first++].message);
    if (reply_cache->unwritten < reply_cache->first)
        reply_cache->unwritten = reply_cache->first;
    if (reply_cache->first == reply_cache->end && reply_cache->capacity > IDLE_CAPACITY &&
        !reply_cache->job) {
        free(reply_cache->cached_replies);
        reply_cache->cached_replies = NULL;
        reply_cache->first = reply_cache->unwritten = reply_cache->end = reply_cache->capacity = 0;
    }
}

/* The index of the first cached reply that is not before `seq`. */
static size_t position_of(const struct reply_cache *reply_cache, uint64_t seq)
{
    size_t low = reply_cache->first;
    size_t high = reply_cache->end;

    if (low < high && reply_cache->cached_replies[high - 1].seq < seq)
        return high;
    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (reply_cache->cached_replies[middle].seq < seq)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct cached_reply *reply_cache_lookup(const struct reply_cache *reply_cache, uint64_t seq)
{
    size_t index = position_of(reply_cache, seq);

    return index < reply_cache->end && reply_cache->cached_replies[index].seq == seq
               ? &reply_cache->cached_replies[index]
               : NULL;
}

bool reply_cache_reserve(struct reply_cache *reply_cache, struct result *result)
{
    size_t count = reply_cache->end - reply_cache->first;

    if (count >= CACHED_REPLIES_MAX)
        return REFUSE(result, STATUS_LIMIT, "too many answers have not been acknowledged");
    if (reply_cache->end < reply_cache->capacity)
        return true;
    if (reply_cache->first > count) {
        memcpy(reply_cache->cached_replies, reply_cache->cached_replies + reply_cache->first,
               count * sizeof *reply_cache->cached_replies);
        reply_cache->unwritten -= reply_cache->first;
        reply_cache->end = count;
        reply_cache->first = 0;
        return true;
    }

    size_t capacity = 2 * reply_cache->capacity + 4;
    struct cached_reply *cached_replies =
        realloc(reply_cache->cached_replies, capacity * sizeof *cached_replies);

    if (!cached_replies)
        return REFUSE_NO_MEMORY(result);
    reply_cache->cached_replies = cached_replies;
    reply_cache->capacity = capacity;
    return true;
}

/*
 * A cached reply does not ask for a batch. It only has to be on disk no later than the client's
 * next durable change, and it goes into whichever batch comes first.
 */
void reply_cache_add(struct reply_cache *reply_cache, uint64_t seq, bool ephemeral,
                     const struct result *result)
{
    size_t index = position_of(reply_cache, seq);
    struct cached_reply *cached_reply = &reply_cache->cached_replies[index];

    if (seq <= reply_cache->acknowledged || (index < reply_cache->end && cached_reply->seq == seq))
        return;
    memmove(cached_reply + 1, cached_reply, (reply_cache->end++ - index) * sizeof *cached_reply);
    *cached_reply = (struct cached_reply){
        .seq = seq,
        .answer = result->answer,
        .message = result->answer.status == STATUS_OK ? NULL : strdup(result->message),
        .ephemeral = ephemeral,
    };
    if (reply_cache->unwritten > index)
        reply_cache->unwritten = index;
    if (reply_cache->space->changes.record)
        list_append_once(&reply_cache->space->changes.reply_caches, &reply_cache->change_link);
}

void reply_cache_end_request(struct reply_cache *reply_cache, uint64_t seq, bool ephemeral,
                             const struct result *result)
{
    struct job *job = reply_cache->client->job;

    if (job) {
        job->reply_cache = reply_cache;
        reply_cache->job = job;
        reply_cache->job_seq = seq;
        reply_cache->job_is_ephemeral = ephemeral;
    } else if (result->answer.status != STATUS_WAIT) {
        reply_cache_add(reply_cache, seq, ephemeral, result);
    }
}

void reply_cache_record(struct reply_cache *reply_cache)
{
    list_remove(&reply_cache->change_link);
    if (reply_cache->unwritten == reply_cache->end)
        return;
    changes_note(&reply_cache->space->changes, CHANGE_REPLY_CACHE_PUT, reply_cache);
    reply_cache->unwritten = reply_cache->end;
    reply_cache->stored = true;
}

int64_t reply_caches_next_expiry(const struct space *space)
{
    const struct reply_cache *oldest =
        list_first(&space->reply_caches.away, struct reply_cache, away_link);

    return oldest ? oldest->expiry_ns : TIME_NEVER;
}

void reply_caches_expire(struct space *space, int budget)
{
    for (; budget > 0 && reply_caches_next_expiry(space) <= space->now.real_ns; budget--) {
        reply_cache_free(list_first(&space->reply_caches.away, struct reply_cache, away_link));
        space->core->forgotten_id = space_next_id(space);
    }
}
