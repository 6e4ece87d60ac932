/* Loads a leased space a slice at a time, while its next batches are being fetched. */
#ifndef DAEMON_SERVICE_FLEET_LEASE_LOAD_H
#define DAEMON_SERVICE_FLEET_LEASE_LOAD_H

#include "daemon/service/space_load.h"
#include "daemon/store/fleet_query.h"

struct lease_load {
    struct space_load space;
    uint64_t unfetched; /* the first such batch */
    uint64_t last;
    struct buffer bodies; /* as they were fetched */
    struct buffer next_bodies;
    struct bytes rest; /* of the batch that is being replayed */
    bool trusts_boot;  /* this daemon had the space last, so its own clock knows the downtime */
    bool is_finishing;
    bool is_done;
};

/* These two return NULL or a fault, as replay.h does. */
const char *lease_load_start(struct lease_load *load, struct service *service, const char *space,
                             const struct claim *claim);
const char *lease_load_run_slice(struct lease_load *load, int64_t real_less_boottime_ns);

bool lease_load_has_work(const struct lease_load *load);
bool lease_load_wants_batches(const struct lease_load *load);

/* It takes the bodies. */
void lease_load_add(struct lease_load *load, struct fetch *fetch);

/* Frees all but the space host. A zeroed one is ignored. */
void lease_load_end(struct lease_load *load);

#endif
