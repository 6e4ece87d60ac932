/*
 * The latest history entries of all spaces, in a fixed amount of memory. It outlasts a space that
 * falls idle. Each shelf is a ring of its own, so a flood of one kind does not push out the others.
 */
#ifndef DAEMON_CORE_INSPECT_HISTORY_H
#define DAEMON_CORE_INSPECT_HISTORY_H

#include "daemon/core/inspect/history_entry.h"
#include "daemon/core/inspect/listing.h"

enum history_category {
    CATEGORY_OPERATORS, /* what they did to clocks, groups and queues, and their pauses of timers */
    CATEGORY_CONTROLS,  /* what others did to durable clocks, groups and queues */
    CATEGORY_TIMERS,
    CATEGORY_TASKS,
    CATEGORY_EPHEMERAL,
    CATEGORIES,
};

struct history;

/* Where an entry is or will be. It stays good, or can be seen to have been overwritten. */
struct history_place {
    uint64_t chunk;
    uint32_t offset;
    enum history_category category;
};

/* Reads all shelves in the order of their entries, up to the last one there was when it started. */
struct history_walk {
    struct history_place next[CATEGORIES];
    uint64_t end;
};

/* Takes about `size` bytes, and at least 160 KiB, as they are used. NULL without memory. */
struct history *history_new(size_t size);
void history_free(struct history *history);

/* `space` tells the spaces apart. */
void history_add(struct history *history, enum history_category category, uint64_t space,
                 const struct history_entry *entry);

/* It may skip entries from before `since_ns`, a date. */
void history_walk_start(struct history_walk *walk, const struct history *history, int64_t since_ns);

/* Returns false at the end. */
bool history_walk_next(struct history_walk *walk, const struct history *history,
                       struct history_place *place);

/* Returns false if the entry is another space's, or gone. It is lent until the next add. */
bool history_read(const struct history *history, struct history_place place, uint64_t space,
                  struct history_entry *entry);

/*
 * Finds the latest entry with the thing, action, id, name and lifetime of `*happening`, which is
 * not a task's, and overwrites that. It looks back only so far that it is quick.
 */
bool history_find_latest(const struct history *history, uint64_t space,
                         struct history_entry *entry);

struct history_query;

/* NULL without memory. */
struct history_query *history_query_new(const struct space *space,
                                        const struct list_request *request);

/* As listing_step. */
bool history_query_step(struct history_query *query, void **row);

#endif
