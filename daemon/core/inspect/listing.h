/*
 * Listings: every request that reads rows, such as `ls`, `history` and `why`.
 *
 * A listing is a position that stays valid while the space changes, and is read a step at a time,
 * so that a million rows do not stall other clients. An object that exists throughout appears
 * exactly once. An object that comes or goes meanwhile may or may not appear.
 */
#ifndef DAEMON_CORE_INSPECT_LISTING_H
#define DAEMON_CORE_INSPECT_LISTING_H

#include "daemon/core/scope.h"

/* What is listed, and the struct that each row is. The values are those of the protocol. */
enum list_subject {
    LIST_TIMERS = 1, /* timer */
    LIST_CLOCKS,     /* clock */
    LIST_QUEUES,     /* queue */
    LIST_TASKS,      /* task */
    LIST_PAUSES,     /* pause_flag */
    LIST_CLIENTS,    /* client */
    LIST_HISTORY,    /* history_entry */
    LIST_CAUSES,     /* cause */
    LIST_SETTINGS,   /* settings_entry */
    LIST_FORECAST,   /* due_histogram */
};

enum {
    LIST_LIMIT_MAX = 10000
};

struct list_request {
    enum list_subject subject;
    struct target target; /* an absent name is "/" */
    uint64_t task;        /* the id of the one task to show, or 0 */
    bool has_since;       /* only for the history: go back no further than `since_ns` */
    int64_t since_ns;
    /* These filters are for timers. The history takes a limit too. */
    struct bytes clock;
    struct bytes queue;
    enum timer_phase phase;
    bool has_due_within;
    bool has_limit;
    int64_t due_within_ns;
    uint32_t limit;
};

struct listing;

/*
 * Starts a listing, and copies what it needs of the request. Refuses and returns NULL if the
 * request is malformed, or names one object that does not exist.
 */
struct listing *listing_open(struct client *caller, const struct list_request *request,
                             struct result *result);

/* Frees a listing, finished or not. Do so before its space is freed. */
void listing_close(struct listing *listing);

/*
 * Does a bounded amount of work, and returns false at the end of the listing. Otherwise `*row` is
 * the next row, which is valid until the next call into the core, or NULL if this step found none.
 */
bool listing_step(struct listing *listing, void **row);

#endif
