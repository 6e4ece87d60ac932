/*
 * Changes to how a clock runs: its scale, its pause, its holders, and the time that it skips while
 * the daemon is down. Any change to a clock's reading or speed goes between group_ops_save_reading
 * and clock_note_change.
 *
 * A scale with `--for` is a bend in the clock's timeline (sched/timeline.h). The bend is at a fixed
 * reading of the parent, so nothing that stops or moves only the clock itself affects it.
 */
#include <assert.h>
#include <stdio.h>

#include "common/calendar/amount.h"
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

/* Anchors the clock at its present reading, from which the new speed is to count. */
static void begin_speed_change(struct clock *clock)
{
    group_ops_save_reading(clock);
    clock_anchor(clock, clock_read(clock));
}

static void end_speed_change(struct clock *clock)
{
    clock_review_stop(clock);
    clock_review_heartbeat(clock);
    clock_note_change(clock);
}

static void apply_scale(struct plan *plan)
{
    struct clock *clock = plan->clock.clock;

    history_note_clock(clock, plan->caller, ACTION_SCALED, plan->clock.scale);
    begin_speed_change(clock);
    timeline_drop_bend(clock->time);
    clock->time->slope.scale = plan->clock.scale;
    end_speed_change(clock);
}

void clock_scale_prepare(struct plan *plan, struct target target, int64_t scale,
                         struct result *result)
{
    struct clock *clock = clock_resolve_to_change(plan->caller, target, result);

    if (!clock || !clock_check_scale(scale, result))
        return;

    struct speed speed = clock_speed(clock);

    plan->clock.clock = clock;
    plan->clock.scale = scale;
    if (scale != speed.scale || speed.left_ns > 0)
        plan->apply = apply_scale;
}

static void apply_scale_for(struct plan *plan)
{
    struct clock *clock = plan->clock.clock;
    struct bend bend =
        bend_in(clock_now(clock->parent), plan->clock.for_ns, timeline_bend(clock->time).scale);
    char duration[DURATION_SIZE];
    char remark[sizeof "for " + DURATION_SIZE];

    snprintf(remark, sizeof remark, "for %s", duration_format(plan->clock.for_ns, duration));
    history_remark_clock(clock, plan->caller, ACTION_SCALED, plan->clock.scale, remark);
    begin_speed_change(clock);
    (void)timeline_set_bend(clock->time, clock, bend); /* it has a bend, so this takes no memory */
    clock->time->slope.scale = plan->clock.scale;
    end_speed_change(clock);
}

static void abandon_scale_for(struct plan *plan)
{
    if (timeline_bend(plan->clock.clock->time).at == TIME_NEVER)
        timeline_drop_bend(plan->clock.clock->time);
}

static bool check_scale_for(const struct clock *clock, struct bytes name, int64_t for_ns,
                            struct result *result)
{
    if (clock->manual)
        return REFUSE(result, STATUS_INVALID,
                      "the clock '%.*s' is manual, so it has no parent whose time could end a "
                      "scale: scale a clock below it",
                      BYTES_ARG(name));
    if (for_ns == 0)
        return REFUSE(result, STATUS_INVALID, "the duration of a scale must be longer than 0");
    return check_duration(result, "the duration of a scale", for_ns);
}

void clock_scale_for_prepare(struct plan *plan, struct target target, int64_t scale, int64_t for_ns,
                             struct result *result)
{
    struct clock *clock = clock_resolve_to_change(plan->caller, target, result);

    if (!clock || !clock_check_scale(scale, result) ||
        !check_scale_for(clock, target.name, for_ns, result))
        return;
    /* This reserves the memory. If the clock has no bend, it gets one that is never reached. */
    if (!timeline_set_bend(clock->time, clock, timeline_bend(clock->time))) {
        (void)REFUSE_NO_MEMORY(result);
        return;
    }
    plan->clock.clock = clock;
    plan->clock.scale = scale;
    plan->clock.for_ns = for_ns;
    plan->apply = apply_scale_for;
    plan->abandon = abandon_scale_for;
}

void clock_on_bend(struct clock *clock)
{
    struct bend ahead;
    struct slope slope = timeline_present_slope(clock->time, &ahead);

    assert(ahead.at == TIME_NEVER);
    history_remark_clock(clock, NULL, ACTION_SCALED, slope.scale, "again");
    group_ops_save_reading(clock);
    timeline_drop_bend(clock->time);
    clock->time->slope = slope;
    end_speed_change(clock);
}

static void apply_pause(struct plan *plan)
{
    struct clock *clock = plan->clock.clock;

    history_note_clock(clock, plan->caller, plan->clock.paused ? ACTION_PAUSED : ACTION_RESUMED, 0);
    begin_speed_change(clock);
    clock->paused = plan->clock.paused;
    end_speed_change(clock);
}

void clock_pause_prepare(struct plan *plan, struct target target, bool paused,
                         struct result *result)
{
    struct clock *clock = clock_resolve_to_change(plan->caller, target, result);

    plan->clock.clock = clock;
    plan->clock.paused = paused;
    if (clock && paused != clock->paused)
        plan->apply = apply_pause;
}

void clock_set_holders(struct clock *clock, uint32_t holders)
{
    bool starts_or_stops = (holders > 0) != (clock->holders > 0);

    clock->holders = holders;
    if (starts_or_stops) {
        begin_speed_change(clock);
        end_speed_change(clock);
    }
}

void clocks_skip_downtime(struct space *space, struct moment stopped)
{
    struct moment now = space->now;

    space_set_time(space, stopped);
    list_for_each(clock, &space->clocks.freezing, struct clock, freezing_link) {
        clock_set_holders(clock, 0);
        if (!clock->time->stopped)
            begin_speed_change(clock);
    }
    space_set_time(space, now);
    /* The list is oldest first, so a parent has been corrected before its children read it. */
    list_for_each(clock, &space->clocks.freezing, struct clock, freezing_link) {
        if (clock->time->stopped)
            continue;
        clock->time->slope.parent_anchor = clock->parent ? clock_now(clock->parent) : 0;
        clock_note_change(clock);
    }
}
