/* The protocol's rows, as the public header's. */
#ifndef CLIENT_LIB_ROWS_H
#define CLIENT_LIB_ROWS_H

#include "client/lib/delivery.h"

/* Makes an event, without a callback, of the answer's index'th row. Returns false if it has none.
 */
bool rows_read(const Timerd__Answer *answer, timerd_event_type type, size_t index,
               struct delivery *delivery);

timerd_happening read_happening(const Timerd__Happening *row);

timerd_fire read_fire(const Timerd__Fire *fire);

timerd_end_reason read_end_reason(const Timerd__Gone *gone);

#endif
