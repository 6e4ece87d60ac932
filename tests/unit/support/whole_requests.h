/*
 * The core's changing requests, each as one call. A request is first prepared and abandoned, and
 * only then prepared again and applied. So every test that makes one also shows that an abandoned
 * plan leaves nothing behind.
 */
#ifndef TESTS_UNIT_SUPPORT_WHOLE_REQUESTS_H
#define TESTS_UNIT_SUPPORT_WHOLE_REQUESTS_H

#include "daemon/core/clock/clock.h"
#include "daemon/core/clock/clock_advance.h"
#include "daemon/core/queue/dead_tasks.h"
#include "daemon/core/queue/queue_settings.h"
#include "daemon/core/queue/task_request.h"
#include "daemon/core/space.h"
#include "daemon/core/timer/timer_change.h"
#include "daemon/core/timer/timer_set.h"
#include "daemon/core/timer/timer_shift.h"

/* The body of a function that has `caller` and `result`. The rehearsal uses up no ids. */
#define CARRY_OUT(prepare, ...)                                                                    \
    uint64_t next_id = caller->space->core->next_id;                                               \
    struct result rehearsal;                                                                       \
    struct plan plan;                                                                              \
    result_init(&rehearsal);                                                                       \
    plan_init(&plan, caller);                                                                      \
    prepare(&plan, __VA_ARGS__, &rehearsal);                                                       \
    plan_abandon(&plan);                                                                           \
    caller->space->core->next_id = next_id;                                                        \
    plan_init(&plan, caller);                                                                      \
    prepare(&plan, __VA_ARGS__, result);                                                           \
    plan_apply(&plan, result)

static inline void timer_set(struct client *caller, const struct set_request *request,
                             struct result *result)
{
    CARRY_OUT(timer_set_prepare, request);
}

static inline void timer_cancel(struct client *caller, const struct cancel_request *request,
                                struct result *result)
{
    CARRY_OUT(timer_cancel_prepare, request);
}

static inline void timer_shift(struct client *caller, const struct shift_request *request,
                               struct result *result)
{
    CARRY_OUT(timer_shift_prepare, request);
}

static inline void timer_pause(struct client *caller, const struct pause_request *request,
                               struct result *result)
{
    CARRY_OUT(timer_pause_prepare, request);
}

static inline void timer_resume(struct client *caller, struct target target, struct result *result)
{
    CARRY_OUT(timer_resume_prepare, target);
}

static inline void timer_fire_now(struct client *caller, struct target target, bool last,
                                  struct result *result)
{
    CARRY_OUT(timer_fire_prepare, target, last);
}

static inline void clock_create(struct client *caller, const struct clock_create_request *request,
                                struct result *result)
{
    CARRY_OUT(clock_create_prepare, request);
}

static inline void clock_scale(struct client *caller, struct target target, int64_t scale,
                               struct result *result)
{
    CARRY_OUT(clock_scale_prepare, target, scale);
}

static inline void clock_scale_for(struct client *caller, struct target target, int64_t scale,
                                   int64_t for_ns, struct result *result)
{
    CARRY_OUT(clock_scale_for_prepare, target, scale, for_ns);
}

static inline void clock_hold(struct client *caller, struct bytes name, bool held,
                              struct result *result)
{
    CARRY_OUT(clock_hold_prepare, name, 0, held);
}

static inline void clock_pause(struct client *caller, struct target target, bool paused,
                               struct result *result)
{
    CARRY_OUT(clock_pause_prepare, target, paused);
}

static inline void clock_remove(struct client *caller, struct target target, bool force,
                                struct result *result)
{
    CARRY_OUT((name_is_group(target.name) ? clock_remove_group_prepare : clock_remove_prepare),
              target, force);
}

static inline void clock_tick(struct client *caller, struct target target, int64_t dt_ns,
                              uint64_t frames, struct result *result)
{
    CARRY_OUT(clock_tick_prepare, target, dt_ns, frames);
}

static inline void clock_advance(struct client *caller, struct target target, int64_t by_ns,
                                 enum advance_mode mode, struct result *result)
{
    CARRY_OUT(clock_advance_prepare, target, by_ns, mode);
}

static inline void task_push(struct client *caller, const struct push_request *request,
                             struct result *result)
{
    CARRY_OUT(task_push_prepare, request);
}

static inline void task_import(struct client *caller, const struct import_request *request,
                               struct result *result)
{
    CARRY_OUT(task_import_prepare, request);
}

static inline void task_report(struct client *caller, const struct report_request *request,
                               struct result *result)
{
    CARRY_OUT(task_report_prepare, request);
}

static inline void task_cancel_by_id(struct client *caller, uint64_t id, struct bytes reason,
                                     struct result *result)
{
    CARRY_OUT(task_cancel_prepare, id, reason);
}

static inline void task_retry(struct client *caller, uint64_t id, struct result *result)
{
    CARRY_OUT(task_retry_prepare, id);
}

static inline void queue_set(struct client *caller, const struct queue_set_request *request,
                             struct result *result)
{
    CARRY_OUT(queue_set_prepare, request);
}

static inline void queue_pause(struct client *caller, struct bytes name, bool paused,
                               struct result *result)
{
    CARRY_OUT(queue_pause_prepare, name, paused);
}

static inline void dead_tasks(struct client *caller, const struct dead_tasks_request *request,
                              struct result *result)
{
    CARRY_OUT(dead_tasks_prepare, request);
}

static inline void queue_clear(struct client *caller, struct bytes name, struct bytes reason,
                               struct result *result)
{
    CARRY_OUT(queue_clear_prepare, name, reason);
}

#endif
