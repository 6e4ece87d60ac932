/* Completing requests: each exactly once, to its callback, its waiter or the error callback. */
#ifndef CLIENT_LIB_LINK_ANSWERS_H
#define CLIENT_LIB_LINK_ANSWERS_H

#include "client/lib/delivery.h"
#include "client/lib/link/outbox.h"

/* A timerd_wait that is under way. */
struct waiter {
    struct waiter *outer;
    timerd_request request;
    bool answered;
    timerd_answer answer;
    char message[TEXT_SIZE];
};

/* Makes an event of delivery->answer. */
void answers_complete(timerd *td, struct completion completion, struct delivery *delivery);

/* Makes a refusal of request 0, for a failure that belongs to no request of the application's. */
__attribute__((format(printf, 4, 5))) void answers_report_failure(timerd *td, timerd_status status,
                                                                  struct delivery *delivery,
                                                                  const char *format, ...);

/* One such refusal: a new connection did not get `what` and `name` back. */
void answers_report_unrestored(timerd *td, const char *what, struct bytes name,
                               const Timerd__Answer *refusal, struct delivery *delivery);

/* Notes a refusal that reached neither a callback nor a waiter. */
void answers_note_unreported(timerd *td, const struct delivery *delivery);

#endif
