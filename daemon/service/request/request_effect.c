/*
 * Works out what a request changes: its enum request_effect. The macros near the end are the rules
 * that the column `effect` of proto/operations.def may name.
 */
#include <inttypes.h>
#include <stdio.h>

#include "daemon/core/queue/task.h"
#include "daemon/service/request/request.h"
#include "proto/transaction.h"

bool target_reaches_own(struct client *caller, struct target target)
{
    return target.lifetime != LIFETIME_DURABLE &&
           client_scope_has_caller(target.client, caller->id, caller->name);
}

bool target_narrow_to_own(struct client *caller, struct target *target,
                          char id[static CLIENT_ID_SIZE])
{
    if (!name_is_group(target->name) || !target_reaches_own(caller, *target))
        return false;
    snprintf(id, CLIENT_ID_SIZE, "%" PRIu64, caller->id);
    target->client = bytes_of(id);
    return true;
}

/* Whether the call names an entry of `own`, which is one of the caller's own name trees. */
static bool is_in(const struct call *call, const struct name_tree *own)
{
    return own->count > 0 && !name_check_path(call->target.name) &&
           name_tree_find(own, call->target.name) && target_reaches_own(call->client, call->target);
}

/* Whether the call names one of the caller's own timers or clocks. */
static bool is_own(const struct call *call)
{
    bool is_clock = call->operation->subject == ABOUT_CLOCK;

    return is_in(call, is_clock ? &call->client->clocks : &call->client->timers);
}

static enum request_effect of_change(const struct call *call)
{
    return is_own(call) ? EFFECT_OWN : EFFECT_SHARED;
}

static enum request_effect of_move(const struct call *call)
{
    if (is_own(call))
        return EFFECT_OWN;
    return call->target.client.data || name_is_group(call->target.name) ? EFFECT_FOREIGN
                                                                        : EFFECT_SHARED;
}

static enum request_effect of_pause(const struct call *call, bool ephemeral)
{
    if (!name_is_group(call->target.name))
        return of_change(call);
    if (call->target.client.data)
        return EFFECT_SHARED;
    return ephemeral ? EFFECT_OWN : EFFECT_ADDS;
}

static enum request_effect of_resume(const struct call *call)
{
    if (!name_is_group(call->target.name))
        return of_change(call);
    if (call->target.client.data)
        return EFFECT_SHARED;
    return call->target.lifetime == LIFETIME_EPHEMERAL || is_in(call, &call->client->pauses)
               ? EFFECT_OWN
               : EFFECT_SHARED;
}

static enum request_effect of_task(const struct call *call, uint64_t id)
{
    const struct task *task = task_find(call->client->space, id);

    return task && task->ephemeral ? EFFECT_OWN : EFFECT_SHARED;
}

/* A request with a once key changes something even if it finds no timer: the key is stored. */
static enum request_effect if_timer_exists(const struct call *call, enum request_effect effect)
{
    struct target target = call->target;
    bool finds_none = effect == EFFECT_SHARED && !call->request->once && !target.client.data &&
                      !name_check(target.name) &&
                      !name_tree_find(&call->client->space->durable.timers, target.name);

    return finds_none ? EFFECT_NOTHING : effect;
}

/* It makes an object, which is either the caller's own or durable. */
#define CREATES(ephemeral) ((ephemeral) ? EFFECT_OWN : EFFECT_ADDS)
/* It changes its target in such a way that doing it twice is no different from doing it once. */
#define CHANGES of_change(call)
/* It changes its target in such a way that doing it twice would change the target twice. */
#define MOVES of_move(call)
/* It sets or clears the pause flag of a timer or of a group. */
#define PAUSES(ephemeral) of_pause(call, ephemeral)
#define RESUMES of_resume(call)
/* It changes the task that has this id. */
#define CHANGES_TASK(id) of_task(call, id)
/* It makes these steps, all of which are durable. */
#define OF_STEPS(transaction)                                                                      \
    (transaction_count_steps(transaction, OP_CREATES) > 0 ? EFFECT_ADDS : EFFECT_SHARED)
/* As the given rule, but EFFECT_NOTHING if the request names one timer and there is none. */
#define IF_TIMER_EXISTS(rule) if_timer_exists(call, rule)

enum request_effect request_effect_of(const struct call *call)
{
    const Timerd__Request *request = call->request;

    /* NOLINTBEGIN(bugprone-branch-clone): many rows have the same value */
    switch (request->op_case) {
#define OPERATION(NAME, member, subject, target, action, order, effect, memory, flags)             \
    case TIMERD__REQUEST__OP_##NAME:                                                               \
        return effect;
#include "proto/operations.def"
#undef OPERATION
    default: /* the request has no operation */
        return EFFECT_READS;
    }
    /* NOLINTEND(bugprone-branch-clone) */
}
