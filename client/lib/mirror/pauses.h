/* The pause flags that this handle has set on groups, or that others have set for it. */
#ifndef CLIENT_LIB_MIRROR_PAUSES_H
#define CLIENT_LIB_MIRROR_PAUSES_H

#include "client/lib/delivery.h"

/* For a Pause or a Resume that has been applied. These two return false without memory. */
bool pauses_apply(timerd *td, const Timerd__Request *request);
bool pauses_take_state(timerd *td, const Timerd__GroupState *state);

struct group_pause;

/* Appends the request that sets a group's ephemeral flag again. Returns false without memory. */
bool pauses_restore(timerd *td, struct group_pause *pause);

/* For the answer to that. A flag that is refused is forgotten, and on_error is told. */
void pauses_on_restored(timerd *td, uint64_t number, const Timerd__Answer *answer,
                        struct delivery *delivery);

bool pauses_cover(const timerd *td, struct bytes name, int32_t priority);
void pauses_free(timerd *td);

#endif
