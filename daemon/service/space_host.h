/*
 * A space host is a space of the core together with all that the service keeps for it: its name,
 * its sessions, its journal, its `real` clock, and the time of its next pass.
 *
 * Whoever calls into a space first gives it the time (space_host_set_time), and afterwards calls
 * space_host_reschedule. A space is made by the first Hello that names it, or by loading, and is
 * freed when it holds nothing and has no session.
 */
#ifndef DAEMON_SERVICE_SPACE_HOST_H
#define DAEMON_SERVICE_SPACE_HOST_H

#include "daemon/store/journal.h"

struct lease;
struct service;

/* Only a space host that is served can be found by its name. */
enum space_host_state {
    SPACE_HOST_LOADING,
    SPACE_HOST_SERVED,
    SPACE_HOST_STAND_IN,  /* empty; for read-only sessions of a space that is not served here */
    SPACE_HOST_WITHDRAWN, /* nothing happens in it any more */
};

struct space_host {
    struct table_node node;   /* in the service's `space_host_index` */
    struct alarm alarm;       /* in the service's schedule */
    struct list backlog_link; /* in the service's `backlogged` */
    struct list link;         /* in `space_hosts`, `stand_ins`, or the fleet's `spaces_to_free` */
    struct service *service;
    struct space *space;
    uint64_t number; /* counts up as spaces are served; the cursor of a listing of spaces */
    enum space_host_state state;
    struct lease *lease;       /* NULL unless the store is shared */
    struct list members;       /* its sessions */
    size_t sessions;           /* the number of its members */
    size_t read_only_sessions; /* how many of them are read-only */
    size_t owner_sessions;     /* how many of them are owners, in a fleet */
    char name[LABEL_BYTES_MAX + 1];
    /*
     * The space's `real` less the boot time, so that `real` goes on from where it was after a
     * reboot.
     */
    int64_t real_less_boottime_ns;

    struct journal journal;     /* unused without a store */
    struct list dirty_link;     /* in the committer's `dirty` */
    struct list commit_waiting; /* sessions with replies that wait for a commit */
    bool may_need_heartbeat;    /* it had a clock that freezes when its last batch was sealed */
};

/* The space host that serves a space, or NULL. */
struct space_host *space_host_find(const struct service *service, struct bytes name);

/* For the tables that go by a space's name. */
uint32_t space_name_hash(const struct service *service, struct bytes name);

/* Makes a space host to load a space into. It is not served yet. Returns NULL without memory. */
struct space_host *space_host_new(struct service *service, struct bytes name);

/* Makes a stand-in. Returns NULL without memory. */
struct space_host *space_host_new_stand_in(struct service *service, struct bytes name);

/*
 * Finds the space host that serves a space, or makes and serves an empty one. This is not for a
 * fleet, where a space needs a lease. Returns NULL without memory.
 */
struct space_host *space_host_get(struct service *service, struct bytes name);

/* Starts serving a space that has been loaded. No other space host may be serving its name. */
void space_host_serve(struct space_host *host);

/* Stops serving a space: it gets no more passes, and its sessions' requests are not handled. */
void space_host_withdraw(struct space_host *host);

/*
 * To be called after calls into the space. It schedules the next pass, and puts the space's changes
 * in line for the next commit. It frees a space host that is idle, has nothing left to commit and
 * has no lease, so the caller must not use `host` afterwards unless a session keeps it.
 */
void space_host_reschedule(struct space_host *host);

/* Frees the space host and its space at once. It must have no session. */
void space_host_free(struct space_host *host);

/*
 * Gives the space the time, turned from boot time into its own `real`, and has it review its dated
 * timers if the date was stepped.
 */
void space_host_set_time(struct space_host *host, struct moment system_now);

/* The boot time at which the space was last given the time. */
static inline int64_t space_host_boottime(const struct space_host *host)
{
    return host->space->now.real_ns - host->real_less_boottime_ns;
}

/*
 * Does a slice of the space's work: due timers, jobs, a compaction. Returns whether it has more to
 * do at once.
 */
bool space_host_run_pass(struct space_host *host);

static inline bool space_host_has_store(const struct space_host *host)
{
    return host->space->changes.record != NULL;
}

/* Whether the space gets passes, and its sessions' requests are handled. */
static inline bool space_host_is_running(const struct space_host *host)
{
    return host->state == SPACE_HOST_SERVED || host->state == SPACE_HOST_STAND_IN;
}

/* The sizes that a listing of spaces shows. */
struct space_figures space_host_figures(const struct space_host *host);

/* Whether the space has no session and holds nothing. */
bool space_host_is_idle(const struct space_host *host);

/*
 * The batch that will hold the space's latest durable change, or 0 if all its changes are on disk.
 */
uint64_t space_host_pending_batch(const struct space_host *host);

/*
 * Makes sure that the open batch is written, even if it gets no record. Without a store it has no
 * effect.
 */
void space_host_need_batch(struct space_host *host);

#endif
