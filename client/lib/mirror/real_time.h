/*
 * Finding what the daemon's clock "real" is ahead of this process's boot clock.
 *
 * The two processes usually share a boot clock, and then the Welcome gives the exact amount. In
 * different time namespaces they do not, and the amount is measured over a round trip.
 */
#ifndef CLIENT_LIB_MIRROR_REAL_TIME_H
#define CLIENT_LIB_MIRROR_REAL_TIME_H

#include "client/lib/handle.h"

void real_time_on_welcome(timerd *td, const Timerd__Welcome *welcome);

/* For the answer to the List with which it measures. */
void real_time_on_measurement(timerd *td, const Timerd__Answer *answer);

#endif
