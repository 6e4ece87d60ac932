/* A space on its way from its batches into a space host. Faults are as replay.h has them. */
#ifndef DAEMON_SERVICE_SPACE_LOAD_H
#define DAEMON_SERVICE_SPACE_LOAD_H

#include "daemon/service/space_host.h"
#include "daemon/store/replay.h"

/* Zeroed is none. */
struct space_load {
    struct space_host *space_host;
    struct replay *replay;
    uint64_t first;
    uint64_t next;
    uint64_t bytes;
    struct bookmark bookmark; /* not for a shared store, whose room has no limit that we know */
};

/* Makes the space host, which is not served yet. `first` is the number of its first batch. */
const char *space_load_start(struct space_load *load, struct service *service, const char *space,
                             uint64_t first);

/* Counts a batch that is about to be given to the replay. */
void space_load_count_batch(struct space_load *load, size_t size);

/* After the last batch: `real` less boot time, by the boot of that batch, or else by its date. */
int64_t space_load_guess_offset(const struct space_load *load);
bool space_load_is_of_this_boot(const struct space_load *load);

/* Sets `real`, though never back, and opens the journal. What is left is to finish the replay. */
void space_load_resume_time(struct space_load *load, int64_t real_less_boottime_ns);

/* Frees all but the space host. */
void space_load_end(struct space_load *load);

/*
 * Loads a store into a service that has had no session. Returns false, with `failure`, if it is
 * damaged. Make one commit before serving: it reserves the ids.
 */
bool space_load_all(struct service *service, struct store *store, const char *name);

#endif
