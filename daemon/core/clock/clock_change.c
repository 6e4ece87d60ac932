/*
 * Changes to how a clock runs: its scale, its pause, and the time that it skips while the daemon is
 * down. Any change to a clock's reading or speed goes between group_ops_save_reading and
 * clock_note_change.
 */
#include "daemon/core/clock/clock.h"
#include "daemon/core/sched/client_timeline.h"
#include "daemon/core/space.h"
#include "daemon/core/timer/group_op.h"

void clock_note_change(struct clock *clock)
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

static void apply_speed(struct plan *plan)
{
    struct clock *clock = plan->clock.clock;
    int64_t scale = plan->clock.scale;
    bool paused = plan->clock.paused;

    if (paused == clock->time->stopped)
        history_note_clock(clock, plan->caller, ACTION_SCALED, scale);
    else
        history_note_clock(clock, plan->caller, paused ? ACTION_PAUSED : ACTION_RESUMED, 0);
    group_ops_save_reading(clock);
    clock_anchor(clock, clock_read(clock));
    clock->time->slope.scale = scale;
    clock_set_stopped(clock, paused);
    clock_review_heartbeat(clock);
    clock_note_change(clock);
}

static void plan_speed(struct plan *plan, struct clock *clock, int64_t scale, bool paused)
{
    plan->clock.clock = clock;
    plan->clock.scale = scale;
    plan->clock.paused = paused;
    if (scale != clock->time->slope.scale || paused != clock->time->stopped)
        plan->apply = apply_speed;
}

void clock_scale_prepare(struct plan *plan, struct target target, int64_t scale,
                         struct result *result)
{
    struct clock *clock = clock_resolve_to_change(plan->caller, target, result);

    if (clock && clock_check_scale(scale, result))
        plan_speed(plan, clock, scale, clock->time->stopped);
}

void clock_pause_prepare(struct plan *plan, struct target target, bool paused,
                         struct result *result)
{
    struct clock *clock = clock_resolve_to_change(plan->caller, target, result);

    if (clock)
        plan_speed(plan, clock, clock->time->slope.scale, paused);
}

void clocks_skip_downtime(struct space *space, struct moment stopped)
{
    struct moment now = space->now;

    space_set_time(space, stopped);
    list_for_each(clock, &space->clocks.freezing, struct clock, freezing_link) {
        group_ops_save_reading(clock);
        clock->time->slope.anchor = clock_now(clock);
        clock->time->slope.parent_anchor = clock->parent ? clock_now(clock->parent) : 0;
    }
    space_set_time(space, now);
    /* The list is oldest first, so a parent has been corrected before its children read it. */
    list_for_each(clock, &space->clocks.freezing, struct clock, freezing_link) {
        clock->time->slope.parent_anchor = clock->parent ? clock_now(clock->parent) : 0;
        clock_note_change(clock);
    }
}
