/* Whether the fires of a client's latest step of a clock have been handled. */
#ifndef DAEMON_CORE_CLOCK_CLOCK_SETTLE_H
#define DAEMON_CORE_CLOCK_CLOCK_SETTLE_H

#include "daemon/core/clock/clock.h"

/* Around a step that is to be settled. */
void clock_settle_begin(struct client *client, const struct clock *clock);
void clock_settle_end(struct client *client, const struct clock *clock);

/* A client has handled all that came before this probe. */
void clock_settle_note_probed(struct client *client, uint64_t probe);

/* How many things are known to be still open. It takes a bounded time, and 0 is exact. */
uint64_t clock_settle_count_open(struct client *client);

#endif
