#include "common/table.h"

#include <stdbool.h>
#include <stdlib.h>

#include "common/prefetch.h"

enum {
    MIN_CAPACITY = 8,
    SPLITS_AHEAD = 32,
    PREFETCHED_DEPTH = 4,
    MERGES_AHEAD = 32,
    /* Shrinking starts at a quarter full, and must outpace the removals that cause it. */
    SPARSE = 4,
    MERGES_PER_REMOVAL = SPARSE + 1,
};

void table_free(struct table *table)
{
    free(table->buckets);
    *table = (struct table){0};
}

static uint32_t bucket_index(const struct table *table, uint32_t hash)
{
    uint32_t index = hash & table->mask;

    return index <= table->last ? index : index & (table->mask >> 1);
}

static struct table_node **bucket_of(struct table *table, uint32_t hash)
{
    return table->buckets ? &table->buckets[bucket_index(table, hash)] : &table->only;
}

static struct table_node *first_with_hash(struct table_node *node, uint32_t hash)
{
    while (node && node->hash != hash)
        node = node->next;
    return node;
}

struct table_node *const *table_bucket(const struct table *table, uint32_t hash)
{
    return bucket_of((struct table *)table, hash);
}

struct table_node *table_find(const struct table *table, uint32_t hash)
{
    return first_with_hash(*table_bucket(table, hash), hash);
}

void table_find_many(const struct table *table, const uint32_t *hashes, struct table_node **nodes,
                     size_t count)
{
    for (size_t i = 0; i < count; i++)
        prefetch_line(table_bucket(table, hashes[i]));
    for (size_t i = 0; i < count; i++)
        prefetch_line(nodes[i] = *table_bucket(table, hashes[i]));
    for (bool searching = true; searching;) {
        searching = false;
        for (size_t i = 0; i < count; i++) {
            if (nodes[i] && nodes[i]->hash != hashes[i]) {
                prefetch_line(nodes[i] = nodes[i]->next);
                searching = true;
            }
        }
    }
}

struct table_node *table_find_next(const struct table_node *node)
{
    return first_with_hash(node->next, node->hash);
}

/*
 * This is quick at any size: realloc remaps a large block instead of copying it, and the new
 * buckets are not touched until they are used.
 */
static bool resize(struct table *table, uint32_t capacity)
{
    struct table_node **buckets = realloc(table->buckets, capacity * sizeof(struct table_node *));

    if (!buckets)
        return false;
    if (!table->buckets)
        buckets[0] = table->only;
    table->buckets = buckets;
    table->capacity = capacity;
    return true;
}

static void link_node(struct table *table, struct table_node *node)
{
    struct table_node **bucket = bucket_of(table, node->hash);

    node->next = *bucket;
    *bucket = node;
}

static void link_chain(struct table *table, struct table_node *chain)
{
    while (chain) {
        struct table_node *next = chain->next;

        link_node(table, chain);
        chain = next;
    }
}

/*
 * Buckets are split in order, so the next ones are known. The nearer a bucket's turn is, the deeper
 * into its chain this prefetches.
 */
static void prefetch_next_splits(struct table_node *const *source)
{
    for (int depth = 0; depth < PREFETCHED_DEPTH; depth++) {
        const struct table_node *node =
            source[SPLITS_AHEAD - depth * SPLITS_AHEAD / PREFETCHED_DEPTH];

        for (int passed = 0; node && passed < depth; passed++)
            node = node->next;
        if (node)
            prefetch_line(node);
    }
}

/*
 * Adds one bucket, which takes over some nodes of an older bucket. Without memory it does nothing.
 */
static void split_bucket(struct table *table)
{
    if (table->last + 1 >= table->capacity) {
        uint32_t capacity = table->capacity ? 2 * table->capacity : MIN_CAPACITY;

        if (capacity == 0 || !resize(table, capacity))
            return;
    }
    if (++table->last > table->mask)
        table->mask = 2 * table->mask + 1;

    struct table_node **source = &table->buckets[table->last & (table->mask >> 1)];
    struct table_node *chain = *source;

    if (source + SPLITS_AHEAD < &table->buckets[table->last])
        prefetch_next_splits(source);
    *source = NULL;
    table->buckets[table->last] = NULL;
    link_chain(table, chain);
}

/* Removes the last bucket. Its nodes go back to the bucket that it was split from. */
static void merge_bucket(struct table *table)
{
    struct table_node *chain = table->buckets[table->last];

    if (table->last > MERGES_AHEAD)
        prefetch_line(table->buckets[table->last - MERGES_AHEAD]);
    if (--table->last <= table->mask >> 1)
        table->mask >>= 1;
    link_chain(table, chain);
    if (table->capacity > MIN_CAPACITY && table->last < table->capacity / SPARSE)
        (void)resize(table, table->capacity / 2);
}

void table_insert(struct table *table, struct table_node *node, uint32_t hash)
{
    node->hash = hash;
    link_node(table, node);
    if (++table->count > (size_t)table->last + 1)
        split_bucket(table);
}

void table_remove(struct table *table, struct table_node *node)
{
    struct table_node **link = bucket_of(table, node->hash);

    while (*link != node)
        link = &(*link)->next;
    *link = node->next;
    table->count--;
    for (int i = 0; i < MERGES_PER_REMOVAL && table->count < table->last / SPARSE; i++)
        merge_bucket(table);
}
