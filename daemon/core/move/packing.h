/*
 * The core's part of `pack`: finding all that is durable in a group, and removing it at one
 * instant.
 *
 * 1. packing_gather lists the things, and refuses if they cannot leave.
 * 2. The service describes them in a payload (daemon/service/move/pack.c).
 * 3. packing_prepare plans their removal, and the push of the move's task.
 *
 * The things must fit in a payload, so all of this is bounded, and needs no job.
 */
#ifndef DAEMON_CORE_MOVE_PACKING_H
#define DAEMON_CORE_MOVE_PACKING_H

#include "daemon/core/move/verdict.h"
#include "daemon/core/plan.h"

/* The kinds of things, in the order in which they are created again. */
enum packed_kind {
    PACKED_CLOCKS,   /* struct clock, parents first */
    PACKED_PAUSES,   /* struct pause_flag */
    PACKED_SETTINGS, /* struct settings_entry */
    PACKED_TIMERS,   /* struct timer */
    PACKED_TASKS,    /* struct task, by rising id */
    PACKED_KINDS,
};

enum {
    /* How many objects a pack looks at before it gives up. It is more than a payload can hold. */
    PACKING_STEPS_MAX = 8192
};

struct packing {
    struct space *space;
    struct bytes group;
    struct bytes target; /* for the history; the service may set it */
    struct {
        void **at; /* a part of `things` */
        size_t count;
    } of[PACKED_KINDS];
    size_t count; /* of all kinds */
    size_t steps;

    /* Reserved by packing_prepare. */
    struct plan_list *resets; /* they end the pauses and the settings */
    struct task *task;

    void *things[PACKING_STEPS_MAX];
};

/*
 * Lists what a pack of `group` into `queue` takes. Pass the result to packing_prepare, or free()
 * it. If it returns NULL, it has refused, or answered STATUS_WAIT.
 */
struct packing *packing_gather(struct space *space, struct bytes group, struct bytes queue,
                               struct result *result);

/* Refuses a group that does not fit in a payload. Returns false. */
bool packing_refuse_size(const struct packing *packing, struct result *result);

/* Gives the next move into the queue of this name its key, all but the `source`. */
struct move_key packing_new_key(struct space *space, struct bytes name);

/*
 * Plans the request (see plan.h), and takes `packing` over. `id` is the `number` of the move's key.
 * The answer has that id, and the `count` of things.
 */
void packing_prepare(struct plan *plan, struct packing *packing, struct bytes queue, uint64_t id,
                     struct bytes payload, struct result *result);

#endif
