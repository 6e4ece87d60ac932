/*
 * The steps of a transaction, as far as they can be judged without a space. The library and the
 * daemon both apply these rules, and both handle a step as if it were a request of its own.
 */
#ifndef PROTO_TRANSACTION_H
#define PROTO_TRANSACTION_H

#include "proto/operation.h"

enum {
    TRANSACTION_STEPS_MAX = 256
};

/*
 * Convert between a step and the request that means the same. The result borrows the operation's
 * message. A request must have passed step_fault.
 */
Timerd__Request step_to_request(const Timerd__Step *step);
Timerd__Step step_from_request(const Timerd__Request *request);

/* Returns why the request cannot be a step, as a static string, or NULL if it can. */
const char *step_fault(const Timerd__Request *request);

/* Counts the steps whose operation has this flag. */
size_t transaction_count_steps(const Timerd__Transaction *transaction, enum operation_flag flag);

#endif
