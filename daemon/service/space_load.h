/*
 * Loads a space from its stored batches into a new space host, and decides how long the space was
 * down. An embedded store is loaded whole at the start (space_load_all). A fleet's space is loaded
 * in slices when its lease is granted (fleet/lease.c).
 *
 * The steps are: space_load_start; for each batch, space_load_count_batch and a call of the replay;
 * space_load_resume_time; finishing the replay; and space_load_end.
 */
#ifndef DAEMON_SERVICE_SPACE_LOAD_H
#define DAEMON_SERVICE_SPACE_LOAD_H

#include "daemon/service/space_host.h"
#include "daemon/store/replay.h"

/* A zeroed one is loading nothing. */
struct space_load {
    struct space_host *space_host;
    struct replay *replay;
    uint64_t first;           /* the number of its first batch */
    uint64_t next;            /* the number after that of the last batch so far */
    uint64_t bytes;           /* of its batches so far */
    struct bookmark bookmark; /* where a compaction was cut short; only for an embedded store */
};

/*
 * Makes the space host, which is not served yet. `first` is the number of the space's first batch.
 * Returns NULL, or a message if there is no memory.
 */
const char *space_load_start(struct space_load *load, struct service *service, const char *space,
                             uint64_t first);

/* Counts a batch that is about to be given to the replay. */
void space_load_count_batch(struct space_load *load, size_t size);

/*
 * After the last batch: the `real_less_boottime_ns` with which the space's `real` goes on as if it
 * had run through the downtime. That is exact within one boot. After a reboot it goes by the date.
 */
int64_t space_load_guess_offset(const struct space_load *load);

/* Whether the last batch was written in this boot of this machine. */
bool space_load_is_of_this_boot(const struct space_load *load);

/* Sets the space's `real`, though never to before its last batch, and opens its journal. */
void space_load_resume_time(struct space_load *load, int64_t real_less_boottime_ns);

/* Frees what the loading needed. The space host is the caller's. */
void space_load_end(struct space_load *load);

/*
 * Loads and serves every space of an embedded store, in a service that has had no session. `name`
 * is borrowed, for messages. Returns false, with the committer's `failure`, if the store cannot be
 * read or is damaged. Make one commit before serving clients, since that reserves the ids.
 */
bool space_load_all(struct service *service, struct store *store, const char *name);

#endif
