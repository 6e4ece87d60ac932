/* What the daemon has said of the clocks that this handle follows: enough to read them locally. */
#ifndef CLIENT_LIB_MIRROR_CLOCKS_H
#define CLIENT_LIB_MIRROR_CLOCKS_H

#include "client/lib/delivery.h"

enum {
    CLOCK_ID_REAL = 1,
    CLOCK_ID_WALL = 2,
};

struct clock_reading {
    int64_t time_ns;
    int64_t ticks;
    int64_t frame;
};

/*
 * A clock's readings can jump at a reconnect: "real" after a reboot, and a durable clock when the
 * store has been restored from a backup. What this handle has on the clock must then keep its time
 * left. So the library stores deadlines and anchors in local terms, which never jump, and `shift`
 * is what the daemon's readings are ahead of those. A jump changes only the shift.
 */
struct mirrored_clock {
    struct name_entry entry;
    struct table_node node;
    struct list link;
    struct name_tree *tree; /* NULL once it has been removed */
    size_t references;      /* by the tree, its children and timers */
    uint64_t id;
    uint64_t breaks; /* how often the link had broken when its latest state came */
    struct mirrored_clock *parent;
    /* Their parent anchors are in the parent's local terms. "real" is boot time plus its anchor. */
    struct slope time;
    struct slope ticks;
    struct clock_reading shift;
    int64_t start_ns;
    uint32_t carry;
#define EXTRA(ID, member, field, type, ...) type field;
#include "proto/clock_spec.def"
    uint8_t depth;
    bool paused;
    bool ephemeral;
    bool dated;

    /* See following.h. */
    bool pinned;
    bool unfollowed; /* the daemon has sent its last state */
    struct list idle_link;

    /* By these, clock_restore.c tells whether a durable clock has jumped, and how far. */
    uint64_t store_id;
    int64_t raw_parent_anchor_ns;
    int64_t raw_parent_anchor_ticks;
    struct clock_reading at_break; /* in local terms */
};

int clocks_init(timerd *td);
void clocks_free(timerd *td);

enum handling clocks_on_state(timerd *td, const Timerd__ClockState *state);

/* The daemon no longer has the clock that had this id before the link broke. */
void clocks_on_restore_refused(timerd *td, uint64_t id);

/* By the id that it has on this connection, or NULL. */
struct mirrored_clock *clocks_find(const timerd *td, uint64_t id);

/*
 * Timers that are still on it keep its memory, and no longer count it as paused. NULL is ignored.
 */
void clocks_forget(timerd *td, struct mirrored_clock *clock);

/* Takes a reference, or returns NULL for a clock that is not known. */
struct mirrored_clock *mirrored_clock_acquire(timerd *td, uint64_t id);
void mirrored_clock_release(timerd *td, struct mirrored_clock *clock);

static inline bool mirrored_clock_is_built_in(const struct mirrored_clock *clock)
{
    return clock->id <= CLOCK_ID_WALL;
}

/* The id by which the daemon can tell that it is still the same clock. */
static inline uint64_t mirrored_clock_identity(const struct mirrored_clock *clock)
{
    return clock->ephemeral ? 0 : clock->id;
}

/* These two take NULL, for no clock. */
struct bytes mirrored_clock_name(const struct mirrored_clock *clock);

static inline struct clock_reading mirrored_clock_shift(const struct mirrored_clock *clock)
{
    return clock ? clock->shift : (struct clock_reading){0};
}

/* What the daemon would read now. */
int64_t mirrored_clock_now(const struct mirrored_clock *clock);
int64_t mirrored_clock_ticks(const struct mirrored_clock *clock);
int64_t mirrored_clock_frame(const struct mirrored_clock *clock);

bool mirrored_clock_is_stopped(const struct mirrored_clock *clock);

/* Whether the clock, which may be NULL, or one above it has this name. */
bool mirrored_clock_is_within(const struct mirrored_clock *clock, struct bytes name);

#endif
