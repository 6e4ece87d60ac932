#include "proto/transaction.h"

#include "common/client_scope.h"
#include "common/name.h"
#include "proto/frame.h"

/*
 * An operation has the same number in a Step as in a Request, and the members of each oneof share
 * one pointer. So copying any one member copies the operation.
 */
Timerd__Request step_to_request(const Timerd__Step *step)
{
    Timerd__Request request = TIMERD__REQUEST__INIT;

    PUT_NONZERO(request, tag, step->tag);
    request.op_case = (Timerd__Request__OpCase)step->op_case;
    request.set = step->set;
    return request;
}

Timerd__Step step_from_request(const Timerd__Request *request)
{
    Timerd__Step step = TIMERD__STEP__INIT;

    PUT_NONZERO(step, tag, request->tag);
    step.op_case = (Timerd__Step__OpCase)request->op_case;
    step.set = request->set;
    return step;
}

/* Whether a step can have the request's operation, leaving aside what it is applied to. */
static bool has_operation_of_step(const Timerd__Request *request)
{
    switch (request->op_case) {
    case TIMERD__REQUEST__OP_SET:
        return !request->set->past;
    case TIMERD__REQUEST__OP_CLOCK_CREATE:
        return !request->clock_create->past;
    case TIMERD__REQUEST__OP_REPORT:
        return request->report->verdict != TIMERD__REPORT__VERDICT__RENEW &&
               request->report->verdict != TIMERD__REPORT__VERDICT__RELEASE;
    default:
        return protobuf_c_message_descriptor_get_field(&timerd__step__descriptor,
                                                       request->op_case) != NULL;
    }
}

/* Whether the request itself shows that it is about something ephemeral. */
static bool is_ephemeral(const Timerd__Request *request, struct target target)
{
    switch (request->op_case) {
    case TIMERD__REQUEST__OP_SET:
        return !request->set->has_queue;
    case TIMERD__REQUEST__OP_CLOCK_CREATE:
        return request->clock_create->ephemeral;
    case TIMERD__REQUEST__OP_PUSH:
        return request->push->ephemeral || request->push->kind == TIMERD__TASK_KIND__SELF;
    default:
        return target.lifetime == LIFETIME_EPHEMERAL || client_scope_picks_clients(target.client);
    }
}

const char *step_fault(const Timerd__Request *request)
{
    struct target target = operation_target(request);

    if (!has_operation_of_step(request))
        return "a step is a set, cancel, shift, pause, resume or fire of a timer; a push, done, "
               "fail or cancel of a task; or a create, scale, pause or resume of a clock";
    if (name_is_group(target.name))
        return "a step changes one thing, and not a group";
    if (is_ephemeral(request, target))
        return request->op_case == TIMERD__REQUEST__OP_SET
                   ? "a step changes only what is durable, and a timer without a queue is not"
                   : "a step changes only what is durable";
    return NULL;
}

size_t transaction_count_steps(const Timerd__Transaction *transaction, enum operation_flag flag)
{
    size_t count = 0;

    for (size_t i = 0; i < transaction->n_steps; i++) {
        const struct operation *operation = operation_of(transaction->steps[i]->op_case);

        count += operation && (operation->flags & flag);
    }
    return count;
}
