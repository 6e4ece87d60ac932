/*
 * An intrusive, circular, doubly linked list. One type serves as the head of a list and as the link
 * inside each member. Both must be set up with list_init(). Nothing here allocates.
 */
#ifndef COMMON_LIST_H
#define COMMON_LIST_H

#include <stdbool.h>
#include <stddef.h>

/* The struct of type `type` whose field `member` is at `pointer`. */
#define container_of(pointer, type, member)                                                        \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

struct list {
    struct list *next;
    struct list *prev;
};

/* Declares `item`, and runs through the members. The body may remove `item`, but no other. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `type` and `item` are part of a declaration. */
#define list_for_each(item, head, type, member)                                                    \
    for (type * item, *item##_next = list_first(head, type, member);                               \
         ((item) = item##_next) != NULL &&                                                         \
         (item##_next = list_after(head, &(item)->member, type, member), true);)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The first member, the member after `link`, and the last member. NULL if there is none. */
#define list_first(head, type, member) list_after(head, head, type, member)
#define list_after(head, link, type, member)                                                       \
    ((type *)list_holder(head, (link)->next, offsetof(type, member)))
#define list_last(head, type, member)                                                              \
    ((type *)list_holder(head, (head)->prev, offsetof(type, member)))

#ifdef __clang_analyzer__
/* The analyzer cannot tell that removing a member changes the head, and would report false uses. */
void *list_holder(const struct list *head, struct list *link, size_t offset);
#else
static inline void *list_holder(const struct list *head, struct list *link, size_t offset)
{
    return link == head ? NULL : (char *)link - offset;
}
#endif

static inline void list_init(struct list *list)
{
    list->next = list;
    list->prev = list;
}

static inline bool list_is_empty(const struct list *head)
{
    return head->next == head;
}

/* Whether an initialised `link` is in a list. */
static inline bool list_is_linked(const struct list *link)
{
    return link->next != link;
}

/* `link` must not be in a list. If `position` is a head, `link` becomes the last member. */
static inline void list_insert_before(struct list *position, struct list *link)
{
    link->next = position;
    link->prev = position->prev;
    position->prev->next = link;
    position->prev = link;
}

static inline void list_append(struct list *head, struct list *link)
{
    list_insert_before(head, link);
}

/* Leaves `link` initialised, so removing it again does nothing. */
static inline void list_remove(struct list *link)
{
    link->prev->next = link->next;
    link->next->prev = link->prev;
    list_init(link);
}

/* Appends an initialised `link` unless it is in a list. */
static inline void list_append_once(struct list *head, struct list *link)
{
    if (!list_is_linked(link))
        list_append(head, link);
}

/* Moves all members of `from` to the end of `head`. */
static inline void list_append_all(struct list *head, struct list *from)
{
    if (list_is_empty(from))
        return;
    from->next->prev = head->prev;
    head->prev->next = from->next;
    from->prev->next = head;
    head->prev = from->prev;
    list_init(from);
}

/* Appends an initialised `link`, taking it out of any list that it is in. */
static inline void list_move_to_back(struct list *head, struct list *link)
{
    list_remove(link);
    list_append(head, link);
}

#endif
