/* The request that makes a timer, and the rules for a name that is taken. */
#ifndef DAEMON_CORE_TIMER_SET_H
#define DAEMON_CORE_TIMER_SET_H

#include "daemon/core/timer.h"

/* The numbers are the protocol's. */
enum if_exists {
    IF_EXISTS_REPLACE,
    IF_EXISTS_KEEP,
    IF_EXISTS_UPDATE,
    IF_EXISTS_FAIL,
};

/* Where a timer stands, for one that is brought back after a restart. */
struct timer_progress {
    uint64_t id;
    int64_t due;
    int64_t since_ns;
    uint64_t n;
    uint64_t dropped;
    uint64_t settled;
    unsigned holds; /* from a client, only whether there were any */
    bool paused;
    bool finished;
};

struct set_request {
    struct bytes name;
    struct bytes clock;
    struct bytes queue;
    struct bytes payload;
    uint64_t tag;
    uint64_t if_id;
    int64_t delay;
    int64_t period;
    uint64_t count;
    int64_t grace_ns;
    int32_t priority;
    enum missed_rule missed;
    enum if_exists if_exists;
    bool has_delay;
    bool has_period;
    bool has_count;
    bool has_grace;
    bool frames;
    bool paused;
    /* For a client that restores its own timer. */
    const struct timer_progress *progress;
    uint64_t clock_id;
};

void timer_set(struct client *caller, const struct set_request *request, struct result *result);

/* A durable timer from the store, in place of `old`, which may be NULL. Refuses nonsense. */
bool timer_restore(struct clock *clock, const struct set_request *request, struct timer *old,
                   struct result *result);

/* It must be rescheduled afterwards. */
void timer_set_progress(struct timer *timer, const struct timer_progress *progress);

/* Finds the unit that frames or time mean on a clock. Refuses frames if the clock has none. */
bool timer_choose_unit(const struct clock *clock, bool frames, enum unit *unit,
                       struct result *result);

/* Refuses an amount that is negative, or longer than 100 years. */
bool timer_check_amount(const struct clock *clock, enum unit unit, const char *what, int64_t amount,
                        struct result *result);

#endif
