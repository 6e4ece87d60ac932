/*
 * Removing a clock, with its descendants and all that is on them.
 *
 * The clock is cut from its tree at once, which stops it and hides it from clients. A job then
 * takes it down in slices, leaves first: timers are ended, sleeping tasks are cancelled, and leases
 * and back-offs move to "real". A timer that a request touches in the meantime is ended on the spot
 * (see timer_apply_pending).
 */
#include "daemon/core/clock/clock_remove.h"

#include <stdlib.h>

#include "daemon/core/clock/clock_advance.h"
#include "daemon/core/durable/job_checkpoint.h"
#include "daemon/core/queue/queue_settings.h"
#include "daemon/core/queue/task.h"
#include "daemon/core/sched/client_timeline.h"
#include "daemon/core/space.h"
#include "daemon/core/timer/group_op.h"
#include "daemon/core/timer/timer.h"

struct removal {
    struct job job;
    struct clock *clock;
};

static bool is_within(const struct clock *clock, const struct clock *top)
{
    while (clock && clock != top)
        clock = clock->parent;
    return clock != NULL;
}

static void move_group_removals_past(const struct clock *clock)
{
    list_for_each(group, &clock->space->clocks.doomed_groups, struct doomed_group, link) {
        if (is_within(group->child, clock))
            group->child = group->child == clock ? clock_next_sibling(clock) : NULL;
        if (is_within(group->member, clock))
            group->member = NULL;
    }
}

void clock_cut_off(struct clock *clock)
{
    if (clock->removed)
        return;
    move_group_removals_past(clock);
    clock_move_interrupt(clock);
    clock_unname(clock);
    client_timelines_leave_parent(clock);
    timeline_detach(clock->time);
    timeline_detach(clock->ticks);
    list_remove(&clock->sibling_link);
    clock->removed = true;
    clock_review_heartbeat(clock);
    clock->parent = NULL;
    clock->space->clocks.removals++;
    if (clock->durable) {
        clock->changed_in = clock->space->changes.open;
        changes_note(&clock->space->changes, CHANGE_PENDING, NULL);
    }
}

static struct alarm *any_alarm(const struct timeline *timeline)
{
    return timeline ? heap_any(&timeline->heap) : NULL;
}

static void dismantle_client_timeline(struct client_timeline *share)
{
    struct alarm *alarm = any_alarm(share->time) ? any_alarm(share->time) : any_alarm(share->ticks);
    struct event event = {.type = EVENT_CLOCK_STATE,
                          .clock_state = {.clock = share->clock, .removed = true}};

    if (alarm) {
        timer_lose_clock(container_of(alarm, struct timer, alarm));
        return;
    }
    if (client_timeline_is_following(share))
        client_emit(share->client, &event);
    client_timeline_free(share);
}

/* Takes one object off a clock that has no children. Returns false if there was none. */
static bool dismantle_leaf(struct clock *clock)
{
    if (!list_is_empty(&clock->client_timelines))
        dismantle_client_timeline(
            list_first(&clock->client_timelines, struct client_timeline, clock_link));
    else if (!list_is_empty(&clock->lease_settings))
        queue_settings_lose_clock(
            list_first(&clock->lease_settings, struct settings_entry, clock_link));
    else if (!list_is_empty(&clock->sleepers))
        task_lose_clock(list_first(&clock->sleepers, struct task, link));
    else if (any_alarm(clock->time) && any_alarm(clock->time)->kind == ALARM_RATE)
        queue_settings_review_rate(container_of(any_alarm(clock->time), struct rate, alarm));
    else if (any_alarm(clock->time))
        task_lose_clock(container_of(any_alarm(clock->time), struct task, alarm));
    else
        return false;
    return true;
}

bool clock_dismantle_step(struct clock *top)
{
    struct clock *clock = top;

    while (!list_is_empty(&clock->children))
        clock = list_first(&clock->children, struct clock, sibling_link);
    if (dismantle_leaf(clock))
        return true;

    bool is_top = clock == top;

    clock->space->clocks.removals -= is_top;
    group_ops_forget_clock(clock);
    clock_free(clock);
    return !is_top;
}

void clock_destroy(struct clock *clock)
{
    /*
     * In a replay, a child that is still here was being removed by a job of its own, and the record
     * of its end comes later. So it is cut off, but not freed.
     */
    list_for_each(child, &clock->children, struct clock, sibling_link)
        clock_cut_off(child);
    clock_cut_off(clock);
    while (clock_dismantle_step(clock))
        continue;
}

bool clocks_remove_own(struct client *owner)
{
    struct clock *clock = owner->dismantling ? owner->dismantling : name_tree_any(&owner->clocks);

    if (!clock)
        return false;
    if (owner->dismantling) {
        owner->dismantling = clock_dismantle_step(clock) ? clock : NULL;
    } else if (clock_is_removed(clock)) {
        clock_unname(clock);
    } else {
        clock_cut_off(clock);
        owner->dismantling = clock;
    }
    return true;
}

static enum job_progress step_removal(struct job *job)
{
    return clock_dismantle_step(container_of(job, struct removal, job)->clock) ? JOB_MORE
                                                                               : JOB_DONE;
}

static void describe_removal(const struct job *job, struct job_checkpoint *checkpoint)
{
    checkpoint->clock = container_of(job, struct removal, job)->clock;
    checkpoint->kind = checkpoint->clock->durable ? JOB_CLOCK_REMOVE : JOB_OTHER;
}

static struct job *start_removal(struct removal *removal, struct clock *clock,
                                 struct client *requester)
{
    static const struct job_type type = {.step = step_removal, .describe = describe_removal};

    removal->clock = clock;
    clock_cut_off(clock);
    job_start(&removal->job, &type, clock->space, requester);
    return &removal->job;
}

struct job *clock_start_removal(struct clock *clock)
{
    struct removal *removal = malloc(sizeof *removal);

    return removal ? start_removal(removal, clock, NULL) : NULL;
}

const char *clock_use(const struct clock *clock)
{
    if (!list_is_empty(&clock->lease_settings))
        return "it is a queue's lease clock";
    if (!list_is_empty(&clock->sleepers))
        return "tasks sleep on it";
    return clock->users > 0 ? "there are timers or leases on it" : NULL;
}

static void apply_removal(struct plan *plan)
{
    struct removal *removal = plan->job;

    history_note_clock(removal->clock, plan->caller, ACTION_REMOVED, 0);
    start_removal(removal, removal->clock, plan->caller);
}

void clock_remove_prepare(struct plan *plan, struct target target, bool force,
                          struct result *result)
{
    struct clock *clock = clock_resolve_to_change(plan->caller, target, result);
    struct removal *removal;

    if (!clock)
        return;

    const char *use =
        list_is_empty(&clock->children) ? clock_use(clock) : "there are clocks below it";

    if (use && !force)
        result_refuse(result, STATUS_CONFLICT, "the clock '%.*s' is in use: %s",
                      BYTES_ARG(target.name), use);
    else if ((removal = plan_job(plan, sizeof *removal, apply_removal, result)))
        removal->clock = clock;
}
