/* Firing: the rules for late timers, and the delivery of a fire to its client or its queue. */
#include "daemon/core/timer.h"

#include "daemon/core/space.h"
#include "daemon/core/trail.h"

/* One fire, worked out before anything changes. */
struct firing {
    struct fire fire;
    uint64_t periods; /* that it stands for */
    int64_t next_due;
};

/* How many periods one fire stands for, at `position`. */
static uint64_t periods_due(const struct timer *timer, struct cadence cadence, int64_t position)
{
    if (cadence.period == 0 || timer->missed == MISSED_DELAY)
        return 1;

    uint64_t due = ((uint64_t)position - (uint64_t)timer->due) / (uint64_t)cadence.period + 1;

    if (cadence.count > 0 && due > cadence.count - cadence.n)
        due = cadence.count - cadence.n;
    if (timer->missed == MISSED_ALL)
        return due > CATCH_UP_MAX ? due - (CATCH_UP_MAX - 1) : 1;
    return due;
}

static struct firing plan(const struct timer *timer, struct reading reading, uint64_t periods)
{
    const struct clock *clock = timer_clock(timer);
    struct cadence cadence = timer_cadence(timer);
    int64_t due = time_narrow(timer->due + (wide_int)(periods - 1) * cadence.period);
    struct fire fire = {
        .timer_id = timer->alarm.id,
        .n = cadence.n + periods,
        .missed = cadence.dropped + periods - 1,
        .due_ns = due,
        .now_ns = reading.time_ns,
        .dt_ns = time_subtract(timer_is_frozen(timer) ? 0 : reading.time_ns, timer->since_ns),
        .frame = clock_frame(clock, reading),
        .last = cadence.n + periods == cadence.count,
        .counts_frames = timer->unit != UNIT_NANOSECONDS,
    };

    if (timer->unit == UNIT_FRAMES)
        fire.due_ns = frame_start(clock->start_ns, clock->fps, due);
    else if (timer->unit == UNIT_TICKS)
        fire.due_ns = reading.time_ns;
    return (struct firing){fire, periods, time_add(due, cadence.period)};
}

static void move_on(struct timer *timer, const struct firing *firing)
{
    if (timer->has_cadence)
        timer->cadence->n = firing->fire.n;
    timer->due = firing->next_due;
    timer->finished = firing->fire.last;
    if (!timer->finished || timer_is_durable(timer))
        timer_reschedule(timer);
    timer_record_state(timer);
}

/* Returns false, having changed nothing, without memory. After a last fire, the timer may be gone.
 */
static bool deliver(struct timer *timer, const struct firing *firing)
{
    struct client *owner = timer_owner(timer);
    struct space *space = owner->space;
    char buffer[NAME_SIZE];
    struct bytes name = name_entry_path(&timer->entry, buffer);
    struct event event = {.type = EVENT_FIRE, .fire = {timer, name, &firing->fire}};

    if (timer_is_durable(timer) && !trail_add_fire(timer, name, &firing->fire))
        return false;
    if (timer->has_cadence)
        timer->cadence->dropped = 0;
    timer->since_ns = timer_is_frozen(timer) ? 0 : firing->fire.now_ns;
    move_on(timer, firing);
    space->totals.fires++;
    space->totals.missed += firing->periods - 1;
    client_emit(owner, &event);
    if (watches_exist(space, WATCH_TIMERS))
        watches_tell(space, WATCH_TIMERS, name, &event, NULL);
    if (timer->finished && !timer_is_durable(timer))
        timer_free(timer);
    return true;
}

static void skip(struct timer *timer, const struct firing *firing)
{
    timer_owner(timer)->space->totals.missed += firing->periods;
    if (firing->fire.last)
        timer_announce_end(timer, GONE_MISSED, NULL);
    if (firing->fire.last && !trail_of(timer)) {
        timer_free(timer);
        return;
    }
    timer->cadence->dropped += firing->periods;
    move_on(timer, firing);
    if (timer_tag(timer))
        timer_tell_owner(timer, NULL);
}

static bool is_due(const struct timer *timer, struct reading reading)
{
    return timer_deadline(timer) <= (timer->unit == UNIT_TICKS ? reading.ticks : reading.time_ns);
}

static void hold_back(struct timer *timer)
{
    lane_park(timer->lane);
    timer_reschedule(timer);
}

struct timer *timer_ring(struct timer *timer)
{
    if (!timer_settle(timer))
        return NULL;

    struct reading reading = clock_read(timer_clock(timer));

    if (!client_is_reading(timer_owner(timer))) {
        hold_back(timer);
        return NULL;
    }
    /* Settling may have paused it, or moved it by the length of a pause. */
    if (!is_due(timer, reading)) {
        timer_reschedule(timer);
        return NULL;
    }

    struct cadence cadence = timer_cadence(timer);
    int64_t position = timer_position(timer, reading);
    struct firing firing = plan(timer, reading, periods_due(timer, cadence, position));

    if (timer->missed == MISSED_DELAY)
        firing.next_due = time_add(position, cadence.period);
    if (timer->missed == MISSED_SKIP &&
        time_subtract(reading.time_ns, firing.fire.due_ns) > cadence.grace_ns) {
        skip(timer, &firing);
        return NULL;
    }
    if (!deliver(timer, &firing)) {
        hold_back(timer);
        return NULL;
    }
    return !firing.fire.last && is_due(timer, reading) ? timer : NULL;
}

bool timer_force(struct timer *timer, bool last)
{
    struct firing firing = plan(timer, clock_read(timer_clock(timer)), 1);

    firing.fire.due_ns = firing.fire.now_ns;
    firing.fire.forced = true;
    firing.fire.last |= last;
    return deliver(timer, &firing);
}
