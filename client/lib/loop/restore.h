/* What a new connection is sent first. */
#ifndef CLIENT_LIB_LOOP_RESTORE_H
#define CLIENT_LIB_LOOP_RESTORE_H

#include "client/lib/delivery.h"

void restore_reset(timerd *td);
void restore_begin(timerd *td);
void restore_send_portion(timerd *td);
bool restore_on_answer(timerd *td, const Timerd__Answer *answer, struct delivery *delivery);

#endif
