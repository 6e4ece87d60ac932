/*
 * The request that makes a timer, and the rules for a name that is taken (`if_exists`).
 *
 * The same code makes a timer that is imported (the request has `past`), and one that the store or
 * a reconnecting client restores (it has `progress`). proto/timer_spec.h has the request, and
 * timer_validate.c checks it.
 */
#ifndef DAEMON_CORE_TIMER_TIMER_SET_H
#define DAEMON_CORE_TIMER_TIMER_SET_H

#include "daemon/core/plan.h"
#include "daemon/core/timer/timer.h"

/*
 * The exact state of a timer that is restored. The fields are as in struct timer and struct repeat.
 */
struct timer_progress {
    uint64_t id;
    int64_t due;
    int64_t since_ns;
    int64_t after_ns; /* only if `has_after` */
    /* Only if `has_seen`: the clock's reading when the client last heard of the timer. */
    int64_t seen_ns;
    uint64_t n;
    uint64_t dropped;
    uint64_t applied_through;
    unsigned pause_count; /* a client only knows whether this is above 0 */
    bool has_after;
    bool has_seen;
    bool paused;
    bool finished;
    bool has_had_shift; /* as in struct timer */
};

/*
 * Plans the request (see plan.h). The answer has the id and phase of the timer that has the name
 * afterwards.
 */
void timer_set_prepare(struct plan *plan, const struct set_request *request, struct result *result);

/*
 * Makes a durable timer from a stored record, in place of `old`, which may be NULL. Refuses and
 * returns false if the record is not valid, or without memory.
 */
bool timer_restore(struct clock *clock, const struct set_request *request, struct timer *old,
                   struct result *result);

/* Overwrites a timer's state, except for its id. Call timer_reschedule afterwards. */
void timer_set_progress(struct timer *timer, const struct timer_progress *progress);

/* ---- Checking the request (timer_validate.c) ------------------------------------------------- */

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
 * whose count would leave it no period.
 */
bool timer_validate_update(const struct checked_set *set, const struct timer *timer,
                           struct result *result);

/*
 * Refuses, with STATUS_TOO_LATE, a dated timer that has no period left. `timer` is the one that the
 * request has made, and `continues` says that it updates an older one.
 */
bool timer_validate_dates(const struct checked_set *set, const struct timer *timer, bool continues,
                          struct result *result);

/* Refuses a state that a timer with this `repeat` cannot be in. */
bool timer_check_progress(const struct timer_progress *progress, struct repeat repeat,
                          struct result *result);

#endif
