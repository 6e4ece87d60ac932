/*
 * Checks a request to set a timer, and finds the owner, clock and cron expression that it refers
 * to. The rules that need no space are in proto/timer_spec.h, which `timerctl import` uses too.
 */
#ifndef DAEMON_CORE_TIMER_TIMER_VALIDATE_H
#define DAEMON_CORE_TIMER_TIMER_VALIDATE_H

#include "daemon/core/timer/timer_set.h"

/* A request that has passed, with what it refers to. */
struct checked_set {
    const struct set_request *request;
    struct client *owner; /* the caller, or the durable owner if the request has a queue */
    struct clock *clock;
    enum timer_source source;
    enum unit unit;
    struct repeat repeat; /* holds a reference to its `cached_cron`, if it has one */
    bool dated;
};

/*
 * Fills in `set`, or refuses and returns false. `clock` is NULL for a request. For a timer from the
 * store it is that timer's clock, and only the structure is checked. Afterwards, release
 * `set->repeat.cached_cron` with cron_cache_release.
 */
bool timer_validate(struct checked_set *set, struct client *caller, struct clock *clock,
                    const struct set_request *request, struct result *result);

/*
 * Refuses an update that would change the clock, unit, queue or kind of schedule of `timer`, or
 * leave it no period. If the name is free, `timer` is NULL, and it refuses a timer whose dates have
 * all passed.
 */
bool timer_validate_update(const struct checked_set *set, const struct timer *timer,
                           struct result *result);

/* Refuses a state that a timer with this `repeat` cannot be in. */
bool timer_check_progress(const struct timer_progress *progress, struct repeat repeat,
                          struct result *result);

#endif
