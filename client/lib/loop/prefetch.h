/* Looks at the replies that have been read, to prefetch the timers that they are about. */
#ifndef CLIENT_LIB_LOOP_PREFETCH_H
#define CLIENT_LIB_LOOP_PREFETCH_H

#include "client/lib/handle.h"

/* Returns how many replies it looked at. */
int prefetch_for_replies(const timerd *td);

#endif
