/*
 * A request to set a timer, free of protobuf, and the rules by which it makes sense.
 *
 * The daemon applies these rules to each Set. `timerctl import` applies them to each line of its
 * input, before it changes anything. So they know nothing of what exists in a daemon: its timers,
 * its quotas and its ids are left to daemon/core/timer.
 */
#ifndef PROTO_TIMER_SPEC_H
#define PROTO_TIMER_SPEC_H

#include "proto/option.h"

/* The values of these two enums are those of Missed and IfExists in timerd.proto. */
enum missed_rule {
    MISSED_MERGE,
    MISSED_ALL,
    MISSED_SKIP,
    MISSED_DELAY,
};

enum if_exists {
    IF_EXISTS_REPLACE,
    IF_EXISTS_KEEP,
    IF_EXISTS_UPDATE,
    IF_EXISTS_FAIL,
};

/* What an imported timer has been through. */
struct timer_past {
    uint64_t id; /* 0 to be given a new one */
    uint64_t n;  /* the periods that it has had */
    bool finished;
    bool first_by_period; /* it was set with no first deadline */
    /* The rest is known only in a move. */
    bool tasks_follow; /* its tasks are created after it, in the same change */
    bool has_left;
    int64_t left;     /* in place of `delay`; negative if the timer is overdue */
    int64_t dt_ns;    /* what its next fire's `dt` has come to */
    uint64_t dropped; /* the periods that were skipped since its last fire */
};

/*
 * Each option of timer_spec.def is a member here, under its `field` name. A number that was not
 * given is 0, and its `has_` flag is false; a text that was not given has NULL data. All text is
 * borrowed.
 */
struct set_request {
    struct bytes name;
#define OPTION(ID, member, field, type, ...) type field;
#include "proto/timer_spec.def"
#define NUMBER(ID, member, field, ...) bool has_##field;
#include "proto/timer_spec.def"
    bool frames;                   /* `delay` and `period` count frames, not nanoseconds */
    bool clock_is_default;         /* if `clock` is not dated, a dated timer goes on "wall" */
    uint64_t tag;                  /* by which the client tracks the timer; 0 if it does not */
    const struct timer_past *past; /* for an import; otherwise NULL */
    /* For a timer that comes back from the store or after a reconnect; otherwise NULL. */
    const struct timer_progress *progress;
    uint64_t clock_id; /* after a reconnect: the durable clock that the timer was on, or 0 */
    /* With `past` or `progress`: the offset of an every-days timer in its cycle (day_cycle.h). */
    int64_t cycle_offset_ns;
    bool has_cycle_offset;
};

#define END_OF_1970_NS (NS_PER_SECOND * 86400 * 365)

/* What the rules need to know about the clock that a timer is to run on. */
struct clock_traits {
    uint32_t fps;       /* 0 for none */
    bool is_ticked;     /* it is a manual clock, or below one */
    bool is_dated;      /* its reading is a date */
    bool suspects_1970; /* it tells the real date, and the timer is new: see timer_spec.c */
};

/* Whether the timer repeats by the local time of a zone. */
static inline bool set_request_has_calendar(const struct set_request *request)
{
    return request->cron.data || request->has_every_days;
}

static inline bool set_request_repeats(const struct set_request *request)
{
    return request->has_period || set_request_has_calendar(request);
}

static inline bool set_request_is_dated(const struct set_request *request)
{
    return request->has_at_ns || request->has_until_ns || set_request_has_calendar(request);
}

/* The clock of a timer that names none. */
static inline const char *timer_default_clock(bool is_dated)
{
    return is_dated ? "wall" : "real";
}

/*
 * Whether a timer is stored, listed and exported with the `value` that it has for an EXTRA_NUMBER.
 * `missed` is the timer's rule for late fires.
 */
static inline bool timer_has_extra(const struct option_spec *spec, int64_t value, unsigned missed)
{
    return spec->goes_with_skip ? missed == MISSED_SKIP : value != spec->default_value;
}

/*
 * Each of these returns whether the request keeps to a part of the rules, and otherwise fills in
 * `broken`. The first checks the options against their ranges and against each other. The second
 * checks them against the clock. The third is for a request that has a `past`.
 */
bool set_request_check(const struct set_request *request, struct broken_rule *broken);
bool set_request_check_clock(const struct set_request *request, const struct clock_traits *clock,
                             struct broken_rule *broken);
bool set_request_check_past(const struct set_request *request, struct broken_rule *broken);

/*
 * Checks `spread` against the shortest period of the request's cron expression. The caller works
 * that out, as this layer does not parse expressions.
 */
bool set_request_check_spread(const struct set_request *request, int64_t shortest_period_ns,
                              struct broken_rule *broken);

#endif
