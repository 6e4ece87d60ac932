/*
 * Tells the application what became of its requests. Each request completes exactly once.
 *
 * An answer goes to the callback that timerd_then gave for the request, and to any timerd_wait for
 * it. A refusal that has neither goes to the handle's on_error. Without on_error it is counted as
 * unreported, and the next timerd_sync or timerd_close returns it.
 */
#include "client/lib/link/link.h"

#include <stdarg.h>
#include <stdio.h>

#include "client/lib/rows.h"

const char *timerd_status_name(timerd_status status)
{
    static const char names[][12] = {"ok",          "not_found",   "conflict", "too_late",
                                     "lease_lost",  "invalid",     "limit",    "denied",
                                     "unavailable", "unsupported", "unknown",  "space_lost"};

    return (size_t)status < sizeof names / sizeof *names ? names[status] : "unrecognized";
}

/* Copies the answer to each timerd_wait for its request. Returns whether there was one. */
static bool wake_waiters(timerd *td, const timerd_answer *answer)
{
    bool found = false;

    for (struct waiter *waiter = td->answers.waiters; waiter; waiter = waiter->outer) {
        if (waiter->request != answer->request)
            continue;
        waiter->answered = true;
        waiter->answer = *answer;
        snprintf(waiter->message, sizeof waiter->message, "%s", answer->message);
        found = true;
    }
    return found;
}

static void ignore_answer(timerd *td, const timerd_answer *answer, void *data)
{
    (void)td;
    (void)answer;
    (void)data;
}

void answers_complete(timerd *td, struct completion completion, struct delivery *delivery)
{
    bool refused = delivery->answer.status != TIMERD_OK;
    bool waited_for = wake_waiters(td, &delivery->answer);

    if (!completion.taken)
        completion =
            (struct completion){refused && !waited_for ? td->on_error : NULL, td->data, waited_for};
    /* An event with no callback would count as unreported, but somebody has taken this one. */
    if (refused && completion.taken && !completion.on_answer)
        completion.on_answer = ignore_answer;
    /* timerd_close counts the requests that it cut off, even those that have a callback. */
    if (td->closing && delivery->answer.status == TIMERD_UNKNOWN && completion.on_answer)
        td->answers.unreported++;
    DELIVER(delivery, ANSWER, answer, completion.on_answer, completion.data);
}

void answers_report_failure(timerd *td, timerd_status status, struct delivery *delivery,
                            const char *format, ...)
{
    char *message = td->answers.failure_message;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, TEXT_SIZE, format, arguments);
    va_end(arguments);
    delivery->answer = (timerd_answer){.status = status, .message = message};
    DELIVER(delivery, ANSWER, answer, td->on_error, td->data);
}

void answers_report_unrestored(timerd *td, const char *what, struct bytes name,
                               const Timerd__Answer *refusal, struct delivery *delivery)
{
    answers_report_failure(td, read_status(refusal), delivery,
                           "%s%.*s was refused after reconnecting: %s", what, BYTES_ARG(name),
                           text_of(refusal->message));
}

void answers_note_unreported(timerd *td, const struct delivery *delivery)
{
    struct answers *answers = &td->answers;

    if (delivery->event.type != TIMERD_EVENT_ANSWER || delivery->answer.status == TIMERD_OK ||
        answers->unreported++ > 0)
        return;
    answers->first_unreported = delivery->answer.status;
    snprintf(answers->first_unreported_message, TEXT_SIZE, "%s", delivery->answer.message);
}
