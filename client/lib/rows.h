/* The protocol's rows, as the public header's. */
#ifndef CLIENT_LIB_ROWS_H
#define CLIENT_LIB_ROWS_H

#include "client/lib/delivery.h"

/* Makes an event, without a callback, of the answer's index'th row. Returns false if it has none.
 */
bool rows_read(const Timerd__Answer *answer, timerd_event_type type, size_t index,
               struct delivery *delivery);

/* The blocking calls return a status, so it must not look like a negative errno value. */
static inline timerd_status read_status(const Timerd__Answer *answer)
{
    return (int)answer->status < 0 ? TIMERD_UNKNOWN : (timerd_status)answer->status;
}

timerd_answer read_answer(const Timerd__Answer *from);

timerd_happening read_happening(const Timerd__Happening *row);

timerd_fire read_fire(const Timerd__Fire *fire);

timerd_end_reason read_end_reason(const Timerd__Gone *gone);

#endif
