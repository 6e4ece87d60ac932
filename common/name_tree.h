/*
 * The index of objects by name: timers, clocks, queues, pauses and watches each have a name tree.
 * Each group is a node, so a lookup costs at most one keyed hash for each segment, and a walk over
 * a group costs only what the group holds. A group exists for as long as it has members.
 *
 * An entry may itself be named by a group's path ("a/b/" or "/"). That is how settings, pauses and
 * subscriptions attach to a group. All paths given here must be valid (see name.h). The tree owns
 * its groups, and the caller owns the entries.
 */
#ifndef COMMON_NAME_TREE_H
#define COMMON_NAME_TREE_H

#include "common/hash.h"
#include "common/list.h"
#include "common/name.h"
#include "common/pool.h"
#include "common/table.h"

/* The most entries that can cover one name: "/", a group for each segment, and the name itself. */
enum {
    NAME_COVERING_MAX = NAME_SEGMENTS_MAX + 2
};

/*
 * The first field of each struct that has a name. Only the last segment of the name is stored,
 * right behind that struct. name_entry_path() collects the rest from the groups.
 */
struct name_entry {
    struct table_node node;
    struct name_group *group; /* that holds it; NULL before it is inserted, and for the root */
    struct name_entry *next;  /* in that group */
    struct name_entry **link; /* the pointer that points here */
};

struct name_group {
    struct name_entry entry;
    struct name_entry *members;
};

struct name_tree {
    struct name_group root;
    struct table table; /* the members of all large groups, by group and segment */
    struct hash_key key;
    struct list walks; /* that are under way */
    struct pool *pool; /* for its groups and entries; NULL for malloc */
    size_t
        group_size; /* raise it to make each group a zeroed struct that starts with a name_group */
    size_t count;   /* of entries, without the groups */
};

/*
 * A position in a group, which stays valid however the tree changes. An entry that is there for the
 * whole walk is visited exactly once. An entry that comes or goes meanwhile is visited at most
 * once.
 */
struct name_walk {
    struct list link;
    struct name_group *group;
    struct name_entry *next;
};

/* `key` should be random. The tree must not be moved. */
void name_tree_init(struct name_tree *tree, struct hash_key key);

/* Frees the index of a tree that has no entries left. */
void name_tree_free(struct name_tree *tree);

/*
 * Allocates a zeroed struct of `size` bytes that starts with a name_entry for `path`, with `tail`
 * more bytes at name_entry_tail. Release it with free. NULL without memory.
 */
void *name_entry_new(size_t size, struct bytes path, size_t tail);

/*
 * As name_entry_new(), but from the tree's pool. The entry is not in the tree yet. Release it with
 * name_entry_free(); free() also does, if the tree has no pool.
 */
void *name_entry_new_in(struct name_tree *tree, size_t size, struct bytes path, size_t tail);
void name_entry_free(struct name_entry *entry);

/* The extra bytes that were allocated with the entry. */
char *name_entry_tail(const struct name_entry *entry);

/* Spells out the path of an entry that is in a tree, with a 0 byte, in `buffer`. */
struct bytes name_entry_path(const struct name_entry *entry, char buffer[static NAME_SIZE]);

/*
 * Puts an entry into the tree. `path` must be the path that the entry was made for, and no other
 * entry may have it. Returns 0, or -ENOMEM if a group could not be made.
 */
int name_tree_insert(struct name_tree *tree, struct bytes path, struct name_entry *entry);

/* Does name_entry_new_in(), without a tail, and name_tree_insert(). NULL without memory. */
void *name_tree_add(struct name_tree *tree, struct bytes path, size_t size);

/*
 * These take `entry` out of the tree without freeing it, and cannot fail. `replacement` must have
 * been made for the same path. It takes the entry's place, in any walk too.
 */
void name_tree_remove(struct name_tree *tree, struct name_entry *entry);
void name_tree_replace(struct name_tree *tree, struct name_entry *entry,
                       struct name_entry *replacement);

/* The struct that starts with the entry for `path`, or NULL. */
void *name_tree_find(const struct name_tree *tree, struct bytes path);

/*
 * Prefetches the lookups of up to PREFETCH_BATCH paths, which need not be valid. Each guess is
 * NULL, or an entry that most likely has the path.
 */
void name_tree_guess(const struct name_tree *tree, const struct bytes *paths, void **guesses,
                     size_t count);

/*
 * These prefetch what is needed to spell out an entry's path and to remove the entry. The second
 * reads what the first has fetched, so call it a while later.
 */
void name_entry_prefetch_around(const struct name_entry *entry);
void name_entry_prefetch_group(const struct name_tree *tree, const struct name_entry *entry);

/* Some entry, or NULL if the tree is empty. It is for loops that empty a tree. */
void *name_tree_any(const struct name_tree *tree);

/* The group with this path, or NULL if nothing is in it. */
struct name_group *name_tree_group(struct name_tree *tree, struct bytes path);

/*
 * Fills in the entries that are named by `path` or by a group that holds `path`, shortest name
 * first. Returns how many there are.
 */
size_t name_tree_covering(const struct name_tree *tree, struct bytes path,
                          void *entries[static NAME_COVERING_MAX]);

/*
 * A walk visits all entries below a group, or the one entry of a name that is not a group.
 * name_walk_next() returns NULL at the end, and the caller may remove the entry that it returns. A
 * walk that has not reached its end must be stopped; stopping it twice is harmless.
 */
void name_walk_start(struct name_walk *walk, struct name_tree *tree, struct bytes path);
void *name_walk_next(struct name_walk *walk);
void name_walk_stop(struct name_walk *walk);

#endif
