/* A space as the service keeps it: with its name, its log, its real clock and its next pass. */
#ifndef DAEMON_SERVICE_SPACE_HOST_H
#define DAEMON_SERVICE_SPACE_HOST_H

#include "daemon/store/journal.h"

struct lease;
struct service;

/* Only one that is served can be found by its name, and is in the service's `space_hosts`. */
enum space_host_state {
    SPACE_HOST_LOADING,
    SPACE_HOST_SERVED,
    SPACE_HOST_STAND_IN, /* empty, for read-only sessions of a space that this daemon does not serve
                          */
    SPACE_HOST_WITHDRAWN, /* nothing happens in it any more */
};

struct space_host {
    struct table_node node;
    struct alarm alarm; /* in the service's schedule */
    struct list backlog_link;
    struct list link;
    struct service *service;
    struct space *space;
    uint64_t number;
    enum space_host_state state;
    struct lease *lease; /* NULL unless the store is shared */
    struct list members; /* sessions */
    size_t sessions;
    size_t read_only_sessions; /* of those */
    char name[LABEL_BYTES_MAX + 1];
    /* So that `real` goes on from where it was after a reboot. */
    int64_t real_less_boottime_ns;

    struct journal journal; /* unused without a store */
    struct list dirty_link;
    struct list commit_waiting; /* sessions that have replies waiting */
    bool may_need_heartbeat;
};

/* NULL if it is not in use. */
struct space_host *space_host_find(const struct service *service, struct bytes name);

/* These give NULL without memory. The first is for loading, and the last finds or makes one. */
struct space_host *space_host_new(struct service *service, struct bytes name);
struct space_host *space_host_new_stand_in(struct service *service, struct bytes name);
struct space_host *space_host_get(struct service *service, struct bytes name);

void space_host_serve(struct space_host *host);
void space_host_withdraw(struct space_host *host);

/* Call it after calls into its space. It frees a space host that is idle and has no lease. */
void space_host_reschedule(struct space_host *host);

void space_host_free(struct space_host *host);

/* Gives its space the time. */
void space_host_set_time(struct space_host *host, struct moment system_now);

/* When it was last given the time. */
static inline int64_t space_host_boottime(const struct space_host *host)
{
    return host->space->now.real_ns - host->real_less_boottime_ns;
}

/* Returns whether it has more to do at once. */
bool space_host_run_pass(struct space_host *host);

static inline bool space_host_has_store(const struct space_host *host)
{
    return host->space->changes.record != NULL;
}

static inline bool space_host_is_running(const struct space_host *host)
{
    return host->state == SPACE_HOST_SERVED || host->state == SPACE_HOST_STAND_IN;
}

struct space_figures space_host_figures(const struct space_host *host);

/* Nobody uses it, and it holds nothing. */
bool space_host_is_idle(const struct space_host *host);

/* The batch that a reply waits for if it rests on all that has happened so far; or 0 for none. */
uint64_t space_host_pending_batch(const struct space_host *host);

/* Makes sure that the open batch is written, if there is a store. */
void space_host_need_batch(struct space_host *host);

#endif
