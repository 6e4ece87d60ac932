#include "daemon/service/request/request_effect.h"

#include "daemon/core/queue/task.h"

bool target_reaches_own(struct client *caller, struct target target)
{
    struct result ignored;
    struct scope scope;

    if (target.lifetime == LIFETIME_DURABLE)
        return false;
    if (!target.client.data)
        return true;
    return scope_parse(&scope, caller, target.client, &ignored) &&
           (scope.kind == SCOPE_NAMED ? strcmp(scope.name, caller->name) == 0
                                      : scope.id == caller->id);
}

static bool is_own(struct client *caller, const struct name_tree *own, struct target target)
{
    return own->count > 0 && !name_check_path(target.name) && name_tree_find(own, target.name) &&
           target_reaches_own(caller, target);
}

static enum request_effect of_change(struct client *caller, const struct name_tree *own,
                                     struct target target)
{
    return is_own(caller, own, target) ? EFFECT_OWN : EFFECT_SHARED;
}

static enum request_effect of_move(struct client *caller, const struct name_tree *own,
                                   struct target target)
{
    if (is_own(caller, own, target))
        return EFFECT_OWN;
    return target.client.data ? EFFECT_FOREIGN : EFFECT_SHARED;
}

static enum request_effect of_pause(struct client *caller, struct target target, bool ephemeral)
{
    if (!name_is_group(target.name))
        return of_change(caller, &caller->timers, target);
    if (!target.client.data)
        return ephemeral ? EFFECT_OWN : EFFECT_ADDS;
    return EFFECT_SHARED;
}

static enum request_effect of_resume(struct client *caller, struct target target)
{
    if (!name_is_group(target.name))
        return of_change(caller, &caller->timers, target);
    if (target.client.data)
        return EFFECT_SHARED;
    if (target.lifetime == LIFETIME_EPHEMERAL)
        return EFFECT_OWN;
    return of_change(caller, &caller->pauses, target);
}

static enum request_effect of_task(const struct client *caller, uint64_t id)
{
    const struct task *task = task_find(caller->space, id);

    return task && task->ephemeral ? EFFECT_OWN : EFFECT_SHARED;
}

static enum request_effect of_creation(bool ephemeral)
{
    return ephemeral ? EFFECT_OWN : EFFECT_ADDS;
}

struct target target_of(const Timerd__Request *request)
{
    switch (request->op_case) {
    case TIMERD__REQUEST__OP_SET:
        return (struct target){.name = GET_BYTES(*request->set, name)};
    case TIMERD__REQUEST__OP_CANCEL:
        return TARGET_WITH_LIFETIME(request->cancel);
    case TIMERD__REQUEST__OP_SHIFT:
        return TARGET(request->shift);
    case TIMERD__REQUEST__OP_FIRE:
        return TARGET(request->fire);
    case TIMERD__REQUEST__OP_PAUSE:
        return TARGET(request->pause);
    case TIMERD__REQUEST__OP_RESUME:
        return TARGET_WITH_LIFETIME(request->resume);
    case TIMERD__REQUEST__OP_CLOCK_CREATE:
        return (struct target){.name = GET_BYTES(*request->clock_create, name)};
    case TIMERD__REQUEST__OP_CLOCK_FOLLOW:
        return (struct target){.name = GET_BYTES(*request->clock_follow, name)};
    case TIMERD__REQUEST__OP_CLOCK_SCALE:
        return TARGET(request->clock_scale);
    case TIMERD__REQUEST__OP_CLOCK_PAUSE:
        return TARGET(request->clock_pause);
    case TIMERD__REQUEST__OP_CLOCK_REMOVE:
        return TARGET(request->clock_remove);
    case TIMERD__REQUEST__OP_CLOCK_TICK:
        return TARGET(request->clock_tick);
    case TIMERD__REQUEST__OP_CLOCK_ADVANCE:
        return TARGET(request->clock_advance);
    default:
        return (struct target){0};
    }
}

bool is_about_a_clock(const Timerd__Request *request)
{
    Timerd__Request__OpCase op = request->op_case;

    return op == TIMERD__REQUEST__OP_CLOCK_TICK ||
           (op >= TIMERD__REQUEST__OP_CLOCK_ADVANCE && op <= TIMERD__REQUEST__OP_CLOCK_FOLLOW);
}

enum request_effect request_effect_of(struct client *caller, const Timerd__Request *request)
{
    struct target target = target_of(request);
    const struct name_tree *own = is_about_a_clock(request) ? &caller->clocks : &caller->timers;

    switch (request->op_case) {
    case TIMERD__REQUEST__OP_SET:
        return of_creation(!request->set->has_queue);
    case TIMERD__REQUEST__OP_CLOCK_CREATE:
        return of_creation(request->clock_create->ephemeral);
    case TIMERD__REQUEST__OP_CANCEL:
    case TIMERD__REQUEST__OP_CLOCK_SCALE:
    case TIMERD__REQUEST__OP_CLOCK_PAUSE:
    case TIMERD__REQUEST__OP_CLOCK_REMOVE:
        return of_change(caller, own, target);
    case TIMERD__REQUEST__OP_SHIFT:
    case TIMERD__REQUEST__OP_FIRE:
    case TIMERD__REQUEST__OP_CLOCK_TICK:
    case TIMERD__REQUEST__OP_CLOCK_ADVANCE:
        return of_move(caller, own, target);
    case TIMERD__REQUEST__OP_PAUSE:
        return of_pause(caller, target, request->pause->ephemeral);
    case TIMERD__REQUEST__OP_RESUME:
        return of_resume(caller, target);
    case TIMERD__REQUEST__OP_PUSH:
        return of_creation(request->push->ephemeral ||
                           request->push->kind == TIMERD__TASK_KIND__SELF);
    case TIMERD__REQUEST__OP_REPORT:
        return of_task(caller, request->report->task);
    case TIMERD__REQUEST__OP_TASK_CANCEL:
        return of_task(caller, request->task_cancel->task);
    case TIMERD__REQUEST__OP_QUEUE_SET:
    case TIMERD__REQUEST__OP_IMPORT_TASK:
        return EFFECT_ADDS;
    default:
        return EFFECT_SHARED;
    }
}
