/*
 * A listing: a position that stays good while the space changes, and is read a step at a time.
 * Whatever exists throughout appears exactly once.
 */
#ifndef DAEMON_CORE_INSPECT_LISTING_H
#define DAEMON_CORE_INSPECT_LISTING_H

#include "daemon/core/scope.h"

/* The numbers are the protocol's. Each has the struct that its rows are. */
enum list_subject {
    LIST_TIMERS = 1, /* timer */
    LIST_CLOCKS,     /* clock */
    LIST_QUEUES,     /* queue */
    LIST_TASKS,      /* task */
    LIST_PAUSES,     /* pause_flag */
    LIST_CLIENTS,    /* client */
    LIST_HISTORY,    /* happening */
    LIST_CAUSES,     /* cause */
    LIST_SETTINGS,   /* rule */
    LIST_FORECAST,   /* forecast */
};

enum {
    LIST_LIMIT_MAX = 10000
};

struct list_request {
    enum list_subject subject;
    struct target target; /* an absent name is "/" */
    uint64_t task;
    bool has_since; /* history */
    int64_t since_ns;
    /* For timers only, but that history takes a limit too. */
    struct bytes clock;
    struct bytes queue;
    enum timer_phase phase;
    bool has_due_within;
    bool has_limit;
    int64_t due_within_ns;
    uint32_t limit;
};

struct listing;

/* Refuses and returns NULL, also for a single name that nothing has. */
struct listing *listing_open(struct client *caller, const struct list_request *request,
                             struct result *result);

/* It must be closed before its space is freed. */
void listing_close(struct listing *listing);

/*
 * One bounded step. Returns false at the end. Otherwise `*row` is a row, which is lent until the
 * next call into the core, or NULL if this step found none.
 */
bool listing_step(struct listing *listing, void **row);

#endif
