/*
 * Listings: every request that reads rows, such as `ls`, `history` and `why`.
 *
 * A listing is a position that stays valid while the space changes, and is read a step at a time,
 * so that a million rows do not stall other clients. An object that exists throughout appears
 * exactly once. An object that comes or goes meanwhile may or may not appear.
 */
#ifndef DAEMON_CORE_INSPECT_LISTING_H
#define DAEMON_CORE_INSPECT_LISTING_H

#include "daemon/core/inspect/history_entry.h"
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
    LIST_VERDICTS,   /* verdict_entry */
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
    /* These two filters are for tasks. */
    int task_state; /* an enum task_state, or 0 for any */
    struct bytes reason;
    /* These filters are for timers. Tasks and the history take a limit too. */
    struct bytes clock;
    struct bytes queue;
    enum timer_phase phase;
    bool has_due_within;
    bool has_limit;
    int64_t due_within_ns;
    uint32_t limit;
};

struct listing;
struct queue;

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

/* ---- The first N rows (top_n.c) -------------------------------------------------------------- */

/* A timer's place in the order. It is kept by name, because the timer may end before it is read. */
struct rank {
    int tier;
    int32_t priority;
    int64_t key; /* the order within the tier */
    uint64_t id;
    uint64_t owner_id;
    char name[NAME_SIZE];
};

struct top_n;

/* Makes an empty ranking that keeps `limit` timers. Release it with free(). NULL without memory. */
struct top_n *top_n_new(uint32_t limit);

/* Considers a timer for the ranking. */
void top_n_offer(struct top_n *top_n, const struct timer *timer);

/* Considers a task, by its id alone. Returns false if neither it nor a later task can rank. */
bool top_n_offer_task(struct top_n *top_n, uint64_t id);

/* After the last offer, returns the ranked timers one by one, in order, and then NULL. */
const struct rank *top_n_next(struct top_n *top_n);

/* ---- The forecast (due_histogram.c) ---------------------------------------------------------- */

/* Zero it to start. All three series begin now, so a timer may be counted in each of them. */
struct due_histogram {
    uint64_t seconds[60];
    uint64_t minutes[60];
    uint64_t hours[24];
    uint64_t later;   /* timers that are due in 24 hours or more */
    uint64_t stopped; /* timers that time alone will not fire, such as paused ones */

    /*
     * Where the count has got to. Owners and their heaps may change between steps, so the position
     * is kept as ids and an index, and not as pointers.
     */
    uint64_t owner_id;
    uint64_t clock_id; /* 0 for the owner's first client timeline */
    uint32_t slot;
    uint64_t running; /* timers counted so far */
};

/* Counts a bounded number of timers. Returns false once the histogram is complete. */
__attribute__((nonnull)) bool due_histogram_step(struct due_histogram *histogram,
                                                 struct space *space);

/* ---- Causes (why.c) -------------------------------------------------------------------------- */

enum {
    CAUSE_TEXT_SIZE = 3072
};

/* An explanation. Its pointers are valid until the space next changes. */
struct cause {
    enum object object;
    uint64_t id;
    const struct name_entry *entry; /* the name of the timer, or of the queue */
    const struct client *owner;     /* of a timer; NULL for a queue or a task */
    const char *word;               /* a static string, such as "no_worker" */
    size_t size;                    /* of `text` */
    char text[CAUSE_TEXT_SIZE];
};

/* Each of these three fills in `cause`, and cannot fail. */
void why_timer(struct cause *cause, const struct timer *timer);
void why_task(struct cause *cause, const struct task *task);
void why_queue(struct cause *cause, struct queue *queue);

/*
 * Whether the task waits for nothing but work to be done: it is running, or will start as soon as
 * the workers have finished what they have. `advance --settle` waits for such tasks.
 */
bool why_is_only_work(const struct task *task);

#endif
