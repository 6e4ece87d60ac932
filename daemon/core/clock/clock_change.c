#include "daemon/core/clock/clock_change.h"

#include "daemon/core/sched/client_timeline.h"
#include "daemon/core/space.h"
#include "daemon/core/timer/group_op.h"

void clock_begin_change(struct clock *clock)
{
    group_ops_save_reading(clock);
}

void clock_end_change(struct clock *clock)
{
    struct changes *changes = &clock->space->changes;

    timeline_refresh(clock->time);
    if (clock->ticks)
        timeline_refresh(clock->ticks);
    client_timelines_note_change(clock);
    if (clock->durable && changes->record) {
        clock->changed_in = changes->open;
        list_append_once(&changes->clocks, &clock->change_link);
        changes_note(changes, CHANGE_PENDING, NULL);
    }
}

static void set_speed(const struct client *by, struct clock *clock, int64_t scale, bool paused)
{
    if (scale == clock->time->slope.scale && paused == clock->time->stopped)
        return;
    if (paused == clock->time->stopped)
        history_note_clock(clock, by, ACTION_SCALED, scale);
    else
        history_note_clock(clock, by, paused ? ACTION_PAUSED : ACTION_RESUMED, 0);
    clock_begin_change(clock);
    clock_anchor(clock, clock_read(clock));
    clock->time->slope.scale = scale;
    clock_set_stopped(clock, paused);
    clock_review_heartbeat(clock);
    clock_end_change(clock);
}

static void apply_scale(struct plan *plan, struct result *result)
{
    (void)result;
    set_speed(plan->caller, plan->clock.clock, plan->clock.scale, plan->clock.clock->time->stopped);
}

void clock_scale_prepare(struct plan *plan, struct target target, int64_t scale,
                         struct result *result)
{
    plan->clock.clock = clock_resolve_to_change(plan->caller, target, result);
    plan->clock.scale = scale;
    if (plan->clock.clock && clock_check_scale(scale, result))
        plan->apply = apply_scale;
}

static void apply_pause(struct plan *plan, struct result *result)
{
    (void)result;
    set_speed(plan->caller, plan->clock.clock, plan->clock.clock->time->slope.scale,
              plan->clock.paused);
}

void clock_pause_prepare(struct plan *plan, struct target target, bool paused,
                         struct result *result)
{
    plan->clock.clock = clock_resolve_to_change(plan->caller, target, result);
    plan->clock.paused = paused;
    if (plan->clock.clock)
        plan->apply = apply_pause;
}

void clocks_skip_downtime(struct space *space, struct moment stopped)
{
    struct moment now = space->now;

    space_set_time(space, stopped);
    list_for_each(clock, &space->clocks.freezing, struct clock, freezing_link) {
        clock_begin_change(clock);
        clock->time->slope.anchor = clock_now(clock);
        clock->time->slope.parent_anchor = clock->parent ? clock_now(clock->parent) : 0;
    }
    space_set_time(space, now);
    /* A parent is older than its children, and so has been set right before them. */
    list_for_each(clock, &space->clocks.freezing, struct clock, freezing_link) {
        clock->time->slope.parent_anchor = clock->parent ? clock_now(clock->parent) : 0;
        clock_end_change(clock);
    }
}
