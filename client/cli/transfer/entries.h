/* Entries of one kind, kept with their text, to be sorted and searched. */
#ifndef CLIENT_CLI_TRANSFER_ENTRIES_H
#define CLIENT_CLI_TRANSFER_ENTRIES_H

#include "client/cli/transfer/entry.h"

/* Zeroed is empty. Adding and sorting move the entries, but not their text. */
struct entries {
    struct entry *at;
    size_t count;
    size_t capacity;
    struct text_block *texts; /* the newest */
};

#define for_each_entry(name, entries)                                                              \
    for (struct entry * (name) = (entries)->at;                                                    \
         (name) && (name) < (entries)->at + (entries)->count; (name)++)

/* Copies the entry and its text. */
void entries_add(struct entries *entries, const struct entry *entry);
void entries_free(struct entries *entries);

/* Orders for entries_sort. Equal names and ids go by line. */
typedef int entry_order(const void *a, const void *b);
entry_order entry_by_line;
entry_order entry_by_name;
entry_order entry_by_id; /* of tasks or timers */

void entries_sort(struct entries *entries, entry_order *order);

/* They must be sorted by name. NULL if there is none. */
struct entry *entries_find(const struct entries *entries, const char *name);

/* Of a task or a timer; 0 if it has none. */
int64_t entry_id(const struct entry *entry);

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
