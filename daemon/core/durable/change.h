/*
 * What the core tells the store: each change to a durable thing, as it is made.
 *
 * Changes are gathered in numbered batches, which the driver cuts between steps. A space knows the
 * number of the open batch and of the last that is on disk, and stamps the clocks and queues that
 * change. From the stamps the driver can tell whether an event must wait for the disk.
 */
#ifndef DAEMON_CORE_DURABLE_CHANGE_H
#define DAEMON_CORE_DURABLE_CHANGE_H

#include <stdbool.h>
#include <stdint.h>

#include "common/list.h"

/* Each has the struct that comes with it. A PUT has all of a thing; a STATE lacks its payload. */
enum change_type {
    CHANGE_TIMER_PUT, /* timer */
    CHANGE_TIMER_STATE,
    CHANGE_TIMER_DELETE,
    CHANGE_CLOCK_PUT, /* clock */
    CHANGE_CLOCK_DELETE,
    CHANGE_FLAG_PUT, /* pause_flag */
    CHANGE_FLAG_DELETE,
    CHANGE_SETTINGS_PUT, /* rule; one that says nothing is gone */
    CHANGE_TASK_PUT,     /* task */
    CHANGE_TASK_STATE,
    CHANGE_TASK_DELETE,
    CHANGE_ONCE_PUT,        /* once */
    CHANGE_REPLY_CACHE_PUT, /* reply cache, with the cached replies that have not been written */
    CHANGE_REPLY_CACHE_DELETE,
    CHANGE_ZONE_PUT, /* named_zone */
    CHANGE_JOB,      /* job_checkpoint */
    CHANGE_PENDING,  /* nothing: the batch is needed for what space_close_batch will add */
};

struct changes {
    /* NULL without a store. It must not call into the core, but to say that it is behind. */
    void (*record)(void *context, enum change_type type, const void *object);
    void *context;
    uint64_t open;
    uint64_t committed;

    uint64_t flags_changed_in;
    struct list clocks;       /* whose readings have changed in the open batch */
    struct list reply_caches; /* that have news for it */
    struct list queues;       /* that are stamped, and kept until that batch is on disk */

    struct zone_use *zones; /* of the space's timers; see named_zone.h */
    uint64_t zone_bytes;    /* that their rules take in the log */
    bool has_zones_to_store;
};

void changes_init(struct changes *changes);

static inline void changes_note(const struct changes *changes, enum change_type type,
                                const void *object)
{
    if (changes->record)
        changes->record(changes->context, type, object);
}

struct space;

/* Records what changes too often to be recorded each time: clocks, reply caches, zones and
 * unfinished jobs. */
void space_close_batch(struct space *space);

void space_note_committed(struct space *space, uint64_t batch);

/* While the store is far behind, durable timers do not fire and durable clocks are not moved. */
void space_set_store_behind(struct space *space, bool behind);

#endif
