/*
 * Things by name, in a tree of groups. A lookup costs at most one keyed hash for each segment, and
 * a walk costs what its group holds. Groups come and go with their members.
 *
 * An entry may be named by a group's path ("a/b/" or "/"). That is how settings, flags and
 * subscriptions attach to a group. All paths given here must be valid (see name.h).
 */
#ifndef COMMON_NAME_TREE_H
#define COMMON_NAME_TREE_H

#include "common/hash.h"
#include "common/list.h"
#include "common/name.h"
#include "common/pool.h"
#include "common/table.h"

/* "/", a group for each segment, and the name itself. */
enum {
    NAME_COVERING_MAX = NAME_SEGMENTS_MAX + 2
};

/* The first member of what is named. Its last segment is stored behind that struct. */
struct name_entry {
    struct table_node node;
    struct name_group *group;
    struct name_entry *next;
    struct name_entry **link; /* the pointer that points here */
};

struct name_group {
    struct name_entry entry;
    struct name_entry *members;
};

struct name_tree {
    struct name_group root;
    struct table table;
    struct hash_key key;
    struct list walks;
    struct pool *pool; /* for its groups; NULL for malloc */
    size_t group_size;
    size_t count; /* of entries, without the groups */
};

/*
 * A position in a group that stays good however the tree changes. An entry that is there for the
 * whole walk is visited once; one that comes or goes meanwhile, at most once.
 */
struct name_walk {
    struct list link;
    struct name_group *group;
    struct name_entry *next;
};

/* `key` should be random. The tree must not be moved. */
void name_tree_init(struct name_tree *tree, struct hash_key key);

/* Groups made from now on are zeroed structs of this size, which start with a name_group. */
void name_tree_set_group_size(struct name_tree *tree, size_t size);

/* The tree must be empty. */
void name_tree_free(struct name_tree *tree);

/*
 * Allocates a zeroed struct of `size` bytes that starts with a name_entry for `path`, with `tail`
 * more bytes at name_entry_tail. Release it with free. NULL without memory.
 */
void *name_entry_new(size_t size, struct bytes path, size_t tail);

/* The same from the tree's pool. Release it with name_entry_free; free does too if there is none.
 */
void *name_entry_new_in(struct name_tree *tree, size_t size, struct bytes path, size_t tail);
void name_entry_free(struct name_entry *entry);

char *name_entry_tail(const struct name_entry *entry);

/* Spells out the path of an entry that is in a tree, with a 0 byte, in `buffer`. */
struct bytes name_entry_path(const struct name_entry *entry, char buffer[static NAME_SIZE]);

/* `path` must be free, and the one that the entry was made for. Returns 0 or -ENOMEM. */
int name_tree_insert(struct name_tree *tree, struct bytes path, struct name_entry *entry);

/* name_entry_new_in and name_tree_insert at once, without a tail. NULL without memory. */
void *name_tree_add(struct name_tree *tree, struct bytes path, size_t size);

/* Neither frees the entry that leaves. A replacement has the same path, and takes its place. */
void name_tree_remove(struct name_tree *tree, struct name_entry *entry);
void name_tree_replace(struct name_tree *tree, struct name_entry *entry,
                       struct name_entry *replacement);

/* Lookups return the struct that starts with the entry, or NULL. */
void *name_tree_find(const struct name_tree *tree, struct bytes path);

/*
 * Prefetches the lookups of up to PREFETCH_BATCH paths, which need not be valid. Each guess is
 * NULL, or an entry that most likely has the path.
 */
void name_tree_guess(const struct name_tree *tree, const struct bytes *paths, void **guesses,
                     size_t count);

/* Prefetch what spelling and removing an entry need. The second follows the first, a while later.
 */
void name_entry_prefetch_around(const struct name_entry *entry);
void name_entry_prefetch_group(const struct name_tree *tree, const struct name_entry *entry);

/* Any entry: removing these until there is none empties the tree. */
void *name_tree_any(const struct name_tree *tree);

/* The group with this path, or NULL if nothing is in it. */
struct name_group *name_tree_group(struct name_tree *tree, struct bytes path);

/* The entries named by `path` or by a group that holds it, shortest first. Returns how many. */
size_t name_tree_covering(const struct name_tree *tree, struct bytes path,
                          void *entries[static NAME_COVERING_MAX]);

/*
 * Walks a group, or the one entry of a name that is not a group. The entry that next returns may be
 * removed. A walk that has not returned NULL must be stopped; stopping twice is harmless.
 */
void name_walk_start(struct name_walk *walk, struct name_tree *tree, struct bytes path);
void *name_walk_next(struct name_walk *walk);
void name_walk_stop(struct name_walk *walk);

#endif
