/* This handle's ephemeral timers: their callbacks, their deadlines, and their one end. */
#ifndef CLIENT_LIB_MIRROR_TIMERS_H
#define CLIENT_LIB_MIRROR_TIMERS_H

#include "client/lib/delivery.h"

struct timer {
    struct record record;
    struct table_node by_name;
    struct list link; /* in the live, finishing or ended ones */
    timerd_fire_fn *on_fire;
    timerd_timer_end_fn *on_end;
    void *data;

    struct mirrored_clock *clock;          /* NULL until the set is answered */
    struct held_fire_list *held_fire_list; /* its fires that are kept back, or NULL */
    uint64_t id;
    int64_t due; /* what is left, while it is frozen or not answered */
    int64_t since_ns;
    int64_t seen_ns;  /* TimerState.now_ns */
    int64_t after_ns; /* TimerState.after_ns, or TIME_NEVER */
    uint64_t n;
    uint64_t dropped;

    /* As it was set. The name is followed by the payload, and by the rare options: see timers.c. */
    int64_t period;
    uint64_t count;
    uint32_t rare_size; /* of the packed rare options; 0 if it has none */
    uint32_t payload_size;
    int32_t priority;
    uint8_t missed;
    uint8_t end_reason; /* set once the daemon no longer has it */
    bool own_end : 1;
    bool answered : 1;
    bool replaces : 1;
    bool delayed : 1;
    bool frames : 1;
    bool frozen : 1;
    bool paused : 1;
    bool pooled : 1;
    bool dated : 1;
    bool has_cron : 1;
    uint8_t name_size;
    char name[];
};

static inline struct bytes timer_name(const struct timer *timer)
{
    return (struct bytes){timer->name, timer->name_size};
}

static inline bool timer_lacks_callback(const struct timer *timer)
{
    return !timer->on_fire && !timer->on_end;
}

/* One that belongs to nobody yet: discard it, or pass it to timers_add. NULL without memory. */
struct timer *timer_new(timerd *td, const Timerd__Set *set, const timerd_timer_options *options);
void timer_discard(struct timer *timer);

void timers_add(timerd *td, struct timer *timer, uint64_t tag);

/* Finishes adding, which is done in batches. It is due before any event is handled. */
void timers_index_newest(timerd *td);

void timers_on_answer(timerd *td, const Timerd__Answer *answer);

/* Appends the request that brings it back, if the daemon had it. Returns false without memory. */
bool timers_restore_one(timerd *td, const struct timer *timer);

enum handling timers_on_fire(timerd *td, const Timerd__Fire *fire, struct delivery *delivery);
enum handling timers_on_gone(timerd *td, const Timerd__Gone *gone);
void timers_on_state(timerd *td, uint64_t tag, const Timerd__TimerState *state);

/* Makes an event of delivery->fire. After a last fire, call timers_finish once it has been seen. */
void timers_deliver_fire(timerd *td, struct timer *timer, struct delivery *delivery);
void timers_finish(timerd *td, struct timer *timer);
void timers_finish_all(timerd *td);

/* Drops the fires that it has kept back. Its end is reported next. */
void timers_end(timerd *td, struct timer *timer, timerd_end_reason reason, bool own);

/* After the link has gone. Returns false if none is left. */
bool timers_end_one(timerd *td);

/* Makes an event of one end, and frees its timer. Returns false if there is none. */
bool timers_report_end(timerd *td, struct delivery *delivery);

void timers_prefetch(const timerd *td, uint32_t *hashes, size_t count);

#endif
