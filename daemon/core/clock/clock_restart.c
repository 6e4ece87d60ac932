/* Clocks and the store: what is recorded, and how they come back after a restart. */
#include "daemon/core/clock/clock.h"

void clock_record_with_ancestors(const struct clock *clock)
{
    if (!clock || clock_is_built_in(clock))
        return;
    clock_record_with_ancestors(clock->parent);
    changes_note(&clock->space->changes, CHANGE_CLOCK_PUT, clock);
}

bool clock_progress_is_valid(const struct clock_progress *progress)
{
    return progress->carry < SCALE_ONE && progress->time.anchor <= TIME_END &&
           progress->ticks.anchor <= TIME_END;
}

void clock_set_progress(struct clock *clock, const struct clock_progress *progress)
{
    clock->time->slope = progress->time;
    clock->time->stopped = progress->paused;
    clock->carry = progress->carry;
    timeline_refresh(clock->time);
    if (clock->ticks) {
        clock->ticks->slope = progress->ticks;
        clock->ticks->stopped = progress->paused;
        timeline_refresh(clock->ticks);
    }
    clock_review_heartbeat(clock);
}

void clocks_skip_downtime(struct space *space, struct moment stopped)
{
    struct moment now = space->now;

    space_set_time(space, stopped);
    list_for_each(clock, &space->freezing, struct clock, freezing_link) {
        clock_begin_change(clock);
        clock->time->slope.anchor = clock_now(clock);
        clock->time->slope.parent_anchor = clock->parent ? clock_now(clock->parent) : 0;
    }
    space_set_time(space, now);
    /* A parent is older than its children, and so has been set right before them. */
    list_for_each(clock, &space->freezing, struct clock, freezing_link) {
        clock->time->slope.parent_anchor = clock->parent ? clock_now(clock->parent) : 0;
        clock_end_change(clock);
    }
}

void clock_review_heartbeat(struct clock *clock)
{
    for (; clock->parent; clock = clock->parent) {
        bool runs = !clock->removed && !clock->time->stopped && clock->time->slope.scale > 0;
        bool needs = runs && (clock->freezes || clock->heartbeat_children > 0);

        if (needs == clock->needs_heartbeat)
            return;
        clock->needs_heartbeat = needs;
        if (needs)
            clock->parent->heartbeat_children++;
        else
            clock->parent->heartbeat_children--;
    }
}

bool clocks_need_heartbeat(const struct space *space)
{
    return space->real->heartbeat_children > 0 || space->wall->heartbeat_children > 0;
}
