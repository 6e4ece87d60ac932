#include "common/name_tree.h"

#include <errno.h>
#include <stdlib.h>

#include "common/prefetch.h"

/*
 * Each member of a group has a key. A group's key is its segment with the "/". An entry's key is
 * what follows the last "/" of its path, so it is empty if the path is a group's. The key is stored
 * behind the struct: `node.spare16` holds its offset, and `node.spare8` its size. These are the
 * bits of `node.flags`.
 */
enum {
    IS_GROUP = 1,
    HAS_WALK = 2, /* a walk may be resting on it */
    IS_POOLED = 4,
    /*
     * Most groups have a few members, such as one player's buffs, and their lists are simply
     * searched. Only a group that has had more than UNINDEXED_MAX members is indexed, which means
     * that its members are in the table. Until then the high bits count the members, in units of
     * ONE_MEMBER.
     */
    IS_INDEXED = 8,
    ONE_MEMBER = 16,
    UNINDEXED_MAX = 6,
};

static struct bytes key_of(const struct name_entry *entry)
{
    return (struct bytes){(const char *)entry + entry->node.spare16, entry->node.spare8};
}

/* This compares by hand, because keys are short and memcmp would wait for the next cache line. */
static bool has_key(const struct name_entry *entry, struct bytes key)
{
    struct bytes own = key_of(entry);
    size_t same = 0;

    if (own.size != key.size)
        return false;
    while (same < key.size && own.data[same] == key.data[same])
        same++;
    return same == key.size;
}

/* Takes the next group's key off `rest`. False when only the entry's key remains. */
static bool take_group(struct bytes *rest, struct bytes *key)
{
    size_t size = 0;

    while (size < rest->size && rest->data[size] != '/')
        size++;
    if (size++ == rest->size)
        return false;
    *key = (struct bytes){rest->data, size};
    *rest = (struct bytes){rest->data + size, rest->size - size};
    return true;
}

/* "/" is the root, which is no member of any group. */
static struct bytes below_root(struct bytes path)
{
    return path.data[0] == '/' ? (struct bytes){path.data + 1, 0} : path;
}

static bool is_indexed(const struct name_group *group)
{
    return group->entry.node.flags & IS_INDEXED;
}

/*
 * The last four bytes of a key. A member that is not in the table keeps them in place of a hash, so
 * that a search need not read the keys that differ.
 */
static uint32_t key_ending(struct bytes key)
{
    uint32_t ending = 0;

    for (size_t i = key.size > 4 ? key.size - 4 : 0; i < key.size; i++)
        ending = ending << 8 | (uint8_t)key.data[i];
    return ending;
}

static uint32_t hash_member(const struct name_tree *tree, const struct name_group *group,
                            struct bytes key)
{
    struct hash_key salted = {tree->key.k0 ^ (uintptr_t)group, tree->key.k1};

    return (uint32_t)hash_bytes(salted, key);
}

static struct name_entry *find_member(const struct name_tree *tree, const struct name_group *group,
                                      struct bytes key)
{
    if (!is_indexed(group)) {
        struct name_entry *member = group->members;
        uint32_t ending = key_ending(key);

        while (member && (member->node.hash != ending || !has_key(member, key)))
            member = member->next;
        return member;
    }

    struct table_node *node = table_find(&tree->table, hash_member(tree, group, key));

    for (; node; node = table_find_next(node)) {
        struct name_entry *entry = (struct name_entry *)node;

        if (entry->group == group && has_key(entry, key))
            return entry;
    }
    return NULL;
}

/* Finds the group that would hold the path `rest`, or NULL. Leaves the entry's key in `rest`. */
static struct name_group *descend(const struct name_tree *tree, struct bytes *rest)
{
    struct name_group *group = (struct name_group *)&tree->root;
    struct bytes key;

    if (tree->count == 0)
        return NULL;
    *rest = below_root(*rest);
    while (group && take_group(rest, &key))
        group = (struct name_group *)find_member(tree, group, key);
    return group;
}

void name_tree_init(struct name_tree *tree, struct hash_key key)
{
    *tree = (struct name_tree){.key = key, .group_size = sizeof(struct name_group)};
    tree->root.entry.node.flags = IS_GROUP;
    list_init(&tree->walks);
}

void name_tree_free(struct name_tree *tree)
{
    table_free(&tree->table);
}

static struct name_entry *allocate(struct pool *pool, size_t size, struct bytes key, size_t tail)
{
    struct name_entry *pooled = pool_allocate(pool, size + key.size + tail);
    struct name_entry *entry = pooled ? pooled : malloc(size + key.size + tail);

    if (!entry)
        return NULL;
    memset(entry, 0, size);
    entry->node.flags = pooled ? IS_POOLED : 0;
    entry->node.hash = key_ending(key);
    entry->node.spare16 = (uint16_t)size;
    entry->node.spare8 = (uint8_t)key.size;
    bytes_copy((char *)entry + size, key);
    return entry;
}

static struct bytes last_key(struct bytes path)
{
    size_t start = path.size;

    while (start > 0 && path.data[start - 1] != '/')
        start--;
    return (struct bytes){path.data + start, path.size - start};
}

void *name_entry_new(size_t size, struct bytes path, size_t tail)
{
    return allocate(NULL, size, last_key(path), tail);
}

void *name_entry_new_in(struct name_tree *tree, size_t size, struct bytes path, size_t tail)
{
    return allocate(tree->pool, size, last_key(path), tail);
}

void name_entry_free(struct name_entry *entry)
{
    if (entry->node.flags & IS_POOLED)
        pool_release(entry);
    else
        free(entry);
}

char *name_entry_tail(const struct name_entry *entry)
{
    return (char *)entry + entry->node.spare16 + entry->node.spare8;
}

struct bytes name_entry_path(const struct name_entry *entry, char buffer[static NAME_SIZE])
{
    char *const end = buffer + NAME_BYTES_MAX;
    char *start = end;

    for (; entry->group; entry = &entry->group->entry) {
        struct bytes key = key_of(entry);

        for (size_t left = key.size; left > 0;)
            *--start = key.data[--left];
    }
    if (start == end)
        *--start = '/';
    *end = '\0';
    return (struct bytes){start, (size_t)(end - start)};
}

static void link_member(struct name_entry **link, struct name_entry *entry)
{
    entry->link = link;
    entry->next = *link;
    if (entry->next)
        entry->next->link = &entry->next;
    *link = entry;
}

static void index_member(struct name_tree *tree, struct name_entry *entry)
{
    table_insert(&tree->table, &entry->node, hash_member(tree, entry->group, key_of(entry)));
}

/* New members go first, behind any walk, so that a walk ends however fast the group grows. */
static void add_member(struct name_tree *tree, struct name_group *group, struct name_entry *entry)
{
    entry->group = group;
    link_member(&group->members, entry);
    if (is_indexed(group)) {
        index_member(tree, entry);
        return;
    }
    group->entry.node.flags += ONE_MEMBER;
    if (group->entry.node.flags / ONE_MEMBER <= UNINDEXED_MAX)
        return;
    group->entry.node.flags |= IS_INDEXED;
    for (; entry; entry = entry->next)
        index_member(tree, entry);
}

static void remove_member(struct name_tree *tree, struct name_entry *entry)
{
    *entry->link = entry->next;
    if (entry->next)
        entry->next->link = entry->link;
    if (is_indexed(entry->group))
        table_remove(&tree->table, &entry->node);
    else
        entry->group->entry.node.flags -= ONE_MEMBER;
}

/* Frees `group` if it is empty, and each group above that becomes empty in turn. */
static void prune(struct name_tree *tree, struct name_group *group)
{
    while (!group->members && group->entry.group) {
        struct name_group *parent = group->entry.group;

        remove_member(tree, &group->entry);
        name_entry_free(&group->entry);
        group = parent;
    }
}

int name_tree_insert(struct name_tree *tree, struct bytes path, struct name_entry *entry)
{
    struct name_group *group = &tree->root;
    struct bytes rest = below_root(path);
    struct bytes key;

    while (take_group(&rest, &key)) {
        struct name_entry *member = find_member(tree, group, key);

        if (!member) {
            member = allocate(tree->pool, tree->group_size, key, 0);
            if (!member) {
                prune(tree, group);
                return -ENOMEM;
            }
            member->node.flags |= IS_GROUP;
            add_member(tree, group, member);
        }
        group = (struct name_group *)member;
    }
    add_member(tree, group, entry);
    tree->count++;
    return 0;
}

void *name_tree_add(struct name_tree *tree, struct bytes path, size_t size)
{
    struct name_entry *entry = name_entry_new_in(tree, size, path, 0);

    if (!entry || name_tree_insert(tree, path, entry) == 0)
        return entry;
    name_entry_free(entry);
    return NULL;
}

/* The first entry at or below a member. No group but the root is ever empty. */
static struct name_entry *first_below(struct name_entry *member)
{
    while (member && (member->node.flags & IS_GROUP))
        member = ((struct name_group *)member)->members;
    return member;
}

/* Makes `entry` the next that the walk will return. NULL ends the walk. */
static void rest_on(struct name_walk *walk, struct name_entry *entry)
{
    walk->next = entry;
    if (entry)
        entry->node.flags |= HAS_WALK;
    else
        list_remove(&walk->link);
}

/* Prefetches the member after `entry` and, on entering a group, a part of the next two groups. */
static void prefetch_ahead_of_walk(const struct name_entry *entry, bool entered_group)
{
    const struct name_entry *after_group = entry->group->entry.next;

    prefetch_bytes(entry->next, 2 * CACHE_LINE_BYTES);
    if (!entered_group || !after_group || !(after_group->node.flags & IS_GROUP))
        return;
    prefetch_bytes(((const struct name_group *)after_group)->members, 2 * CACHE_LINE_BYTES);
    prefetch_bytes(after_group->next, CACHE_LINE_BYTES);
}

static void step(struct name_walk *walk)
{
    const struct name_entry *from = walk->next;
    const struct name_entry *member = from;

    if (!walk->group) {
        rest_on(walk, NULL);
        return;
    }
    while (!member->next && member->group != walk->group)
        member = &member->group->entry;
    rest_on(walk, first_below(member->next));
    if (walk->next)
        prefetch_ahead_of_walk(walk->next, member != from);
}

/* `from` is leaving. The walks that rest on it go to its replacement `to`, or else one step on. */
static void move_walks(struct name_tree *tree, const struct name_entry *from, struct name_entry *to)
{
    if (!(from->node.flags & HAS_WALK))
        return;
    list_for_each(walk, &tree->walks, struct name_walk, link) {
        if (walk->next != from)
            continue;
        if (to)
            rest_on(walk, to);
        else
            step(walk);
    }
}

void name_tree_remove(struct name_tree *tree, struct name_entry *entry)
{
    move_walks(tree, entry, NULL);
    remove_member(tree, entry);
    prune(tree, entry->group);
    tree->count--;
}

void name_tree_replace(struct name_tree *tree, struct name_entry *entry,
                       struct name_entry *replacement)
{
    move_walks(tree, entry, replacement);
    remove_member(tree, entry);
    replacement->group = entry->group;
    link_member(entry->link, replacement);
    if (is_indexed(entry->group))
        table_insert(&tree->table, &replacement->node, entry->node.hash);
    else
        entry->group->entry.node.flags += ONE_MEMBER;
}

void *name_tree_find(const struct name_tree *tree, struct bytes path)
{
    const struct name_group *group = descend(tree, &path);

    return group ? find_member(tree, group, path) : NULL;
}

void *name_tree_any(const struct name_tree *tree)
{
    return first_below(tree->root.members);
}

struct name_group *name_tree_group(struct name_tree *tree, struct bytes path)
{
    return descend(tree, &path);
}

size_t name_tree_covering(const struct name_tree *tree, struct bytes path,
                          void *entries[static NAME_COVERING_MAX])
{
    const struct name_group *group = &tree->root;
    struct bytes rest = below_root(path);
    struct bytes key;
    size_t count = 0;

    if (tree->count == 0)
        return 0;
    for (;;) {
        if ((entries[count] = find_member(tree, group, bytes_of(""))))
            count++;
        if (!take_group(&rest, &key))
            break;
        group = (const struct name_group *)find_member(tree, group, key);
        if (!group)
            return count;
    }
    if (rest.size > 0 && (entries[count] = find_member(tree, group, rest)))
        count++;
    return count;
}

void name_walk_start(struct name_walk *walk, struct name_tree *tree, struct bytes path)
{
    list_append(&tree->walks, &walk->link);
    if (name_is_group(path)) {
        walk->group = name_tree_group(tree, path);
        rest_on(walk, walk->group ? first_below(walk->group->members) : NULL);
    } else {
        walk->group = NULL;
        rest_on(walk, name_tree_find(tree, path));
    }
}

void *name_walk_next(struct name_walk *walk)
{
    struct name_entry *entry = walk->next;

    if (entry)
        step(walk);
    return entry;
}

void name_walk_stop(struct name_walk *walk)
{
    if (walk->next)
        rest_on(walk, NULL);
}

/*
 * One lookup of name_tree_guess(). It pauses wherever it may have to wait for memory, so that a
 * batch of lookups can wait together. It compares hashes but no keys, so it may be wrong.
 */
struct probe {
    struct bytes rest;
    struct table_node *const *bucket; /* to be read next, or NULL */
    struct name_entry *entry;         /* to be looked at next */
    uint32_t hash;
    bool indexed;
    bool wants_group;
};

static void probe_group(const struct name_tree *tree, struct probe *probe,
                        const struct name_group *group)
{
    struct bytes key = probe->rest;

    probe->wants_group = take_group(&probe->rest, &key);
    probe->indexed = is_indexed(group);
    probe->hash = probe->indexed ? hash_member(tree, group, key) : key_ending(key);
    probe->bucket = probe->indexed ? table_bucket(&tree->table, probe->hash) : NULL;
    probe->entry = group->members;
    prefetch_line(probe->bucket);
}

/* Returns false once `entry` is the guess. */
static bool probe_step(const struct name_tree *tree, struct probe *probe)
{
    struct name_entry *entry = probe->entry;

    if (probe->bucket) {
        probe->entry = (struct name_entry *)*probe->bucket;
        probe->bucket = NULL;
    } else if (entry && (entry->node.hash != probe->hash ||
                         probe->wants_group != (entry->node.flags & IS_GROUP))) {
        probe->entry = probe->indexed ? (struct name_entry *)entry->node.next : entry->next;
    } else if (entry && probe->wants_group) {
        probe_group(tree, probe, (struct name_group *)entry);
    } else {
        return false;
    }
    prefetch_bytes(probe->entry, CACHE_LINE_BYTES);
    return true;
}

void name_tree_guess(const struct name_tree *tree, const struct bytes *paths, void **guesses,
                     size_t count)
{
    struct probe probes[PREFETCH_BATCH];
    uint8_t active[PREFETCH_BATCH];
    size_t left = 0;

    for (size_t i = 0; i < count; i++) {
        guesses[i] = NULL;
        probes[i].rest = paths[i];
        if (paths[i].size > 0) {
            probe_group(tree, &probes[i], &tree->root);
            active[left++] = (uint8_t)i;
        }
    }
    while (left > 0) {
        size_t kept = 0;

        for (size_t i = 0; i < left; i++) {
            if (probe_step(tree, &probes[active[i]]))
                active[kept++] = active[i];
            else
                guesses[active[i]] = probes[active[i]].entry;
        }
        left = kept;
    }
}

void name_entry_prefetch_around(const struct name_entry *entry)
{
    prefetch_bytes(entry->group, CACHE_LINE_BYTES);
    prefetch_line(entry->link);
    prefetch_bytes(entry->next, sizeof *entry);
    pool_prefetch_release(entry);
}

void name_entry_prefetch_group(const struct name_tree *tree, const struct name_entry *entry)
{
    const struct name_group *group = entry->group;

    /* Only as its last member does the entry take the group with it. */
    if (group->members == entry && !entry->next && group->entry.group) {
        name_entry_prefetch_around(&group->entry);
        prefetch_line(table_bucket(&tree->table, group->entry.node.hash));
    }
}
