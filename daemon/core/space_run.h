/* Driving a space: requests, and the passes that fire what is due. */
#ifndef DAEMON_CORE_SPACE_RUN_H
#define DAEMON_CORE_SPACE_RUN_H

#include "daemon/core/space.h"

void space_begin_request(struct client *client);

/* Ends a request: hands out what it made ready. Returns whether `result` is its answer. */
bool space_conclude(struct client *client, const struct result *result);

/* One pass, of about `budget` steps each for what is due and for unfinished jobs. */
void space_run(struct space *space, int budget);

/* When the next pass is needed, on the real clock, if the date is not stepped; or TIME_NEVER. */
int64_t space_next_run(const struct space *space);

/* It has read its backlog: what was held back goes ahead. */
void client_resume(struct client *client);

/* It has made a request, or has read all that it was sent. It may have tasks again. */
void client_note_responsive(struct client *client);

#endif
