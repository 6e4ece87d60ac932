#include "daemon/core/timer/timer.h"

#include <assert.h>
#include <inttypes.h>

#include "daemon/core/queue/queue.h"
#include "daemon/core/space.h"
#include "daemon/core/timer/group_op.h"
#include "daemon/core/timer/in_flight.h"

void space_timers_init(struct space_timers *timers, const struct core *core)
{
    list_init(&timers->group_ops);
    list_init(&timers->in_flight.unindexed);
    name_tree_init(&timers->in_flight.tree, core->hash_key);
    timers->in_flight.tree.pool = core->pool;
}

void space_timers_release(struct space_timers *timers)
{
    name_tree_free(&timers->in_flight.tree);
}

int64_t timer_position(const struct timer *timer, struct reading reading)
{
    return timer->unit == UNIT_NANOSECONDS ? reading.time_ns
                                           : clock_frame(timer_clock(timer), reading);
}

static int64_t present_at(const struct timer *timer, struct reading reading)
{
    return timer_keeps_time_left(timer) ? 0 : timer_position(timer, reading);
}

int64_t timer_present(const struct timer *timer)
{
    return present_at(timer, clock_read(timer_clock(timer)));
}

static int64_t earliest_at(const struct timer *timer, struct reading reading)
{
    /*
     * The present tick has happened already, so a timer that counts ticks is due at the next one at
     * the soonest.
     */
    return time_min(timer->due, present_at(timer, reading) + (timer->unit == UNIT_TICKS));
}

int64_t timer_earliest(const struct timer *timer)
{
    return earliest_at(timer, clock_read(timer_clock(timer)));
}

int64_t timer_shifted_due(const struct timer *timer, int64_t amount, struct reading reading)
{
    return time_max(time_add(timer->due, amount), earliest_at(timer, reading));
}

int64_t timer_left(const struct timer *timer)
{
    return timer->finished ? 0 : time_max(0, time_subtract(timer->due, timer_present(timer)));
}

int64_t timer_left_ns(const struct timer *timer)
{
    const struct clock *clock = timer_clock(timer);

    if (timer->unit != UNIT_FRAMES || timer->finished)
        return timer_left(timer);
    if (timer_is_frozen(timer))
        return frame_start(0, clock->fps, timer_left(timer));
    return time_max(0, time_subtract(timer_deadline(timer), clock_now(clock)));
}

int64_t timer_eta(const struct timer *timer)
{
    if (timer_lacks_zone(timer))
        return TIME_NEVER;
    return clock_real_time_until(timer_clock(timer), timer_deadline(timer));
}

void timer_answer_left(const struct timer *timer, struct answer *answer)
{
    answer->left = timer_left(timer);
    answer->frames = timer->unit != UNIT_NANOSECONDS;
}

void timer_answer_eta(const struct timer *timer, struct answer *answer)
{
    int64_t eta_ns = timer_eta(timer);

    answer->has_eta = eta_ns != TIME_NEVER;
    answer->eta_ns = answer->has_eta ? eta_ns : 0;
}

enum timer_phase timer_phase(const struct timer *timer)
{
    if (timer->finished)
        return in_flight_is_dead(timer) ? PHASE_DEAD : PHASE_FIRING;
    if (timer_is_frozen(timer) || clock_is_stopped(timer_clock(timer)))
        return PHASE_PAUSED;
    return PHASE_ARMED;
}

int64_t timer_deadline(const struct timer *timer)
{
    const struct clock *clock = timer_clock(timer);

    if (timer->finished || timer_is_frozen(timer) || timer->awaits_zone)
        return TIME_NEVER;
    if (timer->unit == UNIT_FRAMES)
        return frame_start(clock->start_ns, clock->fps, timer->due);
    return timer->due;
}

void timer_reschedule(struct timer *timer)
{
    timeline_move(timer_timeline(timer), &timer->alarm, timer_deadline(timer));
}

void timer_move_deadline(struct timer *timer, int64_t due, const struct client *by)
{
    int64_t old_due = timer->due;

    timer->due = time_min(due, timer_latest(timer));
    /* A timer that stays where it is must keep its place in the batch of a tick. */
    if (timer->due != old_due)
        timer_reschedule(timer);
    timer_record_state(timer);
    timer_tell_owner(timer, by);
}

void timer_set_pauses(struct timer *timer, bool paused, unsigned pause_count,
                      struct reading reading)
{
    bool was_frozen = timer_is_frozen(timer);

    timer->paused = paused;
    timer->pause_count = (uint8_t)pause_count;
    if (timer_is_frozen(timer) == was_frozen)
        return;

    int sign = was_frozen ? 1 : -1;

    if (!timer->dated)
        timer->due = time_narrow(timer->due + (wide_int)sign * timer_position(timer, reading));
    timer->since_ns = time_narrow(timer->since_ns + (wide_int)sign * reading.time_ns);
    timer_reschedule(timer);
}

void timer_record_state(const struct timer *timer)
{
    if (timer_is_durable(timer))
        changes_note(&timer_owner(timer)->space->changes, CHANGE_TIMER_STATE, timer);
}

void timer_note(const struct timer *timer, const struct client *by, enum action action,
                int64_t value)
{
    struct space *space = timer_owner(timer)->space;
    char name[NAME_SIZE];

    if (history_is_wanted(space))
        history_note_timer(timer, name_entry_path(&timer->entry, name), by, action, value);
}

void timer_tell_owner(const struct timer *timer, const struct client *by)
{
    struct client *owner = timer_owner(timer);

    if (timer_tag(timer) || by != owner)
        client_emit(owner, &(struct event){.type = EVENT_TIMER_STATE,
                                           .by_own_job = by == owner && owner->job,
                                           .timer_state = timer});
}

struct timer *timer_apply_pending(struct timer *timer)
{
    if (!list_is_empty(&timer_owner(timer)->group_ops) && !group_ops_apply(timer))
        return NULL;
    if (!clock_is_removed(timer_clock(timer)))
        return timer;
    timer_lose_clock(timer);
    return NULL;
}

struct timer *timer_find(struct client *owner, struct bytes name)
{
    struct timer *timer = name_tree_find(&owner->timers, name);

    return timer ? timer_apply_pending(timer) : NULL;
}

static void *find_timer(struct client *owner, struct bytes name)
{
    return timer_find(owner, name);
}

struct timer *timer_resolve(struct client *caller, struct target target, struct result *result)
{
    static const struct object_type type = {"timer", "the timer's name", find_timer};

    return scope_find(caller, target, &type, result);
}

bool timer_check_id(const struct timer *timer, uint64_t if_id, struct result *result)
{
    if (if_id == 0 || (timer && timer->alarm.id == if_id))
        return true;
    if (!timer)
        return REFUSE(result, STATUS_CONFLICT, "no timer has that name, so none has id %" PRIu64,
                      if_id);
    return REFUSE(result, STATUS_CONFLICT, "the timer has id %" PRIu64 ", not %" PRIu64,
                  timer->alarm.id, if_id);
}

bool timer_check_unfinished(const struct timer *timer, struct result *result)
{
    return !timer->finished || REFUSE(result, STATUS_TOO_LATE, "the timer has had its last fire");
}

void timer_announce_end(const struct timer *timer, enum gone_reason reason, const struct client *by)
{
    static const enum action actions[] = {[GONE_CANCELLED] = ACTION_CANCELLED,
                                          [GONE_MISSED] = ACTION_EXPIRED,
                                          [GONE_CLOCK_REMOVED] = ACTION_LOST_CLOCK,
                                          [GONE_LOST] = ACTION_LOST,
                                          [GONE_PACKED] = ACTION_PACKED};
    struct client *owner = timer_owner(timer);
    bool tell_owner = !timer_is_durable(timer) && !owner->gone && (timer->tag || by != owner);
    bool tell_watchers = watches_exist(owner->space, WATCH_TIMERS) && !timer->finished;
    char buffer[NAME_SIZE];

    owner->space->counters.cancels += reason == GONE_CANCELLED;
    if (reason != GONE_REPLACED)
        timer_note(timer, by, actions[reason], 0);
    if (!tell_owner && !tell_watchers)
        return;

    struct bytes name = name_entry_path(&timer->entry, buffer);
    struct event event = {.type = EVENT_GONE, .gone = {timer, name, reason, by == owner}};

    if (tell_owner)
        client_emit(owner, &event);
    event.gone.own = false;
    /* Watchers are not told of a replacement, because the name goes on under the new timer. */
    if (tell_watchers && reason != GONE_REPLACED)
        watches_tell(owner->space, WATCH_TIMERS, name, &event, NULL);
}

void timer_release(struct timer *timer)
{
    struct space *space = timer_owner(timer)->space;

    assert(!timer->has_in_flight);
    timeline_drop(timer_timeline(timer), &timer->alarm);
    timer_clock(timer)->users--;
    space->totals.timers--;
    space->totals.payload_bytes -= timer->payload_size;
    if (timer_is_durable(timer)) {
        space->totals.durable_payload_bytes -= timer->payload_size;
        queue_release(timer->queue);
    }
    if (timer->has_repeat && timer->repeat->cached_cron) {
        space->totals.cron_timers--;
        zone_use_remove(space, timer->repeat->cached_cron->zone);
        cron_cache_release(timer->repeat->cached_cron);
    }
    name_entry_free(&timer->entry);
}

void timer_free(struct timer *timer)
{
    if (timer_is_durable(timer))
        changes_note(&timer_owner(timer)->space->changes, CHANGE_TIMER_DELETE, timer);
    in_flight_leave(timer);
    name_tree_remove(&timer_owner(timer)->timers, &timer->entry);
    timer_release(timer);
}

void timer_end(struct timer *timer, enum gone_reason reason, const struct client *by)
{
    timer_announce_end(timer, reason, by);
    timer_free(timer);
}

bool timer_can_be_cancelled(const struct timer *timer)
{
    return !timer->finished || in_flight_unseen_count(in_flight_of_timer(timer)) > 0;
}

uint64_t timer_cancel_one(struct timer *timer, bool keep_fired, const struct client *by)
{
    struct in_flight *in_flight = keep_fired ? NULL : in_flight_of_timer(timer);
    struct space *space = timer_owner(timer)->space;
    const struct client *actor = space->actor;

    timer_end(timer, GONE_CANCELLED, by);
    /*
     * A group's cancel may reach the timer during another client's request, so name the right actor
     * in the history.
     */
    space->actor = by;

    uint64_t withdrawn = in_flight_withdraw(in_flight, "its timer was cancelled");

    space->actor = actor;
    return withdrawn;
}

void timer_lose_clock(struct timer *timer)
{
    struct in_flight *in_flight = in_flight_of_timer(timer);

    timer_end(timer, GONE_CLOCK_REMOVED, NULL);
    in_flight_withdraw(in_flight, "its timer's clock was removed");
}
