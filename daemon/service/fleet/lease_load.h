/*
 * Loads a leased space a slice at a time, so that the daemon's other spaces go on. While one
 * fetch's batches are being replayed, the next fetch is under way. Failures are reported as a
 * message, and NULL means success.
 */
#ifndef DAEMON_SERVICE_FLEET_LEASE_LOAD_H
#define DAEMON_SERVICE_FLEET_LEASE_LOAD_H

#include "daemon/service/space_load.h"
#include "daemon/store/fleet_query.h"

struct lease_load {
    struct space_load space;
    uint64_t unfetched;        /* the number of the first batch that has not been fetched */
    uint64_t last;             /* the number of the space's last batch */
    struct buffer bodies;      /* the batches that are being replayed */
    struct buffer next_bodies; /* the batches of the fetch after that */
    struct bytes rest;         /* of the batch that is being replayed */
    bool trusts_boot;  /* this daemon had the space last, so its own clock knows the downtime */
    bool is_finishing; /* all batches have been replayed, and the time is set */
    bool is_done;
};

/* Makes the space host, for the batches that `claim` tells of. */
const char *lease_load_start(struct lease_load *load, struct service *service, const char *space,
                             const struct claim *claim);

/*
 * Replays some records, and sets `is_done` after the last. The space's `real` then goes on by
 * `real_less_boottime_ns`, unless this daemon's own clock knows better.
 */
const char *lease_load_run_slice(struct lease_load *load, int64_t real_less_boottime_ns);

/* Whether a slice has anything to do before more batches come. */
bool lease_load_has_work(const struct lease_load *load);

/* Whether to fetch more batches now. */
bool lease_load_wants_batches(const struct lease_load *load);

/* Takes the bodies of a fetch, which lease_load_wants_batches has asked for. */
void lease_load_add(struct lease_load *load, struct fetch *fetch);

/* Frees all but the space host. A zeroed load is ignored. */
void lease_load_end(struct lease_load *load);

#endif
