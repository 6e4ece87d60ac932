/*
 * The handler for transactions. It treats each step as a request of its own, which that operation's
 * handler prepares. daemon/core/transaction/transaction.h has the rules between the steps.
 */
#include "daemon/core/transaction/transaction.h"
#include "daemon/service/reply/reply_order.h"
#include "daemon/service/request/request.h"
#include "proto/transaction.h"

static enum step_kind kind_of(const Timerd__Request *request)
{
    switch (request->op_case) {
    case TIMERD__REQUEST__OP_SET:
        return STEP_SET;
    case TIMERD__REQUEST__OP_CANCEL:
        return STEP_CANCEL;
    case TIMERD__REQUEST__OP_FIRE:
        return STEP_FIRE;
    case TIMERD__REQUEST__OP_PUSH:
        return STEP_PUSH;
    case TIMERD__REQUEST__OP_REPORT:
        return request->report->verdict == TIMERD__REPORT__VERDICT__DONE ? STEP_DONE : STEP_FAIL;
    case TIMERD__REQUEST__OP_TASK_CANCEL:
        return STEP_CANCEL_TASK;
    case TIMERD__REQUEST__OP_CLOCK_CREATE:
        return STEP_CREATE_CLOCK;
    default:
        return operation_of(request->op_case)->subject == ABOUT_CLOCK ? STEP_CHANGE_CLOCK
                                                                      : STEP_CHANGE_TIMER;
    }
}

static struct step describe_step(const Timerd__Request *request)
{
    struct step step = {.kind = kind_of(request), .target = operation_target(request)};

    if (step.kind == STEP_SET)
        step.replaces_id =
            request->set->if_id && request->set->if_exists == TIMERD__IF_EXISTS__REPLACE;
    else if (step.kind == STEP_CANCEL)
        step.keep_fired = request->cancel->keep_fired;
    else if (step.kind == STEP_CANCEL_TASK)
        step.task = request->task_cancel->task;
    else if (step.kind == STEP_DONE || step.kind == STEP_FAIL)
        step.task = request->report->task;
    return step;
}

/* Fills in `steps`. Refuses and returns false if one of them can be no step in any space. */
static bool read_steps(const Timerd__Transaction *transaction,
                       struct step steps[static TRANSACTION_STEPS_MAX], struct result *result)
{
    if (transaction->n_steps > TRANSACTION_STEPS_MAX)
        return REFUSE(result, STATUS_LIMIT, "the transaction has %zu steps; the most is %d",
                      transaction->n_steps, TRANSACTION_STEPS_MAX);
    for (size_t i = 0; i < transaction->n_steps; i++) {
        Timerd__Request request = step_to_request(transaction->steps[i]);
        const char *fault = step_fault(&request);

        if (fault) {
            result->answer.step = (uint32_t)i + 1;
            return REFUSE(result, STATUS_INVALID, "%s", fault);
        }
        steps[i] = describe_step(&request);
    }
    return true;
}

static bool reserve_tracked_steps(struct call *call)
{
    call->tracked_steps = arena_allocate(&call->session->service->request_arena,
                                         call->request->transaction->n_steps * sizeof(bool));
    return call->tracked_steps != NULL;
}

static void prepare_step(void *context, size_t index, struct plan *plan, struct result *result)
{
    const struct call *whole = context;
    Timerd__Request request = step_to_request(whole->request->transaction->steps[index]);
    struct call call = call_for_part(whole, &request, result);

    if (request_check_memory(&call))
        call.handler->prepare(&call, plan);
}

static void prepare_transaction(struct call *call, struct plan *plan)
{
    struct step steps[TRANSACTION_STEPS_MAX];

    if (!read_steps(call->request->transaction, steps, call->result))
        return;
    if (!reserve_tracked_steps(call)) {
        (void)REFUSE_NO_MEMORY(call->result);
        return;
    }

    struct transaction_request request = {
        .count = call->request->transaction->n_steps,
        .steps = steps,
        .prepare = prepare_step,
        .context = call,
        .tracked = call->tracked_steps,
    };

    transaction_prepare(plan, &request, call->result);
}

/* Gives this caller the events that each step asked for, as a single request would get them. */
static void replay_transaction(struct call *whole)
{
    const Timerd__Transaction *transaction = whole->request->transaction;
    const struct step_answers *first = whole->result->steps;

    /* A client that reuses a `seq` finds the answer to some other request. */
    if (!first || first->count != transaction->n_steps)
        return;
    if (!reserve_tracked_steps(whole)) {
        session_drop(whole->session, NO_MEMORY_MESSAGE);
        return;
    }
    for (size_t i = 0; i < transaction->n_steps; i++) {
        Timerd__Request request = step_to_request(transaction->steps[i]);
        struct result result;
        struct call call = call_for_part(whole, &request, &result);

        result_init(&result);
        result.answer = first->answers[i];
        if (call.handler && call.handler->replay)
            call.handler->replay(&call);
        whole->tracked_steps[i] = result.tracked;
    }
}

void transaction_reply(const struct call *call)
{
    const Timerd__Transaction *transaction = call->request->transaction;

    /* Later replies about the steps' timers and tasks wait for the disk in any case. */
    for (size_t i = 0; i < transaction->n_steps && i < TRANSACTION_STEPS_MAX; i++) {
        Timerd__Request request = step_to_request(transaction->steps[i]);
        const struct operation *operation = operation_of(request.op_case);

        if (operation && operation->subject == ABOUT_CLOCK)
            reply_order_block_clock(call->session, operation_target(&request).name);
    }
    reply_with_steps(call->session, call->result, call->tracked_steps);
}

const struct handler transaction_handler = {.prepare = prepare_transaction,
                                            .replay = replay_transaction};
