/*
 * The requests that pause and resume a timer or a group of timers.
 *
 * A timer has a pause flag of its own, and each owner can put a flag on a group. A timer is frozen
 * while any flag covers it. A group's flag also covers the timers that are set there later. It is
 * changed at once, and a group operation (group_op.h) then brings each timer's `pause_count` up to
 * date.
 */
#include <stdlib.h>

#include "daemon/core/space.h"
#include "daemon/core/timer/group_op.h"
#include "daemon/core/timer/timer_change.h"

static unsigned flags_covering(const struct client *owner, struct bytes name, int32_t priority)
{
    void *flags[NAME_COVERING_MAX];
    size_t count = owner->pauses.count > 0 ? name_tree_covering(&owner->pauses, name, flags) : 0;
    unsigned covering = 0;

    for (size_t i = 0; i < count; i++)
        covering += priority >= ((const struct pause_flag *)flags[i])->min_priority;
    return covering;
}

unsigned pauses_covering(const struct client *owner, struct bytes name, int32_t priority)
{
    unsigned durable = flags_covering(&owner->space->durable, name, priority);

    return client_is_durable(owner) ? durable : durable + flags_covering(owner, name, priority);
}

/* Adds a flag whose `owner` is still NULL, which marks it as not committed. NULL without memory. */
static struct pause_flag *add_flag(struct client *owner, struct bytes group)
{
    struct pause_flag *flag = name_tree_add(&owner->pauses, group, sizeof *flag);

    owner->space->totals.paused_groups += flag != NULL;
    return flag;
}

void pause_flag_free(struct pause_flag *flag)
{
    flag->owner->space->totals.paused_groups--;
    name_tree_remove(&flag->owner->pauses, &flag->entry);
    free(flag);
}

bool pause_flag_restore(struct space *space, struct bytes group, int32_t min_priority)
{
    struct pause_flag *flag = name_tree_find(&space->durable.pauses, group);

    if (!flag && !(flag = add_flag(&space->durable, group)))
        return false;
    flag->owner = &space->durable;
    flag->min_priority = min_priority;
    return true;
}

static void apply_own_flag(struct plan *plan)
{
    struct timer *timer = plan->timer.timer;
    bool paused = plan->timer.paused;

    if (timer->paused != paused) {
        timer_set_pauses(timer, paused, timer->pause_count, clock_read(timer_clock(timer)));
        timer_record_state(timer);
        timer_note(timer, plan->caller, paused ? ACTION_PAUSED : ACTION_RESUMED, 0);
        timer_tell_owner(timer, plan->caller);
    }
    plan->result->answer.phase = timer_phase(timer);
}

/* Plans setting or clearing the flag of a single timer. */
static void prepare_own_flag(struct plan *plan, struct target target, bool paused,
                             struct result *result)
{
    plan->timer.timer = timer_resolve(plan->caller, target, result);
    plan->timer.paused = paused;
    if (plan->timer.timer && timer_check_unfinished(plan->timer.timer, result))
        plan->apply = apply_own_flag;
}

/* Allocates all that the change needs. If it refuses, abandon_flags frees what it has added. */
static bool reserve_flags(const struct flag_plan *flags, struct result *result)
{
    scope_for_each(owner, &flags->scope) {
        struct pause_flag *flag = name_tree_find(&owner->pauses, flags->group);
        struct flag_change change = {flag ? flag->min_priority : NO_FLAG, flags->threshold};

        if (change.from == change.to)
            continue;
        if (!quota_check(owner->space, QUOTA_PAUSED_GROUPS, !flag, result))
            return false;
        if ((!flag && !add_flag(owner, flags->group)) ||
            !group_op_add_change(flags->op, owner, change))
            return REFUSE_NO_MEMORY(result);
    }
    return true;
}

static void abandon_flags(struct plan *plan)
{
    const struct flag_plan *flags = &plan->flags;

    scope_for_each(owner, &flags->scope) {
        struct pause_flag *flag = name_tree_find(&owner->pauses, flags->group);

        if (flag && !flag->owner) {
            flag->owner = owner;
            pause_flag_free(flag);
        }
    }
    group_op_discard(flags->op);
    if (flags->watcher)
        watcher_free(flags->watcher);
}

/* The caller is told of the change only if `tells_caller`, since it normally asked for it. */
static void apply_flag(struct client *caller, const struct flag_plan *flags, struct client *owner,
                       struct pause_flag *flag, bool tells_caller)
{
    bool paused = flags->threshold != NO_FLAG;
    bool changed = !flag->owner || flag->min_priority != flags->threshold;
    struct event event = {.type = EVENT_GROUP_STATE, .group_state = {flag, paused}};

    flag->owner = owner;
    if (paused)
        flag->min_priority = (int32_t)flags->threshold;
    if (changed)
        history_note_name(caller, OBJECT_GROUP, flags->group,
                          paused ? ACTION_PAUSED : ACTION_RESUMED, !client_is_durable(owner));
    if (changed && client_is_durable(owner)) {
        struct changes *changes = &owner->space->changes;

        changes->flags_changed_in = changes->open;
        changes_note(changes, paused ? CHANGE_FLAG_PUT : CHANGE_FLAG_DELETE, flag);
        watches_tell(owner->space, WATCH_PAUSES, flags->group, &event,
                     tells_caller ? NULL : caller);
    } else if (changed && owner != caller) {
        client_emit(owner, &event);
    }
    if (!paused && client_is_durable(owner))
        watches_end(owner->space, WATCH_PAUSES, flags->group);
    if (!paused)
        pause_flag_free(flag);
}

static void apply_flags(struct plan *plan)
{
    const struct flag_plan *flags = &plan->flags;

    scope_for_each(owner, &flags->scope) {
        struct pause_flag *flag = name_tree_find(&owner->pauses, flags->group);

        if (flag)
            apply_flag(plan->caller, flags, owner, flag, false);
    }
    group_op_start(flags->op, plan->caller->space, plan->caller);
}

static void prepare_flags(struct plan *plan, struct result *result)
{
    plan->flags.op = group_op_new(plan->caller->space, plan->flags.group, (struct bytes){0});
    if (check_allocated(result, plan->flags.op) && reserve_flags(&plan->flags, result)) {
        plan->apply = apply_flags;
        plan->abandon = abandon_flags;
    } else {
        abandon_flags(plan);
    }
}

/*
 * Has the caller watch the durable flag that it sets, so that it is told if another client ends the
 * pause. Returns false if the watch is refused.
 */
static bool watch_flag(struct plan *plan, struct result *result)
{
    struct watch_request own = {.subject = WATCH_PAUSES, .name = plan->flags.group};
    struct list *watchers = &plan->caller->watchers;
    const struct list *newest = watchers->prev;

    watch(plan->caller, &own, result);
    if (watchers->prev != newest)
        plan->flags.watcher = list_last(watchers, struct watcher, client_link);
    return result->answer.status == STATUS_OK;
}

static bool parse_group(struct plan *plan, struct target target, struct result *result)
{
    plan->flags = (struct flag_plan){.group = target.name, .threshold = NO_FLAG};
    return check_path(result, "the group's name", target.name) &&
           scope_parse_target(&plan->flags.scope, plan->caller, target, result);
}

void timer_pause_prepare(struct plan *plan, const struct pause_request *request,
                         struct result *result)
{
    struct flag_plan *flags = &plan->flags;

    if (!name_is_group(request->target.name)) {
        if (request->ephemeral || request->has_min_priority)
            result_refuse(result, STATUS_INVALID,
                          "a lifetime and a least priority are for a group, which ends in \"/\"");
        else
            prepare_own_flag(plan, request->target, true, result);
        return;
    }
    if (!parse_group(plan, request->target, result))
        return;
    flags->threshold = request->has_min_priority ? request->min_priority : INT32_MIN;
    if (flags->scope.kind == SCOPE_OWN || flags->scope.kind == SCOPE_ALL) {
        flags->scope.kind = SCOPE_OWN;
        flags->scope.lifetime = request->ephemeral ? LIFETIME_EPHEMERAL : LIFETIME_DURABLE;
    }
    if (flags->scope.lifetime != LIFETIME_DURABLE || watch_flag(plan, result))
        prepare_flags(plan, result);
}

void timer_resume_prepare(struct plan *plan, struct target target, struct result *result)
{
    struct flag_plan *flags = &plan->flags;

    if (!name_is_group(target.name)) {
        prepare_own_flag(plan, target, false, result);
        return;
    }
    if (!parse_group(plan, target, result))
        return;
    /*
     * Clear the caller's flag if it has one, and only otherwise the durable one. A game that ends
     * its own pause must not end an operator's as well.
     */
    if (flags->scope.kind == SCOPE_OWN && target.lifetime == LIFETIME_ANY)
        flags->scope.lifetime = name_tree_find(&plan->caller->pauses, target.name)
                                    ? LIFETIME_EPHEMERAL
                                    : LIFETIME_DURABLE;
    prepare_flags(plan, result);
}

static void apply_moved_flag(struct plan *plan)
{
    struct space *space = plan->caller->space;

    apply_flag(plan->caller, &plan->flags, &space->durable,
               name_tree_find(&space->durable.pauses, plan->flags.group), true);
    group_op_start(plan->flags.op, space, NULL);
}

void pause_flag_move_prepare(struct plan *plan, struct bytes group, int64_t threshold,
                             struct result *result)
{
    struct space *space = plan->caller->space;

    if (!parse_group(plan, (struct target){.name = group, .lifetime = LIFETIME_DURABLE}, result))
        return;
    plan->flags.threshold = threshold;
    prepare_flags(plan, result);
    if (!plan->apply)
        return;
    plan->apply = apply_moved_flag;
    plan->flags.group = group_op_group(plan->flags.op);

    struct pause_flag *flag = name_tree_find(&space->durable.pauses, group);

    if (!flag->owner)
        flag->min_priority = (int32_t)threshold;
}
