/*
 * Clocks: the trees that they form, their readings, and the requests that create and follow them.
 *
 * A space has two built-in roots, "real" and "wall", which the driver sets. A manual clock is a
 * root too, and moves only by request. Every other clock follows its parent at some scale. A clock
 * keeps its time in a timeline (sched/timeline.h), and on or below a manual clock a second timeline
 * counts ticks.
 *
 * clock_change.c scales and pauses clocks, clock_hold.c runs those that need a holder,
 * clock_advance.h moves them, and clock_remove.c removes them.
 */
#ifndef DAEMON_CORE_CLOCK_CLOCK_H
#define DAEMON_CORE_CLOCK_CLOCK_H

#include "daemon/core/plan.h"
#include "daemon/core/sched/timeline.h"
#include "daemon/core/scope.h"
#include "proto/clock_spec.h"

struct job_checkpoint;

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
    struct client *owner; /* NULL once it has lost its name, which happens when it is removed */
    struct clock *parent; /* NULL for a root, and for a clock that was cut off for removal */
    struct list children;
    struct list sibling_link;

    struct timeline *time;  /* has the clock's scale; it is `stopped` while paused or unheld */
    struct timeline *ticks; /* NULL unless its root is manual */
    int64_t start_ns;       /* its first reading, from which frames are counted */

    struct list client_timelines;
    struct list sleepers;       /* the TASK_SLEEP tasks that sleep on it, or wait to */
    struct list lease_settings; /* the queue settings that name it as their lease clock */
    struct list saved_readings; /* its readings at the instants of unfinished group operations */
    struct job *move_job;       /* at depth 1, the tick or advance under way in its tree; or NULL */

    struct list change_link;   /* in the space's `changes.clocks` */
    struct list freezing_link; /* in the space's `clocks.freezing` */
    uint64_t changed_in;       /* the batch that has its latest change; see durable/change.h */

    uint32_t users;             /* how many timers and tasks have their alarm on it */
    uint32_t holders;           /* how many clients hold it */
    int32_t heartbeat_children; /* how many of its children have `needs_heartbeat` */
    /* The extra options, such as `fps` and `max_step_ns`. Each is 0 if it was not given. */
#define EXTRA(ID, member, field, type, ...) type field;
#include "proto/clock_spec.def"
    uint8_t depth; /* 0 if built in; 1 if manual or a child of a built-in clock; and so on */
    bool manual : 1;
    bool durable : 1;
    bool paused : 1;
    bool dated : 1;   /* its reading is a date, in nanoseconds since 1970 */
    bool freezes : 1; /* stands still while the daemon is down */
    bool removed : 1; /* it is being removed; for its descendants, see clock_is_removed */
    /* If its parent runs, so does a clock that skips downtime, here or below. */
    bool needs_heartbeat : 1;
    uint32_t carry; /* the millionths of a nanosecond that scaled ticks have left over */
};

/* What a clock reads at one instant. `ticks` is 0 unless its root is manual. */
struct reading {
    int64_t time_ns;
    int64_t ticks;
};

/* The exact state of a clock, from the store or from a client that restores its own clock. */
struct clock_progress {
    struct slope time;
    struct slope ticks;
    struct bend bend; /* of `time`, if `has_bend` */
    uint32_t carry;
    bool has_bend;
    bool paused;
    bool held; /* only from the store: it had a holder, as it will until clocks_skip_downtime */
};

/* A clock's scale at one instant. */
struct speed {
    int64_t scale;
    int64_t left_ns;    /* of its parent's time, until `next_scale` returns; 0 if the scale lasts */
    int64_t next_scale; /* the same as `scale` if that lasts */
};

/*
 * Plans the creation of a clock (see plan.h). If a clock with the same options has the name, that
 * clock is the answer; if its options differ, the request is refused.
 */
void clock_create_prepare(struct plan *plan, const struct clock_create_request *request,
                          struct result *result);

/* The request to be sent a clock's state, now and after each change. */
void clock_follow(struct client *caller, struct bytes name, struct result *result);

/*
 * The request to stop following the clock with this id, or with this name if `id` is 0. It does
 * nothing if the caller does not follow the clock, or still needs its states.
 */
void clock_unfollow(struct client *caller, uint64_t id, struct bytes name, struct result *result);

/*
 * Returns the caller's own clock of this name, or else the durable one. An absent name means
 * "real". Refuses and returns NULL if there is no such clock.
 */
struct clock *clock_find(struct client *caller, struct bytes name, struct result *result);

/* Returns false, with STATUS_WAIT, while a group that covers this clock's name is being removed. */
bool clock_check_available(struct space *space, struct bytes name, struct result *result);

/*
 * Like clock_find, for a request that is to put something on or below the clock. While the clock's
 * group is being removed, it sets STATUS_WAIT and returns NULL.
 */
struct clock *clock_resolve(struct client *caller, struct bytes name, struct result *result);

/*
 * Returns the clock that a request is to change. Refuses and returns NULL if the target matches no
 * clock, several clocks, or a built-in one.
 */
struct clock *clock_resolve_to_change(struct client *caller, struct target target,
                                      struct result *result);

/*
 * Checks the clock's name by which a listing or a cancel selects timers. Refuses unless a durable
 * clock has that name, or a clock of an owner in the scope does.
 */
bool clock_check_filter(const struct scope *scope, struct bytes name, struct result *result);

/*
 * Refuses an ephemeral clock. `dependent` names the durable object that wanted it, such as "a
 * durable timer".
 */
bool clock_check_durable(const struct clock *clock, const char *dependent, struct result *result);

/*
 * For a client that restores its state after a reconnect: refuses if the name has passed to another
 * clock. `id` is that of the durable clock which the client knew, or 0 if the clock was ephemeral.
 */
bool clock_check_same(const struct clock *clock, uint64_t id, struct result *result);

/*
 * Makes a durable clock from a stored record. A clock that already has the name loses it. Returns
 * NULL without memory.
 */
struct clock *clock_restore(struct space *space, uint64_t id, struct clock *parent,
                            const struct clock_create_request *request);

/*
 * Whether a state from a client or the store is in range, so that clock_set_progress may take it.
 */
bool clock_progress_is_valid(const struct clock_progress *progress);

/* Returns false without memory. */
bool clock_set_progress(struct clock *clock, const struct clock_progress *progress);

/*
 * Whether any clock that skips downtime is running. If so, the store must record the time now and
 * then (a "heartbeat"), so that after a crash it is known when the daemon went down.
 */
bool clocks_need_heartbeat(const struct space *space);

/* Keeps clocks_need_heartbeat right. Call it after a clock is made, paused, scaled or removed. */
void clock_review_heartbeat(struct clock *clock);

/*
 * Gives the store a durable clock, after its ancestors, so that a replay meets each parent first.
 */
void clock_record_with_ancestors(const struct clock *clock);

/* Refuses a scale that is out of range. */
bool clock_check_scale(int64_t scale, struct result *result);

/*
 * Makes the clock read `reading` now and count on from there, so that no earlier rounding carries
 * over. The caller must refresh its timelines.
 */
void clock_anchor(struct clock *clock, struct reading reading);

/* Stops or starts the timelines, by the clock's pause and holders. The caller must refresh them. */
void clock_review_stop(struct clock *clock);

struct speed clock_speed(const struct clock *clock);

/* Takes the clock out of its owner's names, if it is still there. The clock lives on. */
void clock_unname(struct clock *clock);

/* Frees a clock, and tells the store if it was durable. It must have no children and no users. */
void clock_free(struct clock *clock);

static inline bool clock_is_built_in(const struct clock *clock)
{
    return clock->depth == 0;
}

/* Whether the clock stands still while the daemon is down. */
static inline bool clock_skips_downtime(const struct clock *clock)
{
    return clock->freezes || clock->while_held;
}

static inline int64_t clock_now(const struct clock *clock)
{
    return timeline_now(clock->time);
}

static inline struct reading clock_read(const struct clock *clock)
{
    return (struct reading){clock_now(clock), clock->ticks ? timeline_now(clock->ticks) : 0};
}

/*
 * Returns the number of the frame at `reading`: by `fps` if the clock has that, or else in ticks.
 */
static inline int64_t clock_frame(const struct clock *clock, struct reading reading)
{
    return clock->fps ? frame_at(clock->start_ns, clock->fps, reading.time_ns) : reading.ticks;
}

/* Returns the topmost ancestor, or the clock itself. Like strchr, it drops the `const`. */
struct clock *clock_root(const struct clock *clock);

/* Returns the nearest of the clock and its ancestors that is paused or unheld, or NULL. */
const struct clock *clock_stopped_by(const struct clock *clock);

static inline bool clock_is_stopped(const struct clock *clock)
{
    return clock_stopped_by(clock) != NULL;
}

/*
 * Returns the real time until the clock reads `due_ns`, counting each scale that is to end on the
 * way, or 0 if the clock has got there. Returns TIME_NEVER if something stops the clock first, or
 * if its root is manual.
 */
int64_t clock_real_time_until(const struct clock *clock, int64_t due_ns);

/* Whether the clock or one of its ancestors is being removed. To clients it is then gone. */
bool clock_is_removed(const struct clock *clock);

/*
 * Returns how long ago the first alarm under a root clock was due; negative if it is still ahead.
 */
static inline int64_t clock_overdue(const struct clock *root)
{
    int64_t due = timeline_next_due(root->time);

    return due == TIME_NEVER ? -TIME_NEVER : time_subtract(root->time->slope.anchor, due);
}

/*
 * A group whose clocks a job is removing, and how far that job is. When a clock is cut off, the two
 * pointers are moved past it.
 */
struct doomed_group {
    struct list link;     /* in the space's `clocks.doomed_groups` */
    struct clock *child;  /* while checking: the next child to look at, of the clock last counted */
    struct clock *member; /* while removing: the clock of the group that is to go next */
    char name[NAME_SIZE];
};

/* The clocks' part of a space. The clocks themselves are in their owners' trees of names. */
struct space_clocks {
    struct clock *real;
    struct clock *wall;
    struct list freezing; /* the clocks that clocks_skip_downtime corrects, oldest first */
    size_t removals;      /* how many trees of clocks are being removed */
    struct list doomed_groups;
};

/*
 * Sets that part up, and makes the built-in clocks, which the durable owner then holds. Returns
 * false without memory.
 */
bool space_clocks_init(struct space *space);

/* ---- Scale and pause (clock_change.c) -------------------------------------------------------- */

/*
 * These plan a change of a clock's speed against its parent, and of its pause. Its reading does not
 * jump.
 */
void clock_scale_prepare(struct plan *plan, struct target target, int64_t scale,
                         struct result *result);

void clock_pause_prepare(struct plan *plan, struct target target, bool paused,
                         struct result *result);

/* Plans a scale that gives way to the lasting one after `for_ns` of the parent's time. */
void clock_scale_for_prepare(struct plan *plan, struct target target, int64_t scale, int64_t for_ns,
                             struct result *result);

/* Handles the alarm at the end of such a scale. It changes no reading and no deadline. */
void clock_on_bend(struct clock *clock);

/* Sets the count of a clock's holders, which starts or stops it if that was 0 or becomes 0. */
void clock_set_holders(struct clock *clock, uint32_t holders);

/*
 * For a space that has just been loaded: sets each clock that skips downtime back to what it read
 * at `stopped`, the moment when the daemon went down, and ends the holds that there were then.
 */
void clocks_skip_downtime(struct space *space, struct moment stopped);

/*
 * Call it after changing a clock's reading or speed. It updates the deadlines above the clock, and
 * has the clock's followers and the store told.
 */
void clock_note_change(struct clock *clock);

/* ---- Holds (clock_hold.c) -------------------------------------------------------------------- */

/*
 * Plans the caller's hold of a clock, which also follows it, or its release. `id` is that of the
 * clock which a client held before a reconnect, and otherwise 0.
 */
void clock_hold_prepare(struct plan *plan, struct bytes name, uint64_t id, bool held,
                        struct result *result);

/* Ends one of the holds of a client that has left. Returns false if none was left. */
bool clocks_release_one(struct client *client);

/* ---- Removal (clock_remove.c) ---------------------------------------------------------------- */

/* Plans the request. Without `force`, it refuses a clock that has children or is in use. */
void clock_remove_prepare(struct plan *plan, struct target target, bool force,
                          struct result *result);

/* Removes a clock at once instead of in slices, for a replay and for the removal of a space. */
void clock_destroy(struct clock *clock);

/* Takes one step in removing all clocks of an owner. Returns false if none was left. */
bool clocks_remove_own(struct client *owner);

/* Starts a removal that no client waits for, as after a restart. Returns NULL without memory. */
struct job *clock_start_removal(struct clock *clock);

/* ---- Removal of a group (clock_remove_group.c) ----------------------------------------------- */

/*
 * Plans the request. Its job answers the `count` of the group's clocks, or without `force` a
 * conflict if anything else depends on one of them.
 */
void clock_remove_group_prepare(struct plan *plan, struct target target, bool force,
                                struct result *result);

/* Starts a stored JOB_CLOCK_GROUP_REMOVE again. Returns NULL without memory. */
struct job *clock_restore_group_removal(struct space *space,
                                        const struct job_checkpoint *checkpoint);

/* ---- Settling an advance (clock_settle.c) ---------------------------------------------------- */

/* Call it before the step, which `client` takes on `clock`. */
void clock_settle_begin(struct client *client, const struct clock *clock);

/* Call it after the step. It sends the probes. */
void clock_settle_end(struct client *client, const struct clock *clock);

/* Notes a client's answer to a probe: it has handled all events that came before that probe. */
void clock_settle_note_probed(struct client *client, uint64_t probe);

/*
 * Returns how many probes and tasks the client's latest step is known to wait for. The search is
 * bounded, so a count above 0 is only a hint, but 0 means that the step has settled.
 */
uint64_t clock_settle_count_open(struct client *client);

#endif
