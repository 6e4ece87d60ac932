#include "client/lib/mirror/clocks.h"

#include "client/lib/link/link.h"
#include "client/lib/mirror/timers.h"

enum {
    DEPTH_MAX = 8
};

/*
 * Whether no state of the clock has come since the link last broke. On the new connection, its id
 * may be another clock's.
 */
static bool is_stale(const timerd *td, const struct mirrored_clock *clock)
{
    return clock->breaks != td->reconnect.breaks && !mirrored_clock_is_built_in(clock);
}

static struct mirrored_clock *find_by_id(const timerd *td, uint64_t id, bool stale)
{
    for (struct table_node *node = table_find(&td->clocks.by_id, hash_id(id)); node;
         node = table_find_next(node)) {
        struct mirrored_clock *clock = container_of(node, struct mirrored_clock, node);

        if (clock->id == id && is_stale(td, clock) == stale)
            return clock;
    }
    return NULL;
}

struct mirrored_clock *clocks_find(const timerd *td, uint64_t id)
{
    return find_by_id(td, id, false);
}

struct mirrored_clock *mirrored_clock_acquire(timerd *td, uint64_t id)
{
    struct mirrored_clock *clock = clocks_find(td, id);

    if (clock) {
        clock->references++;
        following_leave_idle(td, clock);
    }
    return clock;
}

void mirrored_clock_release(timerd *td, struct mirrored_clock *clock)
{
    while (clock && --clock->references == 0) {
        struct mirrored_clock *parent = clock->parent;

        free(clock);
        clock = parent;
    }
    if (clock && clock->references == 1)
        following_note_use(td, clock);
}

void clocks_forget(timerd *td, struct mirrored_clock *clock)
{
    if (!clock)
        return;
    held_fires_review_clock(td, clock);
    following_leave_idle(td, clock);
    handle_unlink(td, &clock->link);
    table_remove(&td->clocks.by_id, &clock->node);
    name_tree_remove(clock->tree, &clock->entry);
    clock->tree = NULL;
    mirrored_clock_release(td, clock);
}

/*
 * Makes a mirror, in place of any of the same name; NULL without memory. The whole name is also
 * kept behind the entry, for the timers that outlast the clock.
 */
static struct mirrored_clock *add(timerd *td, struct name_tree *tree, struct bytes name,
                                  uint64_t id)
{
    struct mirrored_clock *namesake = name_tree_find(tree, name);
    struct mirrored_clock *clock = name_entry_new(sizeof *clock, name, name.size + 1);

    if (clock)
        clocks_forget(td, namesake);
    if (!clock || name_tree_insert(tree, name, &clock->entry) < 0) {
        free(clock);
        return NULL;
    }
    bytes_copy(name_entry_tail(&clock->entry), (struct bytes){name.data, name.size + 1});
    table_insert(&td->clocks.by_id, &clock->node, hash_id(id));
    list_append(&td->clocks.all, &clock->link);
    list_init(&clock->idle_link);
    clock->tree = tree;
    clock->ephemeral = tree == &td->clocks.own;
    clock->pinned = bytes_equal(name, bytes_of(td->default_clock));
    clock->references = 1;
    clock->id = id;
    return clock;
}

bool clocks_init(timerd *td)
{
    return add(td, &td->clocks.durable, bytes_of("real"), CLOCK_ID_REAL) &&
           add(td, &td->clocks.durable, bytes_of("wall"), CLOCK_ID_WALL);
}

void clocks_free(timerd *td)
{
    list_for_each(clock, &td->clocks.all, struct mirrored_clock, link)
        clocks_forget(td, clock);
    table_free(&td->clocks.by_id);
}

static bool is_valid_state(const timerd *td, const Timerd__ClockState *state)
{
    const struct mirrored_clock *parent = clocks_find(td, state->parent_id);

    return !name_check(bytes_of(state->name)) && state->scale >= 0 && state->scale <= SCALE_MAX &&
           state->next_scale >= 0 && state->next_scale <= SCALE_MAX &&
           (state->parent_id == 0 || (parent && parent->depth < DEPTH_MAX));
}

/*
 * The stale mirror of the clock that a state is about, or NULL. An ephemeral clock has a new id
 * after a reconnect, but its timers go on referring to the same mirror.
 */
static struct mirrored_clock *find_again(timerd *td, const Timerd__ClockState *state)
{
    struct mirrored_clock *clock = name_tree_find(
        state->ephemeral ? &td->clocks.own : &td->clocks.durable, bytes_of(state->name));

    if (!clock || !is_stale(td, clock) || (!clock->ephemeral && clock->id != state->id))
        return NULL;
    table_remove(&td->clocks.by_id, &clock->node);
    table_insert(&td->clocks.by_id, &clock->node, hash_id(state->id));
    clock->id = state->id;
    return clock;
}

static struct mirrored_clock *add_from_state(timerd *td, const Timerd__ClockState *state)
{
    struct mirrored_clock *parent = mirrored_clock_acquire(td, state->parent_id);
    struct mirrored_clock *clock = add(td, state->ephemeral ? &td->clocks.own : &td->clocks.durable,
                                       bytes_of(state->name), state->id);

    if (!clock) {
        mirrored_clock_release(td, parent);
        return NULL;
    }
    clock->parent = parent;
    clock->depth = parent ? parent->depth + 1 : 1;
    clock->breaks = td->reconnect.breaks;
    return clock;
}

static void take_state(const timerd *td, struct mirrored_clock *clock,
                       const Timerd__ClockState *state)
{
    struct clock_reading above = mirrored_clock_shift(clock->parent);

    clock->time = (struct slope){
        state->anchor_ns, time_subtract(state->parent_anchor_ns, above.time_ns), state->scale};
    clock->bend = (struct bend){TIME_NEVER, state->scale};
    if (state->has_scale_end_ns)
        clock->bend =
            (struct bend){time_subtract(state->scale_end_ns, above.time_ns), state->next_scale};
    clock->ticks = (struct slope){
        state->anchor_ticks, time_subtract(state->parent_anchor_ticks, above.ticks), SCALE_ONE};
    clock->start_ns = state->start_ns;
    clock->paused = state->paused;
#define EXTRA_NUMBER(ID, member, field, ...) clock->field = state->field;
#include "proto/clock_spec.def"
    clock->carry = state->carry;
    clock->dated = state->dated;
    clock->unfollowed = false;
    clock->is_halted = false;
    clock->breaks = td->reconnect.breaks;
    clock->store_id = td->link.store_id;
    clock->raw_parent_anchor_ns = state->parent_anchor_ns;
    clock->raw_parent_anchor_ticks = state->parent_anchor_ticks;
}

void clocks_on_restore_refused(timerd *td, uint64_t id)
{
    clocks_forget(td, find_by_id(td, id, true));
}

void clocks_on_hold_refused(timerd *td, uint64_t id, const Timerd__Answer *refusal,
                            struct delivery *delivery)
{
    struct mirrored_clock *clock = find_by_id(td, id, true);

    if (!clock)
        return;
    clock->held = false;
    answers_report_unrestored(td, "holding ", mirrored_clock_name(clock), refusal, delivery);
    following_note_use(td, clock);
}

void clocks_on_break(timerd *td)
{
    list_for_each(clock, &td->clocks.all, struct mirrored_clock, link) {
        if (clock->while_held) {
            clock->halted_ns = mirrored_clock_now(clock);
            clock->is_halted = true;
        }
    }
}

/*
 * The durable clock that a state shows to be gone, or NULL. The state of a new clock of the same
 * name shows that too, and may come before the news about the old one.
 */
static struct mirrored_clock *find_gone(timerd *td, const Timerd__ClockState *state)
{
    if (state->removed)
        return clocks_find(td, state->id);
    if (state->ephemeral || name_check(bytes_of(state->name)))
        return NULL;

    struct mirrored_clock *namesake = name_tree_find(&td->clocks.durable, bytes_of(state->name));

    return namesake && namesake->id != state->id ? namesake : NULL;
}

static bool takes_away(const Timerd__Request *request, const struct mirrored_clock *clock)
{
    if (request->op_case == TIMERD__REQUEST__OP_PACK)
        return mirrored_clock_is_within(clock, GET_BYTES(*request->pack, group));
    return request->op_case == TIMERD__REQUEST__OP_CLOCK_REMOVE &&
           mirrored_clock_is_within(clock, operation_target(request).name);
}

/*
 * Ends the hold of a clock that is gone. That is news unless the handle's oldest open request,
 * which is the one that the daemon is working on, asks for it.
 */
static enum handling lose_hold(timerd *td, struct mirrored_clock *clock, struct delivery *delivery)
{
    const Timerd__Request *request = NULL;

    if (outbox_find(&td->outbox, td->outbox.first) &&
        !(request = outbox_unpack(td, td->outbox.first)))
        return HANDLE_NO_MEMORY;
    clock->held = false;
    if (!request || !takes_away(request, clock))
        answers_report_failure(td, TIMERD_NOT_FOUND, delivery,
                               "the hold of the clock '%s' has ended: it was removed or packed",
                               mirrored_clock_name(clock).data);
    return HANDLE_AGAIN;
}

enum handling clocks_on_state(timerd *td, const Timerd__ClockState *state,
                              struct delivery *delivery)
{
    struct mirrored_clock *clock = clocks_find(td, state->id);
    struct mirrored_clock *gone = clock && !state->removed ? NULL : find_gone(td, state);

    if (state->id <= CLOCK_ID_WALL)
        return HANDLED;
    if (gone && gone->held)
        return lose_hold(td, gone, delivery);
    if (clock && state->unfollowed)
        clock->unfollowed = true;
    if (state->removed)
        clocks_forget(td, clock);
    if (state->removed || state->unfollowed || !is_valid_state(td, state))
        return HANDLED;
    if (!clock && !(clock = find_again(td, state)) && !(clock = add_from_state(td, state)))
        return HANDLE_NO_MEMORY;
    if (state->move_seq) {
        td->reconnect.move_seq = state->move_seq;
        td->reconnect.moved = state->moved;
    }
    /* The new state may resume the clock. */
    if (clock->paused)
        held_fires_review_clock(td, clock);

    bool jumped = is_stale(td, clock) && clock_has_jumped(td, clock, state);

    take_state(td, clock, state);
    if (jumped)
        clock_absorb_jump(clock);
    return HANDLED;
}

struct bytes mirrored_clock_name(const struct mirrored_clock *clock)
{
    return bytes_of(clock ? name_entry_tail(&clock->entry) : NULL);
}

int64_t mirrored_clock_now(const struct mirrored_clock *clock)
{
    const struct mirrored_clock *parent = clock->parent;

    if (clock->id == CLOCK_ID_REAL)
        return time_add(system_boottime_ns(), clock->time.anchor);
    if (clock->id == CLOCK_ID_WALL)
        return time_add(system_date_ns(), clock->time.anchor);
    if (!parent || clock->paused)
        return clock->time.anchor;
    if (clock->is_halted)
        return clock->halted_ns;
    return slope_read_bent(clock->time, clock->bend,
                           time_subtract(mirrored_clock_now(parent), parent->shift.time_ns));
}

int64_t mirrored_clock_ticks(const struct mirrored_clock *clock)
{
    const struct mirrored_clock *parent = clock->parent;

    if (!parent || clock->paused)
        return clock->ticks.anchor;
    return slope_read(clock->ticks,
                      time_subtract(mirrored_clock_ticks(parent), parent->shift.ticks));
}

int64_t mirrored_clock_frame(const struct mirrored_clock *clock)
{
    return clock->fps ? frame_at(clock->start_ns, clock->fps, mirrored_clock_now(clock))
                      : mirrored_clock_ticks(clock);
}

bool mirrored_clock_is_stopped(const struct mirrored_clock *clock)
{
    while (clock && clock->tree && !clock->paused)
        clock = clock->parent;
    return clock && clock->tree;
}

bool mirrored_clock_is_within(const struct mirrored_clock *clock, struct bytes path)
{
    while (clock && !name_covers(path, mirrored_clock_name(clock)))
        clock = clock->parent;
    return clock && !(name_is_group(path) && mirrored_clock_is_built_in(clock));
}
