/*
 * All that the daemon does between bytes in and bytes out: its spaces, its sessions, and the turn
 * that shares the processor among them. It has no descriptors, and its time is passed in.
 */
#ifndef DAEMON_SERVICE_SERVICE_H
#define DAEMON_SERVICE_SERVICE_H

#include "common/arena.h"
#include "daemon/config/config.h"
#include "daemon/service/committer.h"
#include "daemon/service/fleet/fleet.h"
#include "daemon/service/low_memory.h"

/* Here, and in all that the service is told or asked, `real_ns` is the system's boot time. */
struct time_source {
    struct moment (*read)(void *context);
    void *context;
    uint64_t boot; /* stands for this boot of this machine; 0 if that is not known */
};

struct process_identity {
    uint32_t pid;
    uint32_t uid;
};

struct service {
    struct core core;
    struct pool pool;
    struct time_source time;
    int64_t started_ns;
    struct process_identity process;
    const struct config *config;
    struct committer committer;
    struct fleet fleet;
    struct low_memory low_memory;

    struct table space_host_index;
    struct list space_hosts; /* by number */
    struct list stand_ins;
    uint64_t space_hosts_made;
    struct heap schedule;
    /* Spaces whose last pass left work over. They take turns, and those on time do not wait. */
    struct list backlogged;
    struct counters retired; /* of the spaces that have fallen idle */

    /* Sessions that may have requests. Those that had few last time need not queue behind floods.
     */
    struct list light;
    struct list heavy;
    struct list awaiting_hello; /* see session_timeout.h */
    struct list partial_frames;
    uint64_t client_count;
    int64_t complaints_until_ns; /* see service_may_complain */
    int64_t next_zone_reload_ns;
    struct list changed; /* sessions that their connection should look at */

    struct session *caller; /* whose request is being handled, or NULL */

    struct arena request_arena;
    struct arena reply_arena;
    struct buffer scratch;
};

/* It has no store until space_load_all or fleet_join. `key` should be random. */
void service_init(struct service *service, struct time_source time, struct hash_key key,
                  struct process_identity process);

/* Every session must have been freed. */
void service_free(struct service *service);

static inline struct moment service_now(const struct service *service)
{
    return service->time.read(service->time.context);
}

static inline bool service_has_requests(const struct service *service)
{
    return !list_is_empty(&service->light) || !list_is_empty(&service->heavy);
}

/* Puts settings into force. They must last until the next are, or the service is freed. */
void service_configure(struct service *service, const struct config *config);

/* Whether to log something that clients can cause at will: ten at once, and then one a second. */
static inline bool service_may_complain(struct service *service)
{
    int64_t now_ns = service_now(service).real_ns;
    int64_t until_ns = time_max(service->complaints_until_ns, now_ns) + NS_PER_SECOND;

    if (until_ns > now_ns + 10 * NS_PER_SECOND)
        return false;
    service->complaints_until_ns = until_ns;
    return true;
}

/* A bounded amount of work: some requests, and then a pass of each space that needs one. */
void service_turn(struct service *service);

/* When the next turn is needed, unless bytes come first; or TIME_NEVER. */
int64_t service_next_turn(const struct service *service);

/* Reads the time zones in use again, as turns do each minute, and logs those that cannot be read.
 */
void service_reload_zones(struct service *service);

/* For a turn: reads the zones again if that is due, and acts on those that have changed. */
void service_tend_zones(struct service *service);
int64_t service_next_zone_reload(const struct service *service);

#endif
