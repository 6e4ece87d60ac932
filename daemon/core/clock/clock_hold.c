/*
 * Holds. A clock that was created with `while_held` runs only while some client holds it.
 *
 * A hold is a flag of the client's share of the clock (sched/client_timeline.h), so it ends when
 * the clock is removed. The shares that hold come first in the client's list, where its departure
 * finds them at once. The store records only whether the clock is running. It gets no holder back
 * after a restart, since clients restore their holds themselves.
 */
#include <assert.h>

#include "daemon/core/clock/clock.h"
#include "daemon/core/sched/client_timeline.h"
#include "daemon/core/space.h"

static void apply_hold(struct plan *plan)
{
    struct client_timeline *share = plan->clock.follower;
    struct clock *clock = share->clock;

    share->node.flags |= CLIENT_TIMELINE_HOLDING;
    list_remove(&share->client_link);
    list_insert_before(share->client->timelines.next, &share->client_link);
    history_note_clock(clock, share->client, ACTION_HELD, 0);
    clock_set_holders(clock, clock->holders + 1);
    client_timeline_follow(share);
}

/* `remark` is for the history, and may be NULL. */
static void release(struct client_timeline *share, const char *remark)
{
    struct clock *clock = share->clock;

    assert(clock->holders > 0);
    share->node.flags &= (uint8_t)~CLIENT_TIMELINE_HOLDING;
    list_move_to_back(&share->client->timelines, &share->client_link);
    if (clock_is_removed(clock))
        return;
    history_remark_clock(clock, share->client, ACTION_RELEASED, 0, remark);
    clock_set_holders(clock, clock->holders - 1);
}

static void apply_release(struct plan *plan)
{
    release(plan->clock.follower, NULL);
}

void clock_hold_prepare(struct plan *plan, struct bytes name, uint64_t id, bool held,
                        struct result *result)
{
    struct clock *clock =
        clock_resolve_to_change(plan->caller, (struct target){.name = name}, result);

    if (!clock || (id != 0 && !clock_check_same(clock, id, result)))
        return;
    if (!clock->while_held) {
        result_refuse(result, STATUS_INVALID,
                      "the clock '%.*s' was not created to run only while it is held",
                      BYTES_ARG(name));
        return;
    }

    struct client_timeline *share = client_timeline_find(plan->caller, clock->id);

    if (held == (share && client_timeline_is_holding(share)))
        return;
    plan->clock.follower = check_allocated(result, client_timeline_get(plan->caller, clock));
    if (plan->clock.follower)
        plan->apply = held ? apply_hold : apply_release;
}

bool clocks_release_one(struct client *client)
{
    struct client_timeline *share =
        list_first(&client->timelines, struct client_timeline, client_link);

    if (!share || !client_timeline_is_holding(share))
        return false;
    release(share, "its client went");
    return true;
}
