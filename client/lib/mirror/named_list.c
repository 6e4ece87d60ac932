#include "client/lib/mirror/named_list.h"

#include <stdlib.h>

bool named_list_append(struct name_tree *tree, struct bytes name, struct named_member *member)
{
    struct named_list *list = name_tree_find(tree, name);

    if (!list) {
        list = name_tree_add(tree, name, sizeof *list);
        if (!list)
            return false;
        list->tree = tree;
        list_init(&list->members);
    }
    member->list = list;
    list_append(&list->members, &member->link);
    return true;
}

void named_list_remove(struct named_member *member)
{
    struct named_list *list = member->list;

    list_remove(&member->link);
    if (list_is_empty(&list->members)) {
        name_tree_remove(list->tree, &list->entry);
        free(list);
    }
}
