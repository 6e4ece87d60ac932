/* The public calls that open and end a transaction. link/transaction.c says how it works. */
#include "client/lib/api/arguments.h"
#include "client/lib/link/link.h"
#include "client/lib/loop/loop.h"
#include "client/lib/mirror/tasks.h"

int timerd_begin(timerd *td)
{
    struct transaction *transaction = &td->transaction;

    if (transaction->is_open)
        return (int)outbox_reject(td, transaction_check_none_open(td));
    transaction->is_open = true;
    transaction->calls = transaction->failed_step = 0;
    transaction->bytes = 0;
    transaction->error = 0;
    transaction->has_key = td->once.is_given;
    transaction->key = td->once.key;
    td->once.is_given = false;
    return 0;
}

static timerd_request submit(timerd *td)
{
    const struct transaction *transaction = &td->transaction;

    if (transaction->error)
        return outbox_reject(td, FAIL(td, -transaction->error, "step %u: %s",
                                      (unsigned)transaction->failed_step, transaction->message));
    if (transaction->has_key) {
        if (td->once.is_given)
            REJECT(td, EINVAL, "the transaction has been given two once keys");
        td->once.key = transaction->key;
        td->once.is_given = true;
    }
    return transaction_submit(td);
}

timerd_request timerd_commit(timerd *td)
{
    if (!td->transaction.is_open)
        return outbox_reject(td, FAIL(td, EINVAL, "no transaction is open"));
    tasks_note_commit(td);

    timerd_request request = submit(td);

    if (request > 0)
        return request;
    transaction_drop(td,
                     request == -EINVAL || request == -EBUSY ? TIMERD_INVALID
                     : request == -EMSGSIZE                  ? TIMERD_LIMIT
                                                             : TIMERD_UNAVAILABLE,
                     "the transaction was not sent, because its commit failed");
    handle_update_poller(td);
    return request;
}

void timerd_abort(timerd *td)
{
    if (!td->transaction.is_open)
        return;
    td->once.is_given = false;
    transaction_drop(td, TIMERD_UNAVAILABLE, "the transaction was aborted");
    handle_update_poller(td);
}
