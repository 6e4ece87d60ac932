/*
 * A timer: its data, how its deadline is kept and frozen, how it is found, and how it ends.
 *
 * An ephemeral timer belongs to a client and fires to it as an event. A durable timer belongs to
 * the durable owner and fires into a queue as a task (in_flight.h). timer_set.h makes timers,
 * timer_fire.c fires them, and timer_change.h has the other requests.
 *
 * Group operations and removals of clocks reach timers in slices. So any code that comes upon a
 * timer must call timer_apply_pending before using it, as timer_find and timer_resolve do.
 */
#ifndef DAEMON_CORE_TIMER_TIMER_H
#define DAEMON_CORE_TIMER_TIMER_H

#include "daemon/core/sched/client_timeline.h"
#include "daemon/core/timer/cron_cache.h"
#include "proto/timer_spec.h"

/* What a timer counts. The values are those of the protocol. */
enum unit {
    UNIT_NANOSECONDS,
    UNIT_FRAMES, /* frames of a clock that has `fps` */
    UNIT_TICKS,  /* ticks of a manual clock, which are the frames of a clock without `fps` */
};

#define AFTER_NONE TIME_NEVER

enum {
    /* Under MISSED_ALL, the most fires for one stall, and the most tasks that wait. */
    CATCH_UP_MAX = 1000,
    /* The most flags that cover a timer: each group above it may have an ephemeral and a durable
     * one. */
    TIMER_PAUSE_COUNT_MAX = 2 * NAME_COVERING_MAX,
};

/*
 * The part that a timer has only if it repeats or has an extra option. A plain one-shot does
 * without it, so that a million of them stay small.
 */
struct repeat {
    int64_t period;                  /* in the timer's unit; 0 for a cron timer or a one-shot */
    struct cached_cron *cached_cron; /* NULL unless it is a cron timer, which holds a reference */
    uint64_t count;                  /* how many periods it has in all; 0 for no end */
    uint64_t n;                      /* how many periods have passed */
    uint64_t dropped;                /* periods that MISSED_SKIP dropped since the last fire */
    /*
     * For a cron timer, `due` is the first match after this instant, and is worked out from here
     * again when the zone's rules change. The instant is when the timer was set or last fired, or
     * later if it has a start date or was fired early. It is AFTER_NONE if the deadline was given
     * exactly, or if it is not known how the deadline came about.
     */
    int64_t after_ns;
};

/* The part that a timer has only if one of its extra options is not at its default. */
struct extras {
    /* The options, such as `grace_ns`. A text points into the timer's block, or is absent. */
#define EXTRA(ID, member, field, type, ...) type field;
#include "proto/timer_spec.def"
    int64_t spread_offset_ns; /* how late `spread_ns` makes the fires of this timer */
};

/*
 * One allocation holds this struct, a struct repeat if `has_repeat`, a struct extras if
 * `has_extras`, the last segment of the name, the payload, and the texts of any extra options.
 * There may be millions, so every byte counts.
 */
struct timer {
    struct name_entry entry;
    struct alarm alarm; /* has the timer's id and priority; it is always on the timer's timeline */
    struct client_timeline *client_timeline; /* leads to its owner and its clock */
    /*
     * The next deadline, in `unit`. While the timer is frozen, `due` and `since_ns` are relative to
     * the present, so that they need no update as the clock runs. But the `due` of a dated timer
     * always stays a date. It includes any spread, unlike timer_scheduled.
     */
    int64_t due;
    int64_t since_ns; /* the reading from which the next fire's `dt` counts */
    union {
        /* If ephemeral: sent back with its events; 0 if the client does not track it. */
        uint64_t tag;
        struct queue *queue;         /* if durable, with a reference; read it through timer_queue */
        struct in_flight *in_flight; /* if `has_in_flight`, in place of `queue` */
    };
    uint64_t applied_through; /* every group operation with an id up to this has been applied */
    uint32_t payload_size;
    uint8_t unit;
    uint8_t pause_count; /* how many groups' pause flags cover it */
    uint8_t missed : 2;  /* an enum missed_rule */
    bool paused : 1;     /* its own pause flag */
    bool has_repeat : 1;
    bool has_extras : 1; /* this implies `has_repeat` */
    bool delayed : 1;    /* its first deadline was given, rather than taken from the period */
    bool dated : 1;      /* it was set with a date or a cron expression */
    bool finished : 1; /* it is durable, has had its last period, and waits for its tasks to end */
    bool has_in_flight : 1;
    bool awaits_zone : 1; /* it has come due while its time zone has no rules */
    /* It was restored with a group's shift in it, so the resend of that shift must spare it. */
    bool has_had_shift : 1;
    struct repeat repeat[];
};

static inline struct client *timer_owner(const struct timer *timer)
{
    return timer->client_timeline->client;
}

static inline struct clock *timer_clock(const struct timer *timer)
{
    return timer->client_timeline->clock;
}

/* Returns the timeline that the timer's alarm is on. */
static inline struct timeline *timer_timeline(const struct timer *timer)
{
    return timer->unit == UNIT_TICKS ? timer->client_timeline->ticks : timer->client_timeline->time;
}

static inline bool timer_is_durable(const struct timer *timer)
{
    return client_is_durable(timer_owner(timer));
}

static inline uint64_t timer_tag(const struct timer *timer)
{
    return timer_is_durable(timer) ? 0 : timer->tag;
}

/* Whether a pause flag covers the timer. A pause of its clock does not count. */
static inline bool timer_is_frozen(const struct timer *timer)
{
    return timer->paused || timer->pause_count > 0;
}

/* Whether `due` holds the time left, rather than a deadline. */
static inline bool timer_keeps_time_left(const struct timer *timer)
{
    return timer_is_frozen(timer) && !timer->dated;
}

static inline struct bytes timer_payload(const struct timer *timer)
{
    return (struct bytes){name_entry_tail(&timer->entry), timer->payload_size};
}

/*
 * Returns a copy of the timer's repeat state, or for a plain one-shot the values that describe it.
 */
static inline struct repeat timer_repeat(const struct timer *timer)
{
    if (timer->has_repeat)
        return timer->repeat[0];
    return (struct repeat){.count = 1, .n = timer->finished};
}

/* Returns the timer's extra options, or their defaults if it has none. */
static inline struct extras timer_extras(const struct timer *timer)
{
    const void *after_repeat = timer->repeat + timer->has_repeat;

    if (timer->has_extras)
        return *(const struct extras *)after_repeat;
    return (struct extras){
#define EXTRA_NUMBER(ID, member, field, type, ...) .field = (type)DEFAULT_OF(__VA_ARGS__),
#include "proto/timer_spec.def"
    };
}

/* Returns the next deadline as it is scheduled, before the spread makes it later. */
static inline int64_t timer_scheduled(const struct timer *timer)
{
    return time_subtract(timer->due, timer_extras(timer).spread_offset_ns);
}

/* Returns the latest `due` that the timer's `until` allows, or TIME_NEVER if it has none. */
static inline int64_t timer_latest(const struct timer *timer)
{
    return time_add(timer_extras(timer).until_ns, timer_extras(timer).spread_offset_ns);
}

/* Whether this is a cron timer whose zone has no rules, so that it cannot fire. */
static inline bool timer_lacks_zone(const struct timer *timer)
{
    const struct cached_cron *cached_cron = timer_repeat(timer).cached_cron;

    return cached_cron && !named_zone_has_rules(cached_cron->zone);
}

/* Converts a reading of the timer's clock to the timer's unit. */
int64_t timer_position(const struct timer *timer, struct reading reading);

/* Returns "now" on the scale of `due`: the clock's position, or 0 if timer_keeps_time_left. */
int64_t timer_present(const struct timer *timer);

/*
 * Returns the earliest `due` that a change may give the timer: now, unless it is overdue already.
 */
int64_t timer_earliest(const struct timer *timer);

/* Returns what is left until the next fire, in the timer's unit, and at least 0. */
int64_t timer_left(const struct timer *timer);

/* Like timer_left, but converts frames to nanoseconds. Ticks have no length, and stay ticks. */
int64_t timer_left_ns(const struct timer *timer);

/*
 * Returns the real time until the next fire, at the present speeds of the timer's clocks. It is
 * TIME_NEVER if time alone will not fire the timer, as when it is paused or its clock is manual.
 */
int64_t timer_eta(const struct timer *timer);

/* These put timer_left, with its unit, and timer_eta into an answer. */
void timer_answer_left(const struct timer *timer, struct answer *answer);
void timer_answer_eta(const struct timer *timer, struct answer *answer);

enum timer_phase timer_phase(const struct timer *timer);

/* Returns the timer's key on its timeline, which is TIME_NEVER while it cannot fire. */
int64_t timer_deadline(const struct timer *timer);

/* Moves the timer's alarm to timer_deadline. Call it after any change to what that depends on. */
void timer_reschedule(struct timer *timer);

/*
 * Returns the timer's `due` after a shift by `amount` at the clock's `reading`. A shift moves no
 * deadline to before that reading, but one that is overdue already may stay where it is.
 */
int64_t timer_shifted_due(const struct timer *timer, int64_t amount, struct reading reading);

/*
 * Gives the timer a new `due`, but at most timer_latest, at the request of `by`. It tells the store
 * and the owner.
 */
void timer_move_deadline(struct timer *timer, int64_t due, const struct client *by);

/* Returns the number of the last period. For a timer without an end, that is the highest number. */
static inline uint64_t repeat_last(struct repeat repeat)
{
    return repeat.count ? repeat.count : INT64_MAX;
}

/*
 * Sets the timer's own flag and its count of groups' flags. If that freezes or thaws the timer, it
 * does so as of the clock's `reading`, and reschedules it.
 */
void timer_set_pauses(struct timer *timer, bool paused, unsigned pause_count,
                      struct reading reading);

/*
 * Gives the store the state of a durable timer. Call it after a change to its deadline or pauses.
 */
void timer_record_state(const struct timer *timer);

/* Adds an entry about the timer to the history. `by` is the client that acted, or NULL. */
void timer_note(const struct timer *timer, const struct client *by, enum action action,
                int64_t value);

/*
 * Sends the owner the timer's state after a change that `by` made, which may be NULL. An owner that
 * made the change itself is told only if it tracks the timer.
 */
void timer_tell_owner(const struct timer *timer, const struct client *by);

/*
 * Applies the group operations and the removal of a clock that are under way and have not reached
 * the timer yet. Returns the timer, or NULL if that freed it.
 */
struct timer *timer_apply_pending(struct timer *timer);

/* Returns the owner's timer of this name, after timer_apply_pending, or NULL. */
struct timer *timer_find(struct client *owner, struct bytes name);

/*
 * Like timer_find, for a request's target. Refuses and returns NULL unless exactly one timer
 * matches.
 */
struct timer *timer_resolve(struct client *caller, struct target target, struct result *result);

/* Checks a request's `if_id`: refuses unless that is 0 or the id of `timer`, which may be NULL. */
bool timer_check_id(const struct timer *timer, uint64_t if_id, struct result *result);

/* Refuses, with STATUS_TOO_LATE, a timer that has had its last period. */
bool timer_check_unfinished(const struct timer *timer, struct result *result);

/*
 * Tells the owner, the watchers and the history that the timer is ending without a last fire. `by`
 * is the client that ended it, or NULL.
 */
void timer_announce_end(const struct timer *timer, enum gone_reason reason,
                        const struct client *by);

/* Frees a timer that is not in its owner's tree and has no in-flight set. Nobody is told. */
void timer_release(struct timer *timer);

/* Takes a timer out of its owner's tree and frees it. The store is told, but no client. */
void timer_free(struct timer *timer);

/* Announces the timer's end, and frees it. The tasks that it has fired go on. */
void timer_end(struct timer *timer, enum gone_reason reason, const struct client *by);

/* Whether a cancel would stop anything: the timer's last fire has not been handed to a worker. */
bool timer_can_be_cancelled(const struct timer *timer);

/*
 * Cancels and frees a timer that can be cancelled. Unless `keep_fired` is set, it also withdraws
 * the timer's tasks that no worker has seen, and returns their number.
 */
uint64_t timer_cancel_one(struct timer *timer, bool keep_fired, const struct client *by);

/* Frees a timer whose clock is being removed, and withdraws its tasks as a cancel does. */
void timer_lose_clock(struct timer *timer);

/* Which review of dated timers could not start for lack of memory. See date_change.h. */
enum review_owed {
    REVIEW_NONE,
    REVIEW_ZONES,
    REVIEW_AFTER_RESET,
};

/* Finds the in-flight sets that have no timer. See in_flight.h. */
struct in_flight_index {
    struct name_tree tree;
    struct list unindexed; /* sets that belong in the tree, but found no memory there */
    size_t count;          /* all sets, including those that only their timers point to */
};

/* The timers' part of a space. The timers themselves are in their owners' trees of names. */
struct space_timers {
    struct list group_ops; /* the pauses, resumes and shifts of groups that are under way */
    enum review_owed review_owed;
    struct in_flight_index in_flight;
};

void space_timers_init(struct space_timers *timers, const struct core *core);
void space_timers_release(struct space_timers *timers);

/* ---- Firing (timer_fire.c) ------------------------------------------------------------------- */

/*
 * Fires, skips or holds back a timer whose alarm is due. That may free it. Returns the timer if
 * another of its periods is due too, and otherwise NULL.
 */
struct timer *timer_on_alarm(struct timer *timer);

/*
 * Fires the timer's next period now, which may free the timer. It cannot fail. For a durable timer,
 * `reserved` is a task from in_flight_new_task, which this uses or frees. For an ephemeral timer it
 * is NULL.
 */
void timer_force(struct timer *timer, bool last, struct task *reserved);

#endif
