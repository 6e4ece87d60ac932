/*
 * How the core tells the store about each change to a durable object.
 *
 * The normal path:
 * 1. The core changes an object in memory, and in the same step calls changes_note. The `record`
 *    callback encodes the object into the open batch.
 * 2. Between steps, the driver calls space_close_batch and hands the batch to the store. Batches
 *    are numbered, and the next one is then open.
 * 3. When the batch is on disk, the driver calls space_note_committed.
 *
 * Memory is thus ahead of the disk, and there is no undo. So that no client hears of a change that
 * a crash could take back, clocks, queues and pause flags are stamped with the batch of their
 * latest change (`changed_in`). The driver holds back an event until the stamp's batch is
 * committed.
 *
 * If the store falls far behind, space_set_store_behind holds back the fires of durable timers.
 * After a crash, the space is rebuilt from the committed batches.
 */
#ifndef DAEMON_CORE_DURABLE_CHANGE_H
#define DAEMON_CORE_DURABLE_CHANGE_H

#include <stdbool.h>
#include <stdint.h>

#include "common/list.h"

/*
 * The comments name the struct that comes with each type. A PUT records a whole object, and a STATE
 * only the fields that change during its life.
 */
enum change_type {
    CHANGE_TIMER_PUT, /* timer */
    CHANGE_TIMER_STATE,
    CHANGE_TIMER_DELETE,
    CHANGE_CLOCK_PUT, /* clock */
    CHANGE_CLOCK_DELETE,
    CHANGE_FLAG_PUT, /* pause_flag */
    CHANGE_FLAG_DELETE,
    CHANGE_SETTINGS_PUT, /* settings_entry; one that sets nothing is thereby deleted */
    CHANGE_TASK_PUT,     /* task */
    CHANGE_TASK_STATE,
    CHANGE_TASK_DELETE,
    CHANGE_SOURCE_PUT,      /* move_source */
    CHANGE_VERDICT_PUT,     /* verdict_entry */
    CHANGE_VERDICT_DELETE,  /* move_key; one without an `id` stands for its source */
    CHANGE_ONCE_PUT,        /* once_key */
    CHANGE_REPLY_CACHE_PUT, /* reply_cache; only its unwritten replies are recorded */
    CHANGE_REPLY_CACHE_DELETE,
    CHANGE_ZONE_PUT, /* named_zone */
    CHANGE_JOB,      /* job_checkpoint */
    CHANGE_PENDING,  /* none: it only asks for a batch, which space_close_batch fills */
};

/* The store's part of a space. */
struct changes {
    /*
     * Encodes a change into the open batch; NULL if the space has no store. The only call into the
     * core that it may make is to say that the store is behind.
     */
    void (*record)(void *context, enum change_type type, const void *object);
    void *context;
    uint64_t open;      /* the number of the batch that takes changes now */
    uint64_t committed; /* the number of the last batch that is on disk */

    uint64_t flags_changed_in; /* the batch of the latest durable pause flag or group shift */
    struct list clocks;        /* clocks that have changed in the open batch */
    struct list reply_caches;  /* reply caches that have unwritten replies */
    struct list queues;        /* queues whose stamp is not committed yet; each has a reference */
    struct list stalled_rates; /* the turns of the rates that wait for a commit; see rate.h */

    struct zone_use *zones; /* the time zones of the space's timers; see named_zone.h */
    uint64_t zone_bytes;    /* the room that the rules of those zones take in the log */
    bool has_zones_to_store;
};

void changes_init(struct changes *changes);

/* Gives the store a change, if there is a store. `object` is only read during the call. */
static inline void changes_note(const struct changes *changes, enum change_type type,
                                const void *object)
{
    if (changes->record)
        changes->record(changes->context, type, object);
}

struct space;

/*
 * Call it just before a batch is handed to the store. It records what is written once for each
 * batch, and not at each change: clocks, reply caches, time zones and unfinished jobs.
 */
void space_close_batch(struct space *space);

/* Tells the space that all batches up to `batch` are on disk. */
void space_note_committed(struct space *space, uint64_t batch);

/*
 * Says whether the store is far behind. While it is, durable timers do not fire, and moves of
 * durable clocks stall.
 */
void space_set_store_behind(struct space *space, bool behind);

#endif
