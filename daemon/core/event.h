/* What the core tells its clients. All that an event points to is lent for the call. */
#ifndef DAEMON_CORE_EVENT_H
#define DAEMON_CORE_EVENT_H

#include "daemon/core/inspect/history_entry.h"
#include "daemon/core/result.h"

struct fire {
    uint64_t timer_id;
    uint64_t n;
    uint64_t missed;
    int64_t due_ns;
    int64_t now_ns;
    int64_t dt_ns;
    int64_t frame;
    bool last;
    bool forced;
    bool counts_frames;
    bool dated; /* its clock is */
};

/* The numbers of these two are the protocol's. */
enum gone_reason {
    GONE_CANCELLED = 1,
    GONE_MISSED,
    GONE_CLOCK_REMOVED,
    GONE_LOST,
    GONE_REPLACED,
};

enum outcome {
    OUTCOME_DONE = 1,
    OUTCOME_DEAD,
    OUTCOME_CANCELLED,
};

enum event_type {
    EVENT_FIRE,
    EVENT_GONE,
    EVENT_TIMER_STATE,
    EVENT_CLOCK_STATE,
    EVENT_GROUP_STATE,
    EVENT_START,
    EVENT_REVOKED,
    EVENT_END,
    EVENT_DRAINED,
    EVENT_OVERRUN,
    EVENT_HISTORY_ENTRY,
    EVENT_PROBE,
    EVENT_ANSWER, /* to the request that became the client's job */
    EVENT_RETRY,  /* the request that got STATUS_WAIT may be made again */
};

struct event {
    enum event_type type;
    bool watched; /* a watch covers it */
    uint64_t watch_tag;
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
            bool own;
        } gone;
        const struct timer *timer_state;
        struct {
            const struct clock *clock;
            bool removed;
            bool unfollowed;
        } clock_state;
        struct {
            const struct pause_flag *flag;
            bool paused;
        } group_state;
        const struct task *start;
        struct {
            const struct task *task;
            struct bytes reason;
            bool reported;
        } revoked;
        struct {
            const struct task *task;
            enum outcome outcome;
            struct bytes text; /* the result, or the reason */
            bool pushed;
        } end;
        const struct queue *drained;
        uint64_t overrun;
        const struct history_entry *history_entry;
        uint64_t probe;
        const struct result *answer;
    };
};

#endif
