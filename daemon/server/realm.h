/* A space as the service keeps it: with its name, its log, its real clock and its next pass. */
#ifndef DAEMON_SERVER_REALM_H
#define DAEMON_SERVER_REALM_H

#include "daemon/store/journal.h"

struct service;

struct realm {
    struct table_node node;
    struct alarm alarm; /* in the service's schedule */
    struct list backlog_link;
    struct list link;
    struct service *service;
    struct space *space;
    uint64_t number;
    size_t sessions;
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

/* Finds or makes a space for one more session. NULL without memory. */
struct realm *realm_acquire(struct service *service, struct bytes name);

/* These two may free it. Reschedule it after calls into its space. */
void realm_release(struct realm *realm);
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

/* Nobody uses it, and it holds nothing. */
bool realm_is_idle(const struct realm *realm);

/* The batch that a reply waits for if it rests on all that has happened so far; or 0 for none. */
uint64_t realm_pending_batch(const struct realm *realm);

/* Makes sure that the open batch is written, if there is a store. */
void realm_need_batch(struct realm *realm);

#endif
