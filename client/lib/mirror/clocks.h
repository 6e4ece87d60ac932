/*
 * The mirror of the clocks that this handle follows. The daemon sends a clock's state whenever it
 * changes, and from that the handle can work out the clock's reading at any moment, without a round
 * trip.
 */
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
 * A clock's readings can jump at a reconnect: those of "real" after a reboot, and those of a
 * durable clock when the store has been restored from a backup. This handle's timers on the clock
 * must then keep the time that they had left. So the library stores deadlines and parent anchors in
 * local terms, which never jump: the daemon's reading is the local one plus `shift`. A jump changes
 * only the shift.
 */
struct mirrored_clock {
    struct name_entry entry;
    struct table_node node; /* in td->clocks.by_id */
    struct list link;       /* in td->clocks.all */
    struct name_tree *tree; /* that holds it; NULL once it has been forgotten */
    size_t references;      /* by its tree, its child clocks and its timers */
    uint64_t id;
    uint64_t breaks;               /* td->reconnect.breaks when its latest state came */
    struct mirrored_clock *parent; /* NULL for a manual or a built-in clock */

    /*
     * How its readings follow from its parent's. "real" reads this host's boot time plus
     * time.anchor, and "wall" its date plus time.anchor.
     */
    struct slope time;
    struct bend bend; /* of `time` */
    struct slope ticks;
    struct clock_reading shift;
    int64_t start_ns;
    uint32_t carry; /* kept only to restore the clock: see ClockState in timerd.proto */
#define EXTRA(ID, member, field, type, ...) type field;
#include "proto/clock_spec.def"
    uint8_t depth; /* 0 for a built-in clock, and otherwise 1 more than any parent's */
    bool paused;   /* or it wants a holder */
    bool ephemeral;
    bool dated;
    bool held;      /* by this handle */
    bool is_halted; /* it reads `halted_ns` until its next state; see clocks_on_break */
    int64_t halted_ns;

    /* See following.c. */
    bool pinned;
    bool unfollowed; /* the daemon has stopped sending its states */
    struct list idle_link;

    /* With these fields, clock_sync.c tells whether a durable clock has jumped, and how far. */
    uint64_t store_id;            /* of the store that its latest state came from */
    int64_t raw_parent_anchor_ns; /* the parent anchors as the daemon sent them, unshifted */
    int64_t raw_parent_anchor_ticks;
    struct clock_reading at_break; /* its readings when the link broke, in local terms */
};

/* Makes the mirrors of "real" and "wall". Returns false without memory. */
bool clocks_init(timerd *td);

/* Forgets all clocks. The timers on them must have ended. */
void clocks_free(timerd *td);

/*
 * Makes, updates or forgets the mirror of a clock. A state that makes no sense is ignored. If it
 * shows that another client has taken away a clock which this handle held, on_error is told.
 */
enum handling clocks_on_state(timerd *td, const Timerd__ClockState *state,
                              struct delivery *delivery);

/* The daemon no longer has the clock that had this id before the link broke. */
void clocks_on_restore_refused(timerd *td, uint64_t id);

/* The daemon has refused to restore the hold of that clock, which is reported to on_error. */
void clocks_on_hold_refused(timerd *td, uint64_t id, const Timerd__Answer *refusal,
                            struct delivery *delivery);

/*
 * The link has broken, and this handle's holds have ended. So each clock that runs only while it is
 * held is taken to stand still until the daemon says otherwise.
 */
void clocks_on_break(timerd *td);

/* The clock that has this id on the present connection, or NULL. */
struct mirrored_clock *clocks_find(const timerd *td, uint64_t id);

/*
 * Stops mirroring a clock. The timers that are still on it keep its memory alive, but it no longer
 * counts as paused for them. NULL is ignored.
 */
void clocks_forget(timerd *td, struct mirrored_clock *clock);

/* Finds a clock as clocks_find does, and takes a reference to it. */
struct mirrored_clock *mirrored_clock_acquire(timerd *td, uint64_t id);

/* Gives up a reference, and frees the clock with the last one. NULL is ignored. */
void mirrored_clock_release(timerd *td, struct mirrored_clock *clock);

/* Whether it is "real" or "wall". */
static inline bool mirrored_clock_is_built_in(const struct mirrored_clock *clock)
{
    return clock->id <= CLOCK_ID_WALL;
}

/*
 * The id by which a new connection can check that it has the same clock. It is 0 for NULL, and
 * for an ephemeral clock, which gets a new id there.
 */
static inline uint64_t mirrored_clock_identity(const struct mirrored_clock *clock)
{
    return clock && !clock->ephemeral ? clock->id : 0;
}

/* For NULL, the name is absent and the shift is 0. */
struct bytes mirrored_clock_name(const struct mirrored_clock *clock);

static inline struct clock_reading mirrored_clock_shift(const struct mirrored_clock *clock)
{
    return clock ? clock->shift : (struct clock_reading){0};
}

/* The readings that the daemon would give at this moment. */
int64_t mirrored_clock_now(const struct mirrored_clock *clock);
int64_t mirrored_clock_ticks(const struct mirrored_clock *clock);
int64_t mirrored_clock_frame(const struct mirrored_clock *clock);

/* Whether the clock, which may be NULL, or a clock above it is paused. */
bool mirrored_clock_is_stopped(const struct mirrored_clock *clock);

/*
 * Whether the clock, which may be NULL, or a clock above it has this name or is in this group. The
 * built-in clocks are in no group.
 */
bool mirrored_clock_is_within(const struct mirrored_clock *clock, struct bytes path);

/* ---- following.c: how long a durable clock is followed */

/*
 * Call when a clock has been read, or may have become idle. It may stop following the idle clock
 * that was used longest ago.
 */
void following_note_use(timerd *td, struct mirrored_clock *clock);

/*
 * Asks for the states of the handle's default clock, unless it has none or is asking already. A
 * clock that does not exist yet is no error. Returns 0 or a negative errno value.
 */
int following_ask_for_default(timerd *td);

/* Whether that request is unanswered. */
bool following_awaits_default(timerd *td);

/* Takes the clock out of the list of idle clocks, if it is there. */
void following_leave_idle(timerd *td, struct mirrored_clock *clock);

/*
 * Handles the answer to a ClockCreate, ClockHold or ClockFollow, which `internal` says was the
 * library's own. Returns false, having changed nothing, without memory.
 */
bool following_on_answer(timerd *td, const Timerd__Answer *answer, bool internal);

/* ---- clock_sync.c: bringing the clocks into line with a new connection */

/*
 * Each of these buffers the request that restores a clock of its kind, and skips a clock of the
 * other kind. `link` is a member of td->clocks.all, where parents come before their children. They
 * return false without memory.
 */
bool clock_restore_durable(timerd *td, struct list *link);
bool clock_restore_own(timerd *td, struct list *link);

/*
 * Whether a clock's first state after a reconnect comes from another copy of the store than its
 * previous state did. Any other change is an ordinary one, which timers feel as they always do.
 */
bool clock_has_jumped(const timerd *td, const struct mirrored_clock *clock,
                      const Timerd__ClockState *state);

/*
 * Call once the clock has taken such a state. Sets its shift so that its local readings go on from
 * where the link broke.
 */
void clock_absorb_jump(struct mirrored_clock *clock);

/* ---- time_sync.c: how "real" and "wall" relate to this host's clocks */

/* Call after restore_begin, which it may hold up. It breaks the link if there is no memory. */
void time_sync_on_welcome(timerd *td, const Timerd__Welcome *welcome);

/* Buffers a Ping that reads the daemon's clocks, if it is time for one. */
void time_sync_measure_if_due(timerd *td);

/* Handles the answer to such a Ping. */
void time_sync_on_answer(timerd *td, const Timerd__Answer *answer);

#endif
