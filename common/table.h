/*
 * An intrusive hash table. It grows and shrinks one bucket at a time (linear hashing), so no
 * insertion pauses to rehash. It knows only hashes: callers compare their own keys, and own the
 * nodes.
 *
 * A zeroed table is empty. Insertion cannot fail; without memory, the chains just get longer.
 */
#ifndef COMMON_TABLE_H
#define COMMON_TABLE_H

#include <stddef.h>
#include <stdint.h>

struct table_node {
    struct table_node *next;
    uint32_t hash;
    /* These would be padding. The struct that holds the node may use them; the table does not. */
    uint16_t spare16;
    uint8_t spare8;
    uint8_t flags;
};

struct table {
    struct table_node **buckets; /* NULL: `only` is the one bucket */
    struct table_node *only;
    size_t count;
    uint32_t last;     /* the highest bucket in use */
    uint32_t mask;     /* the least 2^n - 1 that is not below `last` */
    uint32_t capacity; /* of `buckets` */
};

/* Frees the buckets, not the nodes. */
void table_free(struct table *table);

/*
 * The first node with this hash, and the next node with the same hash as `node`. NULL if there is
 * none.
 */
struct table_node *table_find(const struct table *table, uint32_t hash);
struct table_node *table_find_next(const struct table_node *node);

/* Does table_find() for up to PREFETCH_BATCH hashes at once, so that their cache misses overlap. */
void table_find_many(const struct table *table, const uint32_t *hashes, struct table_node **nodes,
                     size_t count);

/* Where the chain for a hash starts, for prefetching. The pointer lasts until the table changes. */
struct table_node *const *table_bucket(const struct table *table, uint32_t hash);

/* `node` must not be in a table. */
void table_insert(struct table *table, struct table_node *node, uint32_t hash);

/* `node` must be in this table. */
void table_remove(struct table *table, struct table_node *node);

#endif
