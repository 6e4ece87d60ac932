/* Loads a leased space a slice at a time, while its next batches are being fetched. */
#ifndef DAEMON_SERVICE_FLEET_LEASE_LOAD_H
#define DAEMON_SERVICE_FLEET_LEASE_LOAD_H

#include "daemon/service/space_load.h"
#include "daemon/store/fleet_query.h"

struct intake {
    struct loading loading;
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
const char *intake_start(struct intake *intake, struct service *service, const char *space,
                         const struct claim *claim);
const char *intake_run_slice(struct intake *intake, int64_t real_less_boottime_ns);

bool intake_has_work(const struct intake *intake);
bool intake_wants_batches(const struct intake *intake);

/* It takes the bodies. */
void intake_add(struct intake *intake, struct fetch *fetch);

/* Frees all but the realm. A zeroed one is ignored. */
void intake_end(struct intake *intake);

#endif
