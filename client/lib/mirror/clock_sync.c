/*
 * Brings the mirrored clocks into line with a new connection. It follows and holds the durable
 * clocks again, notices if they have jumped, and makes the handle's own clocks again.
 */
#include "client/lib/mirror/clocks.h"

#include "client/lib/link/link.h"

static struct clock_reading subtract(struct clock_reading a, struct clock_reading b)
{
    return (struct clock_reading){time_subtract(a.time_ns, b.time_ns),
                                  time_subtract(a.ticks, b.ticks), time_subtract(a.frame, b.frame)};
}

static struct clock_reading reading_of(const struct mirrored_clock *clock, int64_t time_ns,
                                       int64_t ticks)
{
    return (struct clock_reading){
        time_ns, ticks, clock->fps ? frame_at(clock->start_ns, clock->fps, time_ns) : ticks};
}

/*
 * Works out the clock's readings at the break, from its last state before that. It needs the
 * parent's readings at the break, so parents come first.
 */
static void note_reading_at_break(const timerd *td, struct mirrored_clock *clock)
{
    int64_t time_ns = clock->time.anchor;
    int64_t ticks = clock->ticks.anchor;

    if (mirrored_clock_is_built_in(clock)) {
        time_ns =
            time_subtract(mirrored_clock_now(clock), system_boottime_ns() - td->reconnect.broke_ns);
    } else if (clock->parent && !clock->paused) {
        time_ns = slope_read_bent(clock->time, clock->bend, clock->parent->at_break.time_ns);
        ticks = slope_read(clock->ticks, clock->parent->at_break.ticks);
    }
    clock->at_break = subtract(reading_of(clock, time_ns, ticks), clock->shift);
}

static bool restore_hold(timerd *td, const struct mirrored_clock *clock)
{
    Timerd__ClockHold hold = TIMERD__CLOCK_HOLD__INIT;

    PUT_BYTES(hold, name, mirrored_clock_name(clock));
    PUT(hold, held, true);
    PUT(hold, id, clock->id);
    return outbox_submit_restoring(td, RESTORE_HOLD, clock->id,
                                   REQUEST(CLOCK_HOLD, clock_hold, &hold));
}

bool clock_restore_durable(timerd *td, struct list *link)
{
    struct mirrored_clock *clock = container_of(link, struct mirrored_clock, link);
    Timerd__ClockFollow follow = TIMERD__CLOCK_FOLLOW__INIT;

    if (clock->ephemeral)
        return true;
    note_reading_at_break(td, clock);
    if (mirrored_clock_is_built_in(clock))
        return true;
    PUT_BYTES(follow, name, mirrored_clock_name(clock));
    td->reconnect.open_follows++;
    /* The hold goes first, so that a refusal still finds the mirror, whose name it reports. */
    return (!clock->held || restore_hold(td, clock)) &&
           outbox_submit_restoring(td, RESTORE_DURABLE_CLOCK, clock->id,
                                   REQUEST(CLOCK_FOLLOW, clock_follow, &follow));
}

bool clock_restore_own(timerd *td, struct list *link)
{
    const struct mirrored_clock *clock = container_of(link, struct mirrored_clock, link);
    Timerd__ClockCreate create = TIMERD__CLOCK_CREATE__INIT;
    Timerd__ClockState state = TIMERD__CLOCK_STATE__INIT;
    struct clock_reading above = mirrored_clock_shift(clock->parent);

    if (!clock->ephemeral)
        return true;
    PUT_BYTES(create, name, mirrored_clock_name(clock));
    PUT(create, ephemeral, true);
    PUT(create, follow, true);
    PUT_BYTES(create, parent, mirrored_clock_name(clock->parent));
    PUT_NONZERO(create, manual, !clock->parent);
    PUT(create, start_ns, clock->start_ns);
    PUT(create, scale, clock->time.scale);
    PUT_NONZERO(create, dated, clock->dated);
#define EXTRA_NUMBER(ID, member, field, ...) PUT_NONZERO(create, field, clock->field);
#include "proto/clock_spec.def"
    PUT_NONZERO(state, parent_id, mirrored_clock_identity(clock->parent));
    PUT_NONZERO(state, paused, clock->paused);
    PUT_NONZERO(state, anchor_ns, clock->time.anchor);
    PUT_NONZERO(state, parent_anchor_ns, time_add(clock->time.parent_anchor, above.time_ns));
    PUT_NONZERO(state, anchor_ticks, clock->ticks.anchor);
    PUT_NONZERO(state, parent_anchor_ticks, time_add(clock->ticks.parent_anchor, above.ticks));
    PUT_NONZERO(state, carry, clock->carry);
    if (clock->bend.at != TIME_NEVER) {
        PUT(state, scale_end_ns, time_min(time_add(clock->bend.at, above.time_ns), TIME_END));
        PUT(state, next_scale, clock->bend.scale);
    }
    create.restore = &state;
    return outbox_submit_restoring(td, RESTORE_OWN_CLOCK, clock->id,
                                   REQUEST(CLOCK_CREATE, clock_create, &create));
}

/*
 * Returns -1 if the state is older than the mirror's, 1 if it is newer, and 0 if it is the same.
 * Each change anchors a clock afresh at its own and its parent's readings, so no anchor ever falls.
 */
static int compare_age(const Timerd__ClockState *state, const struct mirrored_clock *clock)
{
    const int64_t pairs[][2] = {
        {state->anchor_ns, clock->time.anchor},
        {state->anchor_ticks, clock->ticks.anchor},
        {state->parent_anchor_ns, clock->raw_parent_anchor_ns},
        {state->parent_anchor_ticks, clock->raw_parent_anchor_ticks},
    };
    int age = 0;

    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++) {
        if (pairs[i][0] < pairs[i][1])
            return -1;
        age |= pairs[i][0] > pairs[i][1];
    }
    return age;
}

/* Whether the parent's shift has changed since the clock's latest state came. */
static bool parent_has_jumped(const struct mirrored_clock *clock)
{
    const struct mirrored_clock *parent = clock->parent;

    return parent && !mirrored_clock_is_built_in(parent) &&
           (clock->time.parent_anchor !=
                time_subtract(clock->raw_parent_anchor_ns, parent->shift.time_ns) ||
            clock->ticks.parent_anchor !=
                time_subtract(clock->raw_parent_anchor_ticks, parent->shift.ticks));
}

/*
 * A restored backup has a new store id. A copy of the store's files has the same id, and shows only
 * by being older.
 */
bool clock_has_jumped(const timerd *td, const struct mirrored_clock *clock,
                      const Timerd__ClockState *state)
{
    int age = compare_age(state, clock);

    return !clock->ephemeral && (age < 0 || (age > 0 && clock->store_id != td->link.store_id) ||
                                 parent_has_jumped(clock));
}

void clock_absorb_jump(struct mirrored_clock *clock)
{
    clock->shift = subtract(
        reading_of(clock, mirrored_clock_now(clock), mirrored_clock_ticks(clock)), clock->at_break);
}
