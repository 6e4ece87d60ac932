/*
 * The open transaction: the calls between timerd_begin and timerd_commit.
 *
 * The normal path:
 * 1. While a transaction is open, outbox_submit hands each request of the application's to
 *    transaction_add_step. The step gets a number and a slot like any request, so the mirrors and
 *    timerd_then treat it as one. But its bytes are kept with the slot, and are never sent alone.
 * 2. transaction_submit makes one request of all the steps. It is sent and resent like any other.
 * 3. Its answer completes each step, and then the request itself (loop/route.c).
 *
 * The ways in which it fails:
 * - A step's call fails. The error is kept, and the commit fails with it.
 * - The transaction is aborted, or its commit fails. Its steps are "dropped": the next dispatch
 *   completes each with a refusal that the library makes up.
 *
 * Nothing else can get into a transaction. The library's own requests do not go through
 * outbox_submit, and no callback runs while a transaction is open.
 */
#include "client/lib/link/link.h"

#include <stdio.h>

#include "proto/transaction.h"

_Static_assert(TIMERD_STEPS_MAX == TRANSACTION_STEPS_MAX, "the header has another limit");

void transaction_note_failure(timerd *td, int error)
{
    struct transaction *transaction = &td->transaction;

    transaction->calls++;
    if (transaction->error)
        return;
    transaction->error = error;
    transaction->failed_step = transaction->calls;
    snprintf(transaction->message, sizeof transaction->message, "%s", td->last_error);
}

/* Returns 0 if the open transaction can take the request, which has `size` bytes when packed. */
static int check_step(timerd *td, const Timerd__Request *request, size_t size)
{
    const char *fault = step_fault(request);

    if (check_process(td) < 0)
        return -ECHILD;
    if (td->closing || td->link.for_good)
        return FAIL(td, ENOTCONN, "the link to the daemon is gone: %s", td->link.message);
    if (fault)
        return FAIL(td, EINVAL, "%s", fault);
    if (td->once.is_given)
        return FAIL(td, EINVAL, "a once key is for the whole transaction, and not for a step");
    if (td->transaction.calls >= TRANSACTION_STEPS_MAX)
        return FAIL(td, EMSGSIZE, "a transaction has at most %d steps", TRANSACTION_STEPS_MAX);
    if (td->transaction.bytes + size > FRAME_BODY_MAX)
        return FAIL(td, EMSGSIZE, "the transaction is longer than 1 MiB");
    return 0;
}

timerd_request transaction_add_step(timerd *td, Timerd__Request *request)
{
    struct transaction *transaction = &td->transaction;

    PUT(*request, seq, td->outbox.next);

    size_t size = timerd__request__get_packed_size(request);
    int error = check_step(td, request, size);

    if (error < 0)
        return outbox_reject(td, error);

    struct step *step = malloc(sizeof *step + size);

    if (!step || !outbox_add_step(td, request, step)) {
        free(step);
        return outbox_reject(td, FAIL_NO_MEMORY(td));
    }
    *step = (struct step){
        .seq = request->seq, .number = ++transaction->calls, .is_unnamed = td->once.is_unnamed};
    if (request->op_case == TIMERD__REQUEST__OP_REPORT)
        step->token = (timerd_token){request->report->task, request->report->fence};
    step->size = timerd__request__pack(request, step->packed);
    transaction->bytes += size;
    list_append(&transaction->steps, &step->link);
    return (timerd_request)request->seq;
}

/* Unpacks the steps into td->scratch, as those of `message`. Returns false without memory. */
static bool unpack_steps(timerd *td, Timerd__Transaction *message)
{
    arena_reset(&td->scratch);
    list_for_each(step, &td->transaction.steps, struct step, link) {
        Timerd__Step *unpacked = arena_allocate(&td->scratch, sizeof *unpacked);
        const Timerd__Request *request =
            frame_unpack_another(&timerd__request__descriptor, &td->scratch, step_bytes(step));

        if (!unpacked || !request)
            return false;
        *unpacked = step_from_request(request);
        message->steps[message->n_steps++] = unpacked;
    }
    return true;
}

timerd_request transaction_submit(timerd *td)
{
    struct transaction *transaction = &td->transaction;
    Timerd__Transaction message = TIMERD__TRANSACTION__INIT;
    Timerd__Step *steps[TRANSACTION_STEPS_MAX];

    transaction->is_open = false;
    message.steps = steps;
    if (!unpack_steps(td, &message))
        return outbox_reject(td, FAIL_NO_MEMORY(td));

    timerd_request number = outbox_submit(td, REQUEST(TRANSACTION, transaction, &message));
    const struct step *first = list_first(&transaction->steps, struct step, link);

    if (number < 0)
        return number;
    outbox_find(&td->outbox, (uint64_t)number)->next_step = first ? first->seq : (uint64_t)number;
    list_for_each(step, &transaction->steps, struct step, link)
        list_remove(&step->link);
    return number;
}

void transaction_drop(timerd *td, timerd_status status, const char *message)
{
    struct transaction *transaction = &td->transaction;

    transaction->is_open = false;
    list_for_each(step, &transaction->steps, struct step, link)
        step->refusal = (struct step_refusal){status, transaction->failed_step, message};
    list_append_all(&transaction->dropped, &transaction->steps);
}

struct slot *transaction_next_step(timerd *td, uint64_t commit)
{
    uint64_t *seq = &outbox_find(&td->outbox, commit)->next_step;

    /* Requests of the library's own may have been made between the steps. */
    for (; *seq < commit; ++*seq) {
        struct slot *slot = outbox_find(&td->outbox, *seq);

        if (slot && slot->step)
            return slot;
    }
    return NULL;
}

int transaction_check_none_open(timerd *td)
{
    if (!td->transaction.is_open)
        return 0;
    return FAIL(td, EBUSY, "a transaction is open: commit or abort it first");
}
