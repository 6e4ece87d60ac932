/*
 * Decides how long the handle follows a durable clock. To follow a clock is to be sent its states,
 * which costs memory here and in the daemon.
 *
 * A clock that the application has created or followed is pinned until it unfollows the clock. So
 * is the handle's default clock. Any other clock is followed while the handle holds it, or a timer
 * or a clock below it needs it. After that it is idle. The most recently used idle clocks are kept,
 * since the next timer is likely to be on one of them.
 */
#include "client/lib/mirror/clocks.h"

#include "client/lib/link/link.h"

enum {
    IDLE_CLOCKS_MAX = 64
};

/* A single reference is that of the tree, so no timer and no child clock uses this clock. */
static bool is_idle(const struct mirrored_clock *clock)
{
    return clock->tree && clock->references == 1 && !clock->pinned && !clock->held &&
           !clock->ephemeral && !mirrored_clock_is_built_in(clock);
}

void following_leave_idle(timerd *td, struct mirrored_clock *clock)
{
    td->clocks.idle_count -= list_is_linked(&clock->idle_link);
    list_remove(&clock->idle_link);
}

/* The mirror stays until the daemon has answered, since a Set on this clock may be under way. */
static void stop_following_oldest(timerd *td)
{
    struct mirrored_clock *oldest = list_first(&td->clocks.idle, struct mirrored_clock, idle_link);
    Timerd__ClockFollow follow = TIMERD__CLOCK_FOLLOW__INIT;

    PUT(follow, stop, true);
    PUT(follow, id, oldest->id);
    if (outbox_submit_internal(td, REQUEST(CLOCK_FOLLOW, clock_follow, &follow)) > 0)
        following_leave_idle(td, oldest);
}

void following_note_use(timerd *td, struct mirrored_clock *clock)
{
    following_leave_idle(td, clock);
    if (!is_idle(clock) || td->closing || td->link.for_good)
        return;
    list_append(&td->clocks.idle, &clock->idle_link);
    if (++td->clocks.idle_count > IDLE_CLOCKS_MAX)
        stop_following_oldest(td);
}

bool following_awaits_default(timerd *td)
{
    return td->clocks.default_follow && outbox_find(&td->outbox, td->clocks.default_follow);
}

int following_ask_for_default(timerd *td)
{
    Timerd__ClockFollow follow = TIMERD__CLOCK_FOLLOW__INIT;

    if (!td->default_clock[0] || following_awaits_default(td) || td->closing || td->link.for_good)
        return 0;
    PUT_BYTES(follow, name, bytes_of(td->default_clock));

    timerd_request request =
        outbox_submit_internal(td, REQUEST(CLOCK_FOLLOW, clock_follow, &follow));

    td->clocks.default_follow = request > 0 ? (uint64_t)request : 0;
    return request > 0 ? 0 : (int)request;
}

/*
 * The daemon has stopped sending the clock's states. The clock is followed again if it is needed
 * after all: by a held fire, of which the daemon knows nothing, or because it was pinned while the
 * stop was under way. Returns false without memory.
 */
static bool conclude_stop(timerd *td, struct mirrored_clock *clock)
{
    Timerd__ClockFollow follow = TIMERD__CLOCK_FOLLOW__INIT;

    if (is_idle(clock)) {
        clocks_forget(td, clock);
        return true;
    }
    PUT_BYTES(follow, name, mirrored_clock_name(clock));
    return outbox_submit_internal(td, REQUEST(CLOCK_FOLLOW, clock_follow, &follow)) != -ENOMEM;
}

/* The durable clock that a ClockCreate, ClockHold or ClockFollow is about, or NULL. */
static struct mirrored_clock *subject_of(timerd *td, const Timerd__Request *request)
{
    bool creates = request->op_case == TIMERD__REQUEST__OP_CLOCK_CREATE;

    if (creates && (request->clock_create->ephemeral || !request->clock_create->follow))
        return NULL;
    if (request->op_case == TIMERD__REQUEST__OP_CLOCK_FOLLOW && request->clock_follow->has_id)
        return clocks_find(td, request->clock_follow->id);
    return name_tree_find(&td->clocks.durable, operation_target(request).name);
}

bool following_on_answer(timerd *td, const Timerd__Answer *answer, bool internal)
{
    if (td->link.state == LINK_ENDING)
        return true;

    const Timerd__Request *request = outbox_unpack(td, answer->seq);
    struct mirrored_clock *clock = request ? subject_of(td, request) : NULL;

    if (!clock)
        return request != NULL;
    if (request->op_case == TIMERD__REQUEST__OP_CLOCK_HOLD) {
        if (answer->status == TIMERD__STATUS__OK)
            clock->held = request->clock_hold->held;
        following_note_use(td, clock);
        return true;
    }

    bool stops =
        request->op_case == TIMERD__REQUEST__OP_CLOCK_FOLLOW && request->clock_follow->stop;

    if (!internal && answer->status == TIMERD__STATUS__OK)
        clock->pinned = !stops;
    if (stops && clock->unfollowed)
        return conclude_stop(td, clock);
    /* Following the clock again brought no state, so it has been removed meanwhile. */
    if (internal && clock->unfollowed)
        clocks_forget(td, clock);
    else if (!internal)
        following_note_use(td, clock);
    return true;
}
