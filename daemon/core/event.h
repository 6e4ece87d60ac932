/*
 * The events that the core sends to clients, through the `emit` callback of struct core. The
 * service turns each into a message of the protocol. Whatever an event points to is valid only
 * during that call.
 */
#ifndef DAEMON_CORE_EVENT_H
#define DAEMON_CORE_EVENT_H

#include "daemon/core/inspect/history_entry.h"
#include "daemon/core/result.h"

/* One fire of a timer. Its times are readings of the timer's clock. */
struct fire {
    uint64_t timer_id;
    uint64_t n;      /* the number of the period, from 1 */
    uint64_t missed; /* earlier periods that were merged into this fire, or skipped */
    int64_t due_ns;
    int64_t now_ns;
    int64_t dt_ns; /* the time since the previous fire, without time spent paused */
    int64_t frame;
    bool last;          /* the timer has no further period */
    bool forced;        /* a `fire` request caused it, and not the deadline */
    bool counts_frames; /* the timer counts frames or ticks, and not time */
    bool dated;         /* the clock tells the date */
};

/* Why a timer ended without a last fire. The values are those of the protocol. */
enum gone_reason {
    GONE_CANCELLED = 1,
    GONE_MISSED, /* its last period was skipped for being too late */
    GONE_CLOCK_REMOVED,
    GONE_LOST, /* its client left */
    GONE_REPLACED,
    GONE_PACKED,
};

/* How a task ended. The values are those of the protocol. */
enum outcome {
    OUTCOME_DONE = 1,
    OUTCOME_DEAD,
    OUTCOME_CANCELLED,
};

enum event_type {
    EVENT_FIRE,
    EVENT_GONE,        /* a timer ended without a last fire */
    EVENT_TIMER_STATE, /* a timer's deadline or pause has changed */
    EVENT_CLOCK_STATE, /* a clock that the client follows has changed */
    EVENT_GROUP_STATE, /* another client set or cleared a group's pause flag */
    EVENT_START,       /* the client is given a task */
    EVENT_REVOKED,     /* a task that the client held was taken from it */
    EVENT_END,         /* a task has ended */
    EVENT_DRAINED,     /* the last live task of a watched queue has ended */
    EVENT_OVERRUN,     /* says how many events for its watches were dropped */
    EVENT_HISTORY_ENTRY,
    EVENT_PROBE,  /* asks the client to confirm that it has handled all earlier events */
    EVENT_ANSWER, /* the answer to the request that became the client's job */
    EVENT_RETRY,  /* the request that got STATUS_WAIT may be made again */
};

struct event {
    enum event_type type;
    bool watched; /* one of the client's watches covers it; `watch_tag` is that watch's tag */
    uint64_t watch_tag;
    bool by_own_job; /* EVENT_TIMER_STATE: the owner's own request on a group made the change */
    union {
        struct {
            const struct timer *timer;
            struct bytes name; /* ends in a 0 byte */
            const struct fire *fire;
        } fire;
        struct {
            const struct timer *timer;
            struct bytes name; /* ends in a 0 byte */
            enum gone_reason reason;
            bool own; /* the client's own request ended the timer */
        } gone;
        const struct timer *timer_state;
        struct {
            const struct clock *clock;
            bool removed;
            bool unfollowed; /* the client asked to stop following, and no more states will come */
        } clock_state;
        struct {
            const struct pause_flag *flag;
            bool paused;
        } group_state;
        const struct task *start;
        struct {
            const struct task *task;
            struct bytes reason;
            bool reported; /* another client reported on the task with its token */
        } revoked;
        struct {
            const struct task *task;
            enum outcome outcome;
            struct bytes text; /* the task's result, or the reason for its end */
            bool pushed;       /* the client pushed the task, and asked to be told of its end */
        } end;
        const struct queue *drained;
        uint64_t overrun;
        const struct history_entry *history_entry;
        uint64_t probe;
        const struct result *answer;
    };
};

#endif
