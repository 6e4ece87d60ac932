/*
 * The history: the latest entries (history_entry.h) of all spaces, in a fixed amount of memory, and
 * the query that lists them.
 *
 * The history belongs to the daemon and not to a space, so it outlasts a space that falls idle and
 * is freed. It is not stored. Each category of entry has a ring buffer of its own, so that a flood
 * of one kind does not push out the others.
 */
#ifndef DAEMON_CORE_INSPECT_HISTORY_H
#define DAEMON_CORE_INSPECT_HISTORY_H

#include "daemon/core/inspect/history_entry.h"
#include "daemon/core/inspect/listing.h"

enum history_category {
    CATEGORY_OPERATORS, /* operators' changes to clocks, groups and queues, and their pauses */
    CATEGORY_CONTROLS,  /* other clients' changes to durable clocks, groups and queues */
    CATEGORY_TIMERS,    /* durable timers */
    CATEGORY_TASKS,     /* durable tasks */
    CATEGORY_EPHEMERAL, /* ephemeral objects of all kinds */
    CATEGORIES,
};

struct history;

/*
 * The position of an entry. It is safe to keep, because history_read can tell if the entry has been
 * overwritten.
 */
struct history_place {
    uint64_t chunk;
    uint32_t offset;
    enum history_category category;
};

/*
 * Reads all categories merged, oldest first, up to the last entry that there was when it started.
 */
struct history_walk {
    struct history_place next[CATEGORIES];
    uint64_t end; /* the sequence number of the first entry to leave out */
};

/*
 * Makes a history of about `size` bytes, and at least 160 KiB. The memory becomes resident as it is
 * used. Returns NULL without memory.
 */
struct history *history_new(size_t size);
void history_free(struct history *history);

/*
 * Copies an entry in, overwriting the category's oldest ones if need be. `space` is the space's
 * `history_key`.
 */
void history_add(struct history *history, enum history_category category, uint64_t space,
                 const struct history_entry *entry);

/* Starts a walk. It skips most entries from before the date `since_ns`, but perhaps not all. */
void history_walk_start(struct history_walk *walk, const struct history *history, int64_t since_ns);

/* Sets `*place` to the next entry of any space. Returns false at the end. */
bool history_walk_next(struct history_walk *walk, const struct history *history,
                       struct history_place *place);

/*
 * Reads the entry at `place`, whose texts are valid until the next history_add. Returns false if
 * the entry belongs to another space or has been overwritten.
 */
bool history_read(const struct history *history, struct history_place place, uint64_t space,
                  struct history_entry *entry);

/*
 * Looks for the latest entry that has the object, action, id, name and lifetime of `*entry`, and
 * replaces `*entry` with it. Returns false if there is none. To stay quick, it searches only a few
 * megabytes back, and not among tasks.
 */
bool history_find_latest(const struct history *history, uint64_t space,
                         struct history_entry *entry);

struct history_query;

/*
 * Starts a listing of the history of a name, a group or a task. Release it with free(). Returns
 * NULL without memory.
 */
struct history_query *history_query_new(const struct space *space,
                                        const struct list_request *request);

/* One step of that listing, with the contract of listing_step. A row is a struct history_entry. */
bool history_query_step(struct history_query *query, void **row);

#endif
