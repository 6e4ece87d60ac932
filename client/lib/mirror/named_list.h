/*
 * Lists that are found by a name or a group, in a name tree. A list is made for its first member,
 * and freed when its last member leaves.
 */
#ifndef CLIENT_LIB_MIRROR_NAMED_LIST_H
#define CLIENT_LIB_MIRROR_NAMED_LIST_H

#include "common/name_tree.h"

struct named_list {
    struct name_entry entry;
    struct name_tree *tree;
    struct list members;
};

struct named_member {
    struct list link;
    struct named_list *list;
};

/* Returns false, having changed nothing, without memory. */
bool named_list_append(struct name_tree *tree, struct bytes name, struct named_member *member);
void named_list_remove(struct named_member *member);

#endif
