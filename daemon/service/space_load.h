/* A space on its way from its batches into a realm. Faults are as replay.h has them. */
#ifndef DAEMON_SERVICE_SPACE_LOAD_H
#define DAEMON_SERVICE_SPACE_LOAD_H

#include "daemon/service/space_host.h"
#include "daemon/store/replay.h"

/* Zeroed is none. */
struct loading {
    struct realm *realm;
    struct replay *replay;
    uint64_t first;
    uint64_t next;
    uint64_t bytes;
    struct bookmark bookmark; /* not for a shared store, whose room has no limit that we know */
};

/* Makes the realm, which is not served yet. `first` is the number of its first batch. */
const char *loading_start(struct loading *loading, struct service *service, const char *space,
                          uint64_t first);

/* Counts a batch that is about to be given to the replay. */
void loading_count_batch(struct loading *loading, size_t size);

/* After the last batch: `real` less boot time, by the boot of that batch, or else by its date. */
int64_t loading_guess_offset(const struct loading *loading);
bool loading_is_of_this_boot(const struct loading *loading);

/* Sets `real`, though never back, and opens the journal. What is left is to finish the replay. */
void loading_resume_time(struct loading *loading, int64_t real_less_boottime_ns);

/* Frees all but the realm. */
void loading_end(struct loading *loading);

#endif
