/* Checking a request to set a timer, and finding what it refers to. */
#ifndef DAEMON_CORE_TIMER_TIMER_VALIDATE_H
#define DAEMON_CORE_TIMER_TIMER_VALIDATE_H

#include "daemon/core/timer/timer_set.h"

struct checked_set {
    const struct set_request *request;
    struct client *owner;
    struct clock *clock;
    enum timer_source source;
    enum unit unit;
    struct repeat repeat; /* with a reference to any calendar */
    bool dated;
};

/*
 * Refuses what makes no sense. `clock` is for a timer from the store, and otherwise NULL. Release
 * the order either way.
 */
bool timer_validate(struct checked_set *set, struct client *caller, struct clock *clock,
                    const struct set_request *request, struct result *result);

/* Refuses an update that would change too much. `timer` is NULL if the name is free. */
bool timer_validate_update(const struct checked_set *set, const struct timer *timer,
                           struct result *result);

/* Refuses an amount that is negative, or longer than 100 years. */
bool timer_check_amount(const struct clock *clock, enum unit unit, const char *what, int64_t amount,
                        struct result *result);

/* Refuses a state that a timer of this repeat state cannot be in. */
bool timer_check_progress(const struct timer_progress *progress, struct repeat repeat,
                          struct result *result);

#endif
