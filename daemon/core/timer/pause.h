/* The pause flags of timers and of groups of timers. */
#ifndef DAEMON_CORE_TIMER_PAUSE_H
#define DAEMON_CORE_TIMER_PAUSE_H

#include "daemon/core/plan.h"
#include "daemon/core/scope.h"

/* On a group. A durable flag covers everyone's timers, and an ephemeral one its owner's. */
struct pause_flag {
    struct name_entry entry;
    struct client *owner;
    int32_t min_priority;
};

struct pause_request {
    struct target target;
    /* For a group only. */
    bool ephemeral;
    bool has_min_priority;
    int32_t min_priority;
};

void timer_pause_prepare(struct plan *plan, const struct pause_request *request,
                         struct result *result);
void timer_resume_prepare(struct plan *plan, struct target target, struct result *result);

/* The number of flags that would cover such a timer. */
unsigned pauses_covering(const struct client *owner, struct bytes name, int32_t priority);

/* A durable flag from the store. Returns false without memory. */
bool pause_flag_restore(struct space *space, struct bytes group, int32_t min_priority);

/* This leaves timers as they are. */
void pause_flag_free(struct pause_flag *flag);

#endif
