/* Brings a space back from its batches. */
#ifndef DAEMON_STORE_REPLAY_H
#define DAEMON_STORE_REPLAY_H

#include "daemon/store/encode.h"
#include "daemon/store/reader.h"

struct replay;

/* The space must be new, and record no changes yet. NULL without memory. */
struct replay *replay_new(struct space *space);
void replay_free(struct replay *replay);

/*
 * These return NULL, or what is wrong, which is lent until the replay is freed. Those with a budget
 * do a slice: they count steps off it, and have finished if they leave some.
 */

const char *replay_batch(struct replay *replay, struct bytes body);

/* The next records of a batch, for a caller that unpacks them itself. */
const char *replay_run(struct replay *replay, const struct record_run *run);

/* Takes records off `*body`, which is whole at first, and empty when that is done. */
const char *replay_batch_slice(struct replay *replay, struct bytes *body, int *budget);

/*
 * After the last batch, with the space's time set and its changes recorded again: takes up the
 * unfinished jobs, accounts for the downtime, and puts the tasks in their queues.
 */
const char *replay_finish(struct replay *replay);
const char *replay_finish_slice(struct replay *replay, int *budget);

/* That of the latest batch. */
const struct mark *replay_mark(const struct replay *replay);

#endif
