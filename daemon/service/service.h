/*
 * The service is all that the daemon does between bytes in and bytes out: its spaces, its sessions,
 * and the turn that shares the processor among them. It opens no descriptor and reads no clock of
 * its own, so the simulator can run it too.
 *
 * Whoever drives it (daemon/io/event_loop.c, or a test) repeats these steps:
 * 1. Append what clients have sent to their sessions' input (session_io.h).
 * 2. Call service_turn.
 * 3. Give the store the next commit (committer.h) and the next fleet query (fleet/fleet.h), and
 *    report those that are done.
 * 4. Send the output of the sessions that are in `changed`, and tend the links of those that are
 *    relayed (relay/relay.h).
 * 5. Sleep until service_next_turn, or until a client or the store has something new.
 */
#ifndef DAEMON_SERVICE_SERVICE_H
#define DAEMON_SERVICE_SERVICE_H

#include "common/arena.h"
#include "common/digest.h"
#include "daemon/config/config.h"
#include "daemon/service/committer.h"
#include "daemon/service/fleet/fleet.h"
#include "daemon/service/low_memory.h"
#include "daemon/service/relay/relay.h"

/*
 * Where the service gets the time. Here, and in every time that the service is told or asked for,
 * `real_ns` is the system's boot time. Only a space has a `real` of its own: see space_host.h.
 */
struct time_source {
    struct moment (*read)(void *context);
    void *context;
    uint64_t boot; /* identifies this boot of this machine; 0 if that is not known */
};

/* The daemon's own process. Its user is as privileged as root. */
struct process_identity {
    uint32_t pid;
    uint32_t uid;
};

enum {
    PORT_ADDRESS_SIZE = 264 /* room for "HOST:PORT" */
};

/* The daemon's TLS port. Its addresses are "HOST:PORT" or "[IPV6]:PORT", or "" if it has none. */
struct port_identity {
    char listen[PORT_ADDRESS_SIZE];    /* what it is bound to */
    char advertise[PORT_ADDRESS_SIZE]; /* where other hosts reach it */
    struct digest key;                 /* the pin of its key */
};

struct service {
    struct core core; /* what all spaces share */
    struct pool pool;
    struct time_source time;
    int64_t started_ns;
    struct process_identity process;
    struct port_identity port;
    const struct config *config;
    struct committer committer;
    struct fleet fleet;
    struct low_memory low_memory;
    struct relays relays;

    struct table space_host_index; /* the spaces that are served, by name */
    struct list space_hosts;       /* the same spaces, in the order of their `number` */
    struct list stand_ins;         /* see SPACE_HOST_STAND_IN */
    uint64_t space_hosts_made;     /* the latest `number` that a space host was given */
    struct heap schedule;          /* all space hosts, by the boot time of their next pass */
    /*
     * Spaces whose last pass left work over. They take turns apart from the spaces that are due, so
     * that a space with a backlog does not make the others late.
     */
    struct list backlogged;
    struct counters retired; /* the sums of the spaces that are no longer served */

    /*
     * Sessions that may have requests. Those that had few in their last turn are `light`, and need
     * not queue behind the `heavy` ones.
     */
    struct list light;
    struct list heavy;
    struct list admitted;       /* the sessions whose access a reload reviews */
    struct list awaiting_hello; /* this list and the next are for session_timeout.c */
    struct list partial_frames;
    uint64_t client_count;       /* the sessions that are in a space, or are relayed */
    int64_t complaints_until_ns; /* see service_may_complain */
    int64_t stranger_complaints_until_ns;
    int64_t next_zone_reload_ns;
    struct list changed; /* sessions that their connection should look at */

    struct session *caller; /* whose request is being handled, or NULL */

    struct arena request_arena; /* holds the request that is being handled */
    struct arena reply_arena;   /* holds the page or status that is being answered with */
    struct buffer scratch;      /* for text and packed messages; empty between calls */
};

/*
 * Starts an empty service, which has no store until space_load_all or fleet_join gives it one.
 * `key` should be random, so that clients cannot choose names whose hashes collide.
 */
void service_init(struct service *service, struct time_source time, struct hash_key key,
                  struct process_identity process);

/* Frees the spaces without storing anything. Every session must have been freed. */
void service_free(struct service *service);

/* The system's boot time and date, as the time source has them. */
static inline struct moment service_now(const struct service *service)
{
    return service->time.read(service->time.context);
}

/* Whether any session is waiting for a turn. */
static inline bool service_has_requests(const struct service *service)
{
    return !list_is_empty(&service->light) || !list_is_empty(&service->heavy);
}

/*
 * Puts settings into force, and closes the sessions that lose a right by them. `config` is borrowed
 * until the next call, or until the service is freed.
 */
void service_configure(struct service *service, const struct config *config);

/* Tells of the port: before the store is opened, and again after each reload. */
void service_set_port(struct service *service, const struct port_identity *port);

/* Allows ten messages at once, and then one a second. `until_ns` is the state of that allowance. */
static inline bool complaint_is_allowed(int64_t *until_ns, int64_t now_ns)
{
    int64_t next_ns = time_max(*until_ns, now_ns) + NS_PER_SECOND;

    if (next_ns > now_ns + 10 * NS_PER_SECOND)
        return false;
    *until_ns = next_ns;
    return true;
}

/* Whether to log a message that clients can cause at will. */
static inline bool service_may_complain(struct service *service)
{
    return complaint_is_allowed(&service->complaints_until_ns, service_now(service).real_ns);
}

/*
 * Whether to log a message that anybody who reaches the port can cause. Those have an allowance of
 * their own, so that a flood silences no other warning.
 */
static inline bool service_may_complain_of_stranger(struct service *service)
{
    return complaint_is_allowed(&service->stranger_complaints_until_ns,
                                service_now(service).real_ns);
}

/*
 * Does a bounded amount of work: some requests, and then a pass of each space that needs one. See
 * turn.c.
 */
void service_turn(struct service *service);

/* The boot time at which the next turn is needed, unless bytes come first; or TIME_NEVER. */
int64_t service_next_turn(const struct service *service);

/*
 * Reads the time zones that are in use again, and logs each that cannot be read. Turns read them
 * every minute too, but log a zone's error only once.
 */
void service_reload_zones(struct service *service);

/* For a turn: reads the zones again if that is due, and reschedules the timers of changed zones. */
void service_tend_zones(struct service *service);

/* When the zones are next to be read, or TIME_NEVER if none is in use. */
int64_t service_next_zone_reload(const struct service *service);

#endif
