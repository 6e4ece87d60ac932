/* The part of closing that runs callbacks. */
#ifndef CLIENT_LIB_LOOP_DISPATCH_H
#define CLIENT_LIB_LOOP_DISPATCH_H

#include "client/lib/handle.h"

/*
 * A call that runs callbacks goes between these two. The second returns `result`, unless the handle
 * has been closed. It may then be gone.
 */
void dispatch_enter(timerd *td);
int dispatch_leave(timerd *td, int result);

#endif
