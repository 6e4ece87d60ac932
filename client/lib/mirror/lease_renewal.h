/*
 * Keeps alive the leases of tasks that have been read from the socket but not yet given to the
 * application. A lease runs from the moment when the daemon sends the Start, and an application may
 * take only a few events at a time, or be slow with the tasks ahead. Once the application has a
 * task, renewing is its own job.
 */
#ifndef CLIENT_LIB_MIRROR_LEASE_RENEWAL_H
#define CLIENT_LIB_MIRROR_LEASE_RENEWAL_H

#include "client/lib/handle.h"

/*
 * If replies have been waiting for 2 ms, reads ahead, renews the leases that need it, and sends the
 * outbox, so that reports on finished tasks leave too. Cheap enough to call after every task.
 */
void lease_renewal_poll(timerd *td);

/* Call for each reply that leaves the link's input. `size` is that of its frame. */
void lease_renewal_note_taken(timerd *td, size_t size, const Timerd__Reply *reply);

/*
 * Call for the Start that was taken last, which may have lain in the socket for any time. If its
 * lease is over, another worker may have the task by now, so this releases it and returns false. If
 * a third of the lease has passed, this renews it, so that the application gets at least two thirds
 * of the time that it is told.
 */
bool lease_renewal_check_start(timerd *td, const Timerd__Start *start);

/* Forgets the Starts that were found in the link's input. Call whenever that input is dropped. */
void lease_renewal_free(timerd *td);

#endif
