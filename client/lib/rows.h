/*
 * Turns the protocol's messages into the structs of timerd.h. Each result borrows its strings and
 * payload from the message.
 */
#ifndef CLIENT_LIB_ROWS_H
#define CLIENT_LIB_ROWS_H

#include "client/lib/delivery.h"

/*
 * Makes an event, without a callback, of row number `index` of a listing's answer. `type` says
 * which kind of row the listing has. Returns false if the answer has no such row.
 */
bool rows_read(const Timerd__Answer *answer, timerd_event_type type, size_t index, int64_t wall_ns,
               struct delivery *delivery);

/*
 * Blocking calls return either a status or a negative errno value, so a status is never negative.
 */
static inline timerd_status read_status(const Timerd__Answer *answer)
{
    return (int)answer->status < 0 ? TIMERD_UNKNOWN : (timerd_status)answer->status;
}

timerd_answer read_answer(const Timerd__Answer *from);

timerd_happening read_happening(const Timerd__Happening *row);

timerd_fire read_fire(const Timerd__Fire *fire);

/* A reason that this library does not know reads as TIMERD_END_CANCELLED. */
timerd_end_reason read_end_reason(const Timerd__Gone *gone);

#endif
