/*
 * The requests that pause and resume a timer or a group of timers.
 *
 * A timer has a pause flag of its own, and each owner can put a flag on a group. A timer is frozen
 * while any flag covers it. A group's flag also covers the timers that are set there later. It is
 * changed at once, and a group operation (group_op.h) then brings each timer's `pause_count` up to
 * date.
 */
#ifndef DAEMON_CORE_TIMER_PAUSE_H
#define DAEMON_CORE_TIMER_PAUSE_H

#include "daemon/core/plan.h"
#include "daemon/core/scope.h"

/*
 * The flag on a group. A durable flag covers everyone's timers, and an ephemeral flag only its
 * owner's.
 */
struct pause_flag {
    struct name_entry entry;
    struct client *owner;
    int32_t min_priority; /* it covers the timers whose priority is at least this */
};

struct pause_request {
    struct target target;
    /* These options are for a group only. */
    bool ephemeral;
    bool has_min_priority;
    int32_t min_priority;
};

/*
 * These plan the requests (see plan.h). The target is a timer, or a group if its name ends in "/".
 * For a group they start a job, whose answer counts the timers.
 */
void timer_pause_prepare(struct plan *plan, const struct pause_request *request,
                         struct result *result);
void timer_resume_prepare(struct plan *plan, struct target target, struct result *result);

/* Returns how many groups' flags cover a timer that has this owner, name and priority. */
unsigned pauses_covering(const struct client *owner, struct bytes name, int32_t priority);

/* Sets a durable flag from the store, without changing any timer. Returns false without memory. */
bool pause_flag_restore(struct space *space, struct bytes group, int32_t min_priority);

/* Frees a flag. It changes no timer, and does not tell the store. */
void pause_flag_free(struct pause_flag *flag);

#endif
