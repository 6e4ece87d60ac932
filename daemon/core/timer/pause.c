#include "daemon/core/timer/pause.h"

#include <stdlib.h>

#include "daemon/core/space.h"
#include "daemon/core/timer/group_op.h"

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

/* It has no owner yet. NULL without memory. */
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

static void set_own_flag(struct client *caller, struct target target, bool paused,
                         struct result *result)
{
    struct timer *timer = timer_resolve(caller, target, result);

    if (!timer || !timer_check_unfinished(timer, result))
        return;
    if (timer->paused != paused) {
        timer_set_pauses(timer, paused, timer->pause_count, clock_read(timer_clock(timer)));
        timer_record_state(timer);
        timer_note(timer, caller, paused ? ACTION_PAUSED : ACTION_RESUMED, 0);
        timer_tell_owner(timer, caller);
    }
    result->answer.phase = timer_phase(timer);
}

/* The owners whose flags on one group a request changes. */
struct flag_request {
    struct client *caller;
    struct bytes group;
    struct scope scope;
    int64_t threshold;
};

/* Allocates all that the change needs. A flag that is only allocated has no owner yet. */
static bool prepare(const struct flag_request *request, struct group_op *op, struct result *result)
{
    scope_for_each(owner, &request->scope) {
        struct pause_flag *flag = name_tree_find(&owner->pauses, request->group);
        struct flag_change change = {flag ? flag->min_priority : NO_FLAG, request->threshold};

        if (change.from == change.to)
            continue;
        if (!quota_check(owner->space, QUOTA_PAUSED_GROUPS, !flag, result))
            return false;
        if ((!flag && !add_flag(owner, request->group)) || !group_op_add_change(op, owner, change))
            return REFUSE_NO_MEMORY(result);
    }
    return true;
}

static void undo_prepare(const struct flag_request *request)
{
    scope_for_each(owner, &request->scope) {
        struct pause_flag *flag = name_tree_find(&owner->pauses, request->group);

        if (flag && !flag->owner) {
            flag->owner = owner;
            pause_flag_free(flag);
        }
    }
}

static void commit_flag(const struct flag_request *request, struct client *owner,
                        struct pause_flag *flag)
{
    bool paused = request->threshold != NO_FLAG;
    bool changed = !flag->owner || flag->min_priority != request->threshold;
    struct event event = {.type = EVENT_GROUP_STATE, .group_state = {flag, paused}};

    flag->owner = owner;
    if (paused)
        flag->min_priority = (int32_t)request->threshold;
    if (changed)
        history_note_name(request->caller, OBJECT_GROUP, request->group,
                          paused ? ACTION_PAUSED : ACTION_RESUMED, !client_is_durable(owner));
    if (changed && client_is_durable(owner)) {
        struct changes *changes = &owner->space->changes;

        changes->flags_changed_in = changes->open;
        changes_note(changes, paused ? CHANGE_FLAG_PUT : CHANGE_FLAG_DELETE, flag);
        watches_tell(owner->space, WATCH_PAUSES, request->group, &event, request->caller);
    } else if (changed && owner != request->caller) {
        client_emit(owner, &event);
    }
    if (!paused && client_is_durable(owner))
        watches_end(owner->space, WATCH_PAUSES, request->group);
    if (!paused)
        pause_flag_free(flag);
}

static void change_flags(const struct flag_request *request, struct result *result)
{
    struct group_op *op = group_op_new(request->caller->space, request->group, (struct bytes){0});

    if (!op) {
        (void)REFUSE_NO_MEMORY(result);
        return;
    }
    if (!prepare(request, op, result)) {
        undo_prepare(request);
        group_op_discard(op);
        return;
    }
    scope_for_each(owner, &request->scope) {
        struct pause_flag *flag = name_tree_find(&owner->pauses, request->group);

        if (flag)
            commit_flag(request, owner, flag);
    }
    group_op_start(op, request->caller);
}

/* Whoever sets a durable flag is told of its end. */
static void change_and_watch(const struct flag_request *request, struct result *result)
{
    struct watch_request own = {.subject = WATCH_PAUSES, .name = request->group};
    const struct list *newest = request->caller->watchers.prev;

    watch(request->caller, &own, result);
    if (result->answer.status != STATUS_OK)
        return;
    change_flags(request, result);
    if (result->answer.status != STATUS_OK && request->caller->watchers.prev != newest)
        watcher_free(list_last(&request->caller->watchers, struct watcher, client_link));
}

static bool parse_group(struct flag_request *request, struct client *caller, struct target target,
                        struct result *result)
{
    *request = (struct flag_request){.caller = caller, .group = target.name, .threshold = NO_FLAG};
    return check_path(result, "the group's name", target.name) &&
           scope_parse_target(&request->scope, caller, target, result);
}

void timer_pause(struct client *caller, const struct pause_request *request, struct result *result)
{
    struct flag_request flags;

    if (!name_is_group(request->target.name)) {
        if (request->ephemeral || request->has_min_priority)
            result_refuse(result, STATUS_INVALID,
                          "a lifetime and a least priority are for a group, which ends in \"/\"");
        else
            set_own_flag(caller, request->target, true, result);
        return;
    }
    if (!parse_group(&flags, caller, request->target, result))
        return;
    flags.threshold = request->has_min_priority ? request->min_priority : INT32_MIN;
    if (flags.scope.kind == SCOPE_OWN || flags.scope.kind == SCOPE_ALL) {
        flags.scope.kind = SCOPE_OWN;
        flags.scope.lifetime = request->ephemeral ? LIFETIME_EPHEMERAL : LIFETIME_DURABLE;
    }
    if (flags.scope.lifetime == LIFETIME_DURABLE)
        change_and_watch(&flags, result);
    else
        change_flags(&flags, result);
}

void timer_resume(struct client *caller, struct target target, struct result *result)
{
    struct flag_request flags;

    if (!name_is_group(target.name)) {
        set_own_flag(caller, target, false, result);
        return;
    }
    if (!parse_group(&flags, caller, target, result))
        return;
    /* A game that ends its own pause must not end an operator's as well. */
    if (flags.scope.kind == SCOPE_OWN && target.lifetime == LIFETIME_ANY)
        flags.scope.lifetime =
            name_tree_find(&caller->pauses, target.name) ? LIFETIME_EPHEMERAL : LIFETIME_DURABLE;
    change_flags(&flags, result);
}
