/*
 * Keeps the leases of tasks that have been read but not yet dispatched, because the application
 * takes only a few events at a time, or is slow with those ahead.
 */
#ifndef CLIENT_LIB_RENEWAL_H
#define CLIENT_LIB_RENEWAL_H

#include "client/lib/handle.h"

/* Cheap enough to call after every task. It also sends the reports that have been buffered. */
void renewal_tend(timerd *td);

/* A reply of `size` bytes is leaving the link's input. */
void renewal_note_taken(timerd *td, size_t size, const Timerd__Reply *reply);

void renewal_free(timerd *td);

#endif
