/*
 * What an unanswered request will do to this handle's own timers, if it is applied.
 *
 * Requests are read back from the outbox and indexed only when a fire arrives while they are
 * unanswered, so a cancel costs nothing extra unless it races with one.
 */
#ifndef CLIENT_LIB_MIRROR_CLAIMS_H
#define CLIENT_LIB_MIRROR_CLAIMS_H

#include "client/lib/link/outbox.h"
#include "client/lib/mirror/timers.h"

enum action {
    ACTION_NONE,
    ACTION_CANCEL,
    ACTION_REPLACE,
    ACTION_PAUSE,
    ACTION_RESUME,
    ACTION_FIRE,
};

struct effect {
    enum action action;
    uint64_t seq;
    bool on_clock;      /* `name` is a clock's, and it means all that is on and below it */
    struct bytes name;  /* otherwise a timer's or a group's */
    struct bytes clock; /* absent for any */
    uint64_t if_id;
    int32_t min_priority;
};

/* It borrows from the request. */
struct effect effect_of(const timerd *td, const Timerd__Request *request);
bool effect_covers(const struct effect *effect, const struct timer *timer);

/*
 * Whether an unanswered request may end or pause the timer: 1, 0 or -ENOMEM. For one with fires
 * kept back a resume counts too, so that those of a whole group are let go together.
 */
int claims_cover(timerd *td, const struct timer *timer);

/* For a request that is being answered. */
void claims_remove(struct slot *slot);

void claims_free(timerd *td);

#endif
