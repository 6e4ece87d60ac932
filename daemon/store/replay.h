/*
 * Rebuilds a space from the batches of its log, at a start or when a daemon of a fleet takes it.
 *
 * 1. Each batch is replayed in order. Clocks, timers, pauses, settings and remembered answers go
 *    straight into the space. Its time stands at 0, so nothing fires or expires.
 * 2. Tasks are held aside, and so are the unfinished jobs that the latest batch lists.
 * 3. The caller sets the space's time and opens its journal.
 * 4. replay_finish restarts the jobs, accounts for the downtime, and puts the tasks in their
 *    queues.
 *
 * A replay does not apply the rules for requests. What is stored was accepted once, and must load
 * even if the rules, the quotas or the memory budget have become tighter since. But it may fail:
 *
 * - A record refers to an object that is unknown. That is no fault, and the record is skipped. A
 *   compaction has dropped the batch that made the object, and repeats the record later.
 * - A record cannot be decoded, comes from a later release, or has a value that would break an
 *   invariant of the core. The load is refused: no stored bytes may trip an assertion.
 * - Memory runs out. The load is refused with NO_MEMORY_MESSAGE, which does not mean damage.
 *
 * After a failure, free the replay and then the space.
 */
#ifndef DAEMON_STORE_REPLAY_H
#define DAEMON_STORE_REPLAY_H

#include "daemon/store/encode.h"
#include "daemon/store/reader.h"

struct replay;

/* Starts a replay into a space that is new and has no journal yet. Returns NULL without memory. */
struct replay *replay_new(struct space *space);
/* Frees the replay, which must happen before the space is freed. NULL is ignored. */
void replay_free(struct replay *replay);

/*
 * The functions that return a string return NULL, or else what is wrong; that lasts until the
 * replay is freed. Those with a `budget` do a slice: they count their steps off it, and have
 * finished if they leave some.
 */

/* Replays a whole batch. */
const char *replay_batch(struct replay *replay, struct bytes body);

/* Replays the next records of a batch, for a caller that unpacks them itself: see reader.h. */
const char *replay_run(struct replay *replay, const struct record_run *run);

/* Replays some of a batch, and moves `*body` past that. The batch is done when `*body` is empty. */
const char *replay_batch_slice(struct replay *replay, struct bytes *body, int *budget);

/*
 * Finishes the replay, all at once or a slice at a time. Call it after the last batch, with the
 * space's time set and its journal open.
 */
const char *replay_finish(struct replay *replay);
const char *replay_finish_slice(struct replay *replay, int *budget);

/* The mark of the latest batch that was replayed. */
const struct mark *replay_mark(const struct replay *replay);

#endif
