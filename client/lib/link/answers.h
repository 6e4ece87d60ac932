/*
 * Tells the application what became of its requests. Each request completes exactly once.
 *
 * An answer goes to the callback that timerd_then gave for the request, and to any timerd_wait for
 * it. A refusal that has neither goes to the handle's on_error. Without on_error it is counted as
 * unreported, and the next timerd_sync or timerd_close returns it.
 */
#ifndef CLIENT_LIB_LINK_ANSWERS_H
#define CLIENT_LIB_LINK_ANSWERS_H

#include "client/lib/delivery.h"
#include "client/lib/link/outbox.h"

/* A call of timerd_wait that is under way. It lives on the stack of that call. */
struct waiter {
    struct waiter *outer; /* a wait further out on the stack, whose callback made this call */
    timerd_request request;
    bool answered;
    timerd_answer answer;
    char message[TEXT_SIZE];
};

/* Gives delivery->answer to its waiters, and makes an event of it for the right callback. */
void answers_complete(timerd *td, struct completion completion, struct delivery *delivery);

/*
 * Reports a failure that belongs to no request of the application's. It makes an event for
 * on_error, with a refusal of request 0.
 */
__attribute__((format(printf, 4, 5))) void answers_report_failure(timerd *td, timerd_status status,
                                                                  struct delivery *delivery,
                                                                  const char *format, ...);

/*
 * Reports such a failure for something that a new connection refused to take back. The message
 * starts with `what` and `name`, as in "serving mail".
 */
void answers_report_unrestored(timerd *td, const char *what, struct bytes name,
                               const Timerd__Answer *refusal, struct delivery *delivery);

/* Call for an event that has no callback. If it is a refusal, it is counted as unreported. */
void answers_note_unreported(timerd *td, const struct delivery *delivery);

#endif
