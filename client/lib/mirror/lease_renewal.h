/*
 * Keeps the leases of tasks that have been read but not yet dispatched, because the application
 * takes only a few events at a time, or is slow with those ahead.
 */
#ifndef CLIENT_LIB_MIRROR_LEASE_RENEWAL_H
#define CLIENT_LIB_MIRROR_LEASE_RENEWAL_H

#include "client/lib/handle.h"

/* Cheap enough to call after every task. It also sends the reports that have been buffered. */
void lease_renewal_poll(timerd *td);

/* A reply of `size` bytes is leaving the link's input. */
void lease_renewal_note_taken(timerd *td, size_t size, const Timerd__Reply *reply);

/*
 * For the Start that was taken last, which may have lain in the socket for any time. Returns false
 * if its lease is over: another worker may have the task by now. If much of the lease has passed,
 * it is renewed, so that the application has at least two thirds of the time that it is told.
 */
bool lease_renewal_check_start(timerd *td, const Timerd__Start *start);

void lease_renewal_free(timerd *td);

#endif
