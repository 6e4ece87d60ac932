/* The tree of clocks: their readings, and the requests that create, scale and pause them. */
#ifndef DAEMON_CORE_CLOCK_CLOCK_H
#define DAEMON_CORE_CLOCK_CLOCK_H

#include "daemon/core/plan.h"
#include "daemon/core/sched/timeline.h"
#include "daemon/core/scope.h"
#include "proto/clock_spec.h"

enum {
    CLOCK_ID_REAL = 1,
    CLOCK_ID_WALL = 2,
};

/* One instant, on the two built-in clocks. */
struct moment {
    int64_t real_ns;
    int64_t wall_ns;
};

struct clock {
    struct name_entry entry;
    uint64_t id;
    struct space *space;
    struct client *owner; /* NULL once it has lost its name, on being removed */
    struct clock *parent; /* NULL for a root */
    struct list children;
    struct list sibling_link;

    struct timeline *time;  /* has the scale, and is stopped by the clock's own pause */
    struct timeline *ticks; /* NULL unless its root is manual */
    int64_t start_ns;
    uint32_t carry; /* the millionths of a nanosecond that scaled ticks have left over */
    /* The extra options, such as `fps` and `max_step_ns`. Each is 0 if it was not given. */
#define EXTRA(ID, member, field, type, ...) type field;
#include "proto/clock_spec.def"

    struct list client_timelines;
    struct list sleepers;       /* the tasks that sleep on it, or will */
    struct list lease_settings; /* that have it as their lease clock */
    struct list saved_readings; /* see group_op.c */
    struct job *move_job;       /* at depth 1: the tick or advance that is under way in its tree */

    struct list change_link;
    struct list freezing_link;
    uint64_t changed_in; /* the batch */

    uint32_t users;              /* timers and leases */
    uint32_t heartbeat_children; /* that have `needs_heartbeat` */
    uint8_t depth; /* the number of clocks from the root down to it, without a built-in one */
    bool manual : 1;
    bool durable : 1;
    bool dated : 1;
    bool freezes : 1;         /* stands still while the daemon is down */
    bool removed : 1;         /* with all below it */
    bool needs_heartbeat : 1; /* while its parent runs, a clock that freezes runs here or below */
};

/* A clock at one instant. */
struct reading {
    int64_t time_ns;
    int64_t ticks;
};

/* Where a clock stands, for one that is brought back after a restart. */
struct clock_progress {
    struct slope time;
    struct slope ticks;
    uint32_t carry;
    bool paused;
};

void clock_create_prepare(struct plan *plan, const struct clock_create_request *request,
                          struct result *result);
void clock_follow(struct client *caller, struct bytes name, struct result *result);

/* By id, or for an id of 0 by name. It does nothing to a clock that the caller does not follow. */
void clock_unfollow(struct client *caller, uint64_t id, struct bytes name, struct result *result);

/* The caller's own or a durable one; an absent name is "real". Refuses and returns NULL if none. */
struct clock *clock_resolve(struct client *caller, struct bytes name, struct result *result);

/* The same for a clock that is to be changed, which a built-in one cannot be. */
struct clock *clock_resolve_to_change(struct client *caller, struct target target,
                                      struct result *result);

/* For a name that narrows timers down: refuses it if no owner in the scope could have any on it. */
bool clock_check_filter(const struct scope *scope, struct bytes name, struct result *result);

/* Refuses an ephemeral clock, on which `dependent` may not depend. */
bool clock_check_durable(const struct clock *clock, const char *dependent, struct result *result);

/*
 * Refuses unless it is the clock that a reconnecting client had: the durable one with this id, or
 * for 0, an ephemeral one.
 */
bool clock_check_same(const struct clock *clock, uint64_t id, struct result *result);

/* A durable clock from the store. It takes the name from any other. NULL without memory. */
struct clock *clock_restore(struct space *space, uint64_t id, struct clock *parent,
                            const struct clock_create_request *request);
bool clock_progress_is_valid(const struct clock_progress *progress);
void clock_set_progress(struct clock *clock, const struct clock_progress *progress);

/* Whether such a clock runs, so that the store has to note the time now and then. */
bool clocks_need_heartbeat(const struct space *space);

/* Keeps that answer up to date. Call it when a clock is made, paused, scaled or removed. */
void clock_review_heartbeat(struct clock *clock);

void clock_record_with_ancestors(const struct clock *clock);

bool clock_check_scale(int64_t scale, struct result *result);

void clock_anchor(struct clock *clock, struct reading reading);
void clock_set_stopped(struct clock *clock, bool stopped);

/* Takes away its name, if it still has one. */
void clock_unname(struct clock *clock);

/* Nothing may be on it or below it. */
void clock_free(struct clock *clock);

static inline bool clock_is_built_in(const struct clock *clock)
{
    return clock->depth == 0;
}

static inline int64_t clock_now(const struct clock *clock)
{
    return timeline_now(clock->time);
}

static inline struct reading clock_read(const struct clock *clock)
{
    return (struct reading){clock_now(clock), clock->ticks ? timeline_now(clock->ticks) : 0};
}

static inline int64_t clock_frame(const struct clock *clock, struct reading reading)
{
    return clock->fps ? frame_at(clock->start_ns, clock->fps, reading.time_ns) : reading.ticks;
}

struct clock *clock_root(struct clock *clock);

/* By its own flag or by one above it. */
bool clock_is_stopped(const struct clock *clock);
bool clock_is_removed(const struct clock *clock);

/* How long ago the root's first alarm was due. Negative if it is still ahead. */
static inline int64_t clock_overdue(const struct clock *root)
{
    int64_t due = timeline_next_due(root->time);

    return due == TIME_NEVER ? -TIME_NEVER : time_subtract(root->time->slope.anchor, due);
}

struct space_clocks {
    struct clock *real;
    struct clock *wall;
    struct list freezing;
    size_t removals;
};

bool space_clocks_init(struct space *space);

#endif
