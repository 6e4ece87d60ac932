/* A timer: where its deadline is kept, how it is frozen, fired and ended. */
#ifndef DAEMON_CORE_TIMER_TIMER_H
#define DAEMON_CORE_TIMER_TIMER_H

#include "daemon/core/sched/client_timeline.h"
#include "daemon/core/timer/cron_cache.h"
#include "proto/timer_spec.h"

/* The numbers are those of Unit in timerd.proto. */
enum unit {
    UNIT_NANOSECONDS,
    UNIT_FRAMES,
    UNIT_TICKS,
};

#define AFTER_NONE TIME_NEVER

enum {
    /* Under MISSED_ALL, the most fires for one stall, and the most tasks that wait. */
    CATCH_UP_MAX = 1000
};

/* What a plain one-shot does without, so that a million of them stay small. */
struct repeat {
    int64_t period; /* a one-shot has neither of these two */
    struct cached_cron *cached_cron;
    uint64_t count; /* 0 for no end */
    uint64_t n;
    uint64_t dropped; /* periods that MISSED_SKIP dropped since the last fire */
    /* The extra options, such as `grace_ns`. A text points into the timer's block, or is absent. */
#define EXTRA(ID, member, field, type, ...) type field;
#include "proto/timer_spec.def"
    /*
     * With a calendar, `due` is the first match after this instant, which is when the timer was set
     * or last fired, or later if it has a start date or was fired early. New rules of its zone
     * start from here. AFTER_NONE if the deadline was given exactly, or it is not known how it came
     * about.
     */
    int64_t after_ns;
};

/*
 * One block holds this, any repeat state, the last segment of the name, the payload, and the text
 * of any extra options.
 */
struct timer {
    struct name_entry entry;
    struct alarm alarm; /* has the id and the priority */
    struct client_timeline *client_timeline;
    /* While it is frozen, these two count from a present of 0; but a dated `due` does not. */
    int64_t due;      /* in `unit` */
    int64_t since_ns; /* where the next fire's dt starts */
    union {
        uint64_t tag;                /* if ephemeral; 0 for none */
        struct queue *queue;         /* if durable; see timer_queue */
        struct in_flight *in_flight; /* instead, if it has one */
    };
    uint64_t applied_through; /* every group operation with an id up to this has been applied */
    uint32_t payload_size;
    uint8_t unit;
    uint8_t missed;
    uint8_t pause_count; /* the number of groups' flags that cover it */
    bool paused : 1;
    bool has_repeat : 1;
    bool delayed : 1;  /* its first deadline was given, rather than taken from the period */
    bool dated : 1;    /* it was set with a date or a calendar */
    bool finished : 1; /* durable, past its last period, and waiting for its tasks */
    bool has_in_flight : 1;
    bool awaits_zone : 1; /* it has come due while its time zone has no rules */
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

static inline bool timer_is_frozen(const struct timer *timer)
{
    return timer->paused || timer->pause_count > 0;
}

/* Whether `due` is what is left, rather than a deadline. */
static inline bool timer_keeps_time_left(const struct timer *timer)
{
    return timer_is_frozen(timer) && !timer->dated;
}

static inline struct bytes timer_payload(const struct timer *timer)
{
    return (struct bytes){name_entry_tail(&timer->entry), timer->payload_size};
}

/* Its own, or that of a plain one-shot. */
static inline struct repeat timer_repeat(const struct timer *timer)
{
    if (timer->has_repeat)
        return timer->repeat[0];
    return (struct repeat){
        .count = 1,
        .n = timer->finished,
#define EXTRA_NUMBER(ID, member, field, type, ...) .field = (type)DEFAULT_OF(__VA_ARGS__),
#include "proto/timer_spec.def"
    };
}

/* Whether it has a calendar whose zone is without rules, so that it cannot fire. */
static inline bool timer_lacks_zone(const struct timer *timer)
{
    const struct cached_cron *cached_cron = timer_repeat(timer).cached_cron;

    return cached_cron && !named_zone_has_rules(cached_cron->zone);
}

/* A reading of its clock, in its unit. */
int64_t timer_position(const struct timer *timer, struct reading reading);

/* What `due` counts against: that position now, or 0 while it keeps its time left. */
int64_t timer_present(const struct timer *timer);

/* The earliest that a change may make it due: not before now, unless it is overdue already. */
int64_t timer_earliest(const struct timer *timer);

/* Until its next fire, and at least 0: in its unit, and as time, which ticks have none of. */
int64_t timer_left(const struct timer *timer);
int64_t timer_left_ns(const struct timer *timer);

enum timer_phase timer_phase(const struct timer *timer);

/* Its key on its timeline, and the call that follows a change to that. */
int64_t timer_deadline(const struct timer *timer);
void timer_reschedule(struct timer *timer);

enum {
    TIMER_PAUSE_COUNT_MAX = 2 * NAME_COVERING_MAX /* its client's flags, and the durable ones */
};

/* The number of its last period. Even one without an end runs out of numbers. */
static inline uint64_t repeat_last(struct repeat repeat)
{
    return repeat.count ? repeat.count : INT64_MAX;
}

/* Changes what holds it still, as of `reading`. */
void timer_set_pauses(struct timer *timer, bool paused, unsigned pause_count,
                      struct reading reading);

/* To follow any change to where it stands. */
void timer_record_state(const struct timer *timer);

/* Adds to the history. `by` may be NULL. */
void timer_note(const struct timer *timer, const struct client *by, enum action action,
                int64_t value);

/* Tells its owner of a change that `by` made, if it tracks the timer or is somebody else. */
void timer_tell_owner(const struct timer *timer, const struct client *by);

/*
 * Applies the group operations and clock removals that are under way and have not reached it yet.
 * Every use of a timer starts with this. Returns NULL if that ended it.
 */
struct timer *timer_apply_pending(struct timer *timer);

/* A settled timer, or NULL. */
struct timer *timer_find(struct client *owner, struct bytes name);

/* The same for a request. Refuses if there is none. */
struct timer *timer_resolve(struct client *caller, struct target target, struct result *result);

/* Refuses unless `if_id` is 0 or the id of `timer`, which may be NULL. */
bool timer_check_id(const struct timer *timer, uint64_t if_id, struct result *result);

/* Refuses a timer that is past its last period. */
bool timer_check_unfinished(const struct timer *timer, struct result *result);

/* Tells those concerned that it ended without a last fire. `by` may be NULL. */
void timer_announce_end(const struct timer *timer, enum gone_reason reason,
                        const struct client *by);

/* Frees one that has no name any more, and one that has; neither tells anybody. */
void timer_release(struct timer *timer);
void timer_free(struct timer *timer);

/* Announces its end and frees it. Its tasks are left alone. */
void timer_end(struct timer *timer, enum gone_reason reason, const struct client *by);

/* Whether a cancel would stop anything: its last fire has not been handed out. */
bool timer_can_be_cancelled(const struct timer *timer);

/* Cancels one that can be. Returns the number of tasks withdrawn. */
uint64_t timer_cancel_one(struct timer *timer, bool keep_fired, const struct client *by);

/* Ends it because its clock is being removed, and withdraws what it fired as a cancel does. */
void timer_lose_clock(struct timer *timer);

/* A review of dated timers that found no memory. See date_change.h. */
enum review_owed {
    REVIEW_NONE,
    REVIEW_ZONES,
    REVIEW_AFTER_RESET,
};

/* See in_flight_index.h. */
struct in_flight_index {
    struct name_tree tree;
    struct list unindexed; /* that belong in the tree, had there been memory */
    size_t count;          /* with those that only their timers hold */
};

struct space_timers {
    struct list group_ops;
    enum review_owed review_owed;
    struct in_flight_index in_flight;
};

void space_timers_init(struct space_timers *timers, const struct core *core);
void space_timers_release(struct space_timers *timers);

#endif
