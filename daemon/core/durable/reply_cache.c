#include "daemon/core/durable/reply_cache.h"

#include <assert.h>
#include <stdlib.h>

#include "daemon/core/space.h"

enum {
    IDLE_CAPACITY = 4096 /* an empty cache with room for more replies than this frees its array */
};

void space_reply_caches_init(struct space_reply_caches *reply_caches)
{
    list_init(&reply_caches->all);
    list_init(&reply_caches->away);
}

void space_reply_caches_release(struct space_reply_caches *reply_caches)
{
    list_for_each(cache, &reply_caches->all, struct reply_cache, link)
        reply_cache_free(cache);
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

static void start_waiting(struct reply_cache *cache)
{
    cache->expiry_ns = cache->space->now.real_ns + REPLY_CACHE_KEEP_NS;
    list_move_to_back(&cache->space->reply_caches.away, &cache->away_link);
}

struct reply_cache *reply_cache_get(struct space *space, uint64_t key)
{
    struct reply_cache *cache = reply_cache_find(space, key);

    if (cache || !(cache = malloc(sizeof *cache)))
        return cache;
    *cache = (struct reply_cache){.space = space, .key = key};
    table_insert(&space->reply_caches.by_key, &cache->node, hash_key_of(space, &key));
    list_append(&space->reply_caches.all, &cache->link);
    list_init(&cache->away_link);
    list_init(&cache->change_link);
    start_waiting(cache);
    return cache;
}

void reply_cache_attach(struct reply_cache *cache, struct client *client)
{
    list_remove(&cache->away_link);
    cache->client = client;
    client->reply_cache = cache;
}

static void part_from_client(struct reply_cache *cache)
{
    if (cache->client)
        cache->client->reply_cache = NULL;
    cache->client = NULL;
}

void reply_cache_detach(struct reply_cache *cache)
{
    part_from_client(cache);
    if (cache->first == cache->end && !cache->job)
        reply_cache_free(cache);
    else
        start_waiting(cache);
}

void reply_cache_free(struct reply_cache *cache)
{
    if (cache->stored)
        changes_note(&cache->space->changes, CHANGE_REPLY_CACHE_DELETE, cache);
    if (cache->job)
        cache->job->reply_cache = NULL;
    part_from_client(cache);
    reply_cache_acknowledge(cache, UINT64_MAX);
    table_remove(&cache->space->reply_caches.by_key, &cache->node);
    list_remove(&cache->link);
    list_remove(&cache->away_link);
    list_remove(&cache->change_link);
    free(cache->replies);
    free(cache);
}

void reply_cache_acknowledge(struct reply_cache *cache, uint64_t seq)
{
    if (seq > cache->acknowledged)
        cache->acknowledged = seq;
    while (cache->first < cache->end && cache->replies[cache->first].seq <= seq) {
        const struct cached_reply *reply = &cache->replies[cache->first++];

        answer_detail_free(&reply->answer, reply->detail);
    }
    if (cache->unwritten < cache->first)
        cache->unwritten = cache->first;
    if (cache->first == cache->end && cache->capacity > IDLE_CAPACITY && !cache->job) {
        free(cache->replies);
        cache->replies = NULL;
        cache->first = cache->unwritten = cache->end = cache->capacity = 0;
    }
}

/* Returns the index of the first reply whose number is at least `seq`, or `end`. */
static size_t position_of(const struct reply_cache *cache, uint64_t seq)
{
    size_t low = cache->first;
    size_t high = cache->end;

    if (low < high && cache->replies[high - 1].seq < seq)
        return high;
    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (cache->replies[middle].seq < seq)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct cached_reply *reply_cache_lookup(const struct reply_cache *cache, uint64_t seq)
{
    size_t index = position_of(cache, seq);

    return index < cache->end && cache->replies[index].seq == seq ? &cache->replies[index] : NULL;
}

bool reply_cache_reserve(struct reply_cache *cache, struct result *result)
{
    size_t count = cache->end - cache->first;

    if (count >= CACHED_REPLIES_MAX)
        return REFUSE(result, STATUS_LIMIT, "too many answers have not been acknowledged");
    if (cache->end < cache->capacity)
        return true;
    /* Over half of the array has been acknowledged, so move the rest to the front. */
    if (cache->first > count) {
        memcpy(cache->replies, cache->replies + cache->first, count * sizeof *cache->replies);
        cache->unwritten -= cache->first;
        cache->end = count;
        cache->first = 0;
        return true;
    }

    size_t capacity = 2 * cache->capacity + 4;
    struct cached_reply *replies = realloc(cache->replies, capacity * sizeof *replies);

    if (!replies)
        return REFUSE_NO_MEMORY(result);
    cache->replies = replies;
    cache->capacity = capacity;
    return true;
}

/*
 * A new reply does not ask for a batch of its own. It only has to be on disk no later than the
 * client's next durable change, so it goes into whichever batch comes first.
 */
void reply_cache_add(struct reply_cache *cache, uint64_t seq, bool ephemeral,
                     const struct result *result)
{
    size_t index = position_of(cache, seq);
    struct cached_reply *reply = &cache->replies[index];

    if (seq <= cache->acknowledged || (index < cache->end && reply->seq == seq))
        return;
    assert(cache->end < cache->capacity);
    memmove(reply + 1, reply, (cache->end++ - index) * sizeof *reply);
    *reply = (struct cached_reply){
        .seq = seq,
        .answer = result->answer,
        .detail = answer_detail_keep(result),
        .ephemeral = ephemeral,
    };
    if (cache->unwritten > index)
        cache->unwritten = index;
    if (cache->space->changes.record)
        list_append_once(&cache->space->changes.reply_caches, &cache->change_link);
}

void reply_cache_end_request(struct reply_cache *cache, uint64_t seq, bool ephemeral,
                             const struct result *result)
{
    struct job *job = cache->client->job;

    if (job) {
        job->reply_cache = cache;
        cache->job = job;
        cache->job_seq = seq;
        cache->job_is_ephemeral = ephemeral;
    } else if (result->answer.status != STATUS_WAIT) {
        reply_cache_add(cache, seq, ephemeral, result);
    }
}

void reply_cache_record(struct reply_cache *cache)
{
    list_remove(&cache->change_link);
    if (cache->unwritten == cache->end)
        return;
    changes_note(&cache->space->changes, CHANGE_REPLY_CACHE_PUT, cache);
    cache->unwritten = cache->end;
    cache->stored = true;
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
