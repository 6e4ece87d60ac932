/* A space as the service keeps it: with its name, its log, its real clock and its next pass. */
#ifndef DAEMON_SERVICE_SPACE_HOST_H
#define DAEMON_SERVICE_SPACE_HOST_H

#include "daemon/store/journal.h"

struct lease;
struct service;

/* Only one that is served can be found by its name, and is in the service's `realms`. */
enum realm_state {
    REALM_LOADING,
    REALM_SERVED,
    REALM_STAND_IN,  /* empty, for onlookers of a space that this daemon does not serve */
    REALM_WITHDRAWN, /* nothing happens in it any more */
};

struct realm {
    struct table_node node;
    struct alarm alarm; /* in the service's schedule */
    struct list backlog_link;
    struct list link;
    struct service *service;
    struct space *space;
    uint64_t number;
    enum realm_state state;
    struct lease *lease; /* NULL unless the store is shared */
    struct list members; /* sessions */
    size_t sessions;
    size_t onlookers; /* of those */
    char name[LABEL_BYTES_MAX + 1];
    /* So that `real` goes on from where it was after a reboot. */
    int64_t real_less_boottime_ns;

    struct journal journal; /* unused without a store */
    struct list dirty_link;
    struct list gated; /* sessions that have replies waiting */
    bool may_need_heartbeat;
};

/* NULL if it is not in use. */
struct realm *realm_find(const struct service *service, struct bytes name);

/* These give NULL without memory. The first is for loading, and the last finds or makes one. */
struct realm *realm_new(struct service *service, struct bytes name);
struct realm *realm_new_stand_in(struct service *service, struct bytes name);
struct realm *realm_get(struct service *service, struct bytes name);

void realm_serve(struct realm *realm);
void realm_withdraw(struct realm *realm);

/* Call it after calls into its space. It frees a realm that is idle and has no lease. */
void realm_reschedule(struct realm *realm);

void realm_free(struct realm *realm);

/* Gives its space the time. */
void realm_set_time(struct realm *realm, struct moment system_now);

/* When it was last given the time. */
static inline int64_t realm_boottime(const struct realm *realm)
{
    return realm->space->now.real_ns - realm->real_less_boottime_ns;
}

/* Returns whether it has more to do at once. */
bool realm_run_pass(struct realm *realm);

static inline bool realm_has_store(const struct realm *realm)
{
    return realm->space->changes.record != NULL;
}

static inline bool realm_is_running(const struct realm *realm)
{
    return realm->state == REALM_SERVED || realm->state == REALM_STAND_IN;
}

struct space_figures realm_figures(const struct realm *realm);

/* Nobody uses it, and it holds nothing. */
bool realm_is_idle(const struct realm *realm);

/* The batch that a reply waits for if it rests on all that has happened so far; or 0 for none. */
uint64_t realm_pending_batch(const struct realm *realm);

/* Makes sure that the open batch is written, if there is a store. */
void realm_need_batch(struct realm *realm);

#endif
