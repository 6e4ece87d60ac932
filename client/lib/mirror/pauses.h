/*
 * The pauses on groups of timers that this handle has set, or that another client has set for it.
 * They are mirrored for two reasons: a new connection must be given the ephemeral ones again, and a
 * held last fire must stay held while a group's pause covers its timer.
 */
#ifndef CLIENT_LIB_MIRROR_PAUSES_H
#define CLIENT_LIB_MIRROR_PAUSES_H

#include "client/lib/delivery.h"

/* Notes a Pause or a Resume that the daemon has applied. Returns false without memory. */
bool pauses_apply(timerd *td, const Timerd__Request *request);

/* The daemon says that a group has been paused or resumed. Its held fires are marked for review. */
enum handling pauses_on_state(timerd *td, const Timerd__GroupState *state);

struct group_pause;

/*
 * Buffers the request that sets a group's ephemeral pause again, or frees a group that has none.
 * Returns false without memory.
 */
bool pauses_restore(timerd *td, struct group_pause *pause);

/* Handles the answer to that request. A refused pause is forgotten, and on_error is told. */
void pauses_on_restored(timerd *td, uint64_t number, const Timerd__Answer *answer,
                        struct delivery *delivery);

/* Whether a group's pause covers a timer of this name and priority. */
bool pauses_cover(const timerd *td, struct bytes name, int32_t priority);

/* Forgets all pauses, for a handle that is being freed. */
void pauses_free(timerd *td);

#endif
