/*
 * Firing a timer: the rules for periods that were missed, and the delivery of the fire.
 *
 * A fire is worked out in full before anything changes. It is then delivered, as an event to the
 * client of an ephemeral timer or as a task in the queue of a durable one, and the timer moves on
 * to its next period. If the client is not reading, the store is behind, or there is no memory for
 * the task, the timer stays due and its client timeline is parked. So a fire may be late, but is
 * not lost.
 */
#include <assert.h>

#include "daemon/core/space.h"
#include "daemon/core/timer/group_op.h"
#include "daemon/core/timer/in_flight.h"
#include "daemon/core/timer/schedule.h"

/* One fire, worked out before anything changes. */
struct firing {
    struct fire fire;
    uint64_t periods; /* how many periods this one fire stands for */
    int64_t next_due;
};

/*
 * Counting a cron timer's matches over this much time is charged as one step of a pass. A step is
 * about a microsecond, and cron_scan takes 50 to 260 ns for a month.
 */
#define SCAN_PER_STEP_NS (NS_PER_SECOND * 86400 * 120)

/* As schedule_later_periods, and charges a long search to the pass. */
static uint64_t later_periods(const struct timer *timer, int64_t position, uint64_t max,
                              int64_t *last_due)
{
    uint64_t count = schedule_later_periods(timer, position, max, last_due);

    if (count > 0 && timer->repeat->cached_cron)
        timer_owner(timer)->space->extra_steps +=
            (int)(time_subtract(*last_due, timer->due) / SCAN_PER_STEP_NS);
    return count;
}

/*
 * Returns how many periods the next fire stands for at `position`, under the timer's rule for
 * missed periods. `*due` gets the deadline of the last of them.
 */
static uint64_t periods_due(const struct timer *timer, int64_t position, int64_t *due)
{
    struct repeat repeat = timer_repeat(timer);
    uint64_t max = repeat_last(repeat) - repeat.n - 1;

    *due = timer->due;
    if ((repeat.period == 0 && !repeat.cached_cron) || timer->missed == MISSED_DELAY)
        return 1;

    uint64_t later = later_periods(timer, position, max, due);

    /* Each period gets its own fire, except that those before the last CATCH_UP_MAX are merged. */
    if (timer->missed == MISSED_ALL && later > 0)
        later = later_periods(timer, position,
                              later < CATCH_UP_MAX ? 0 : later - (CATCH_UP_MAX - 1), due);
    return later + 1;
}

/* The last of the fire's `periods` is at `due`, and the next period counts from `from`. */
static struct firing work_out_fire(const struct timer *timer, struct reading reading,
                                   uint64_t periods, int64_t due, int64_t from)
{
    int64_t next_due = schedule_period_after(timer, from);
    const struct clock *clock = timer_clock(timer);
    struct repeat repeat = timer_repeat(timer);
    int64_t dt_ns = time_subtract(timer_is_frozen(timer) ? 0 : reading.time_ns, timer->since_ns);
    struct fire fire = {
        .timer_id = timer->alarm.id,
        .n = repeat.n + periods,
        .missed = repeat.dropped + periods - 1,
        .due_ns = time_subtract(due, timer_extras(timer).spread_offset_ns),
        .now_ns = reading.time_ns,
        .dt_ns = time_max(dt_ns, 0), /* the date may have been stepped back */
        .frame = clock_frame(clock, reading),
        .last = repeat.n + periods == repeat_last(repeat) || !schedule_allows(timer, next_due),
        .counts_frames = timer->unit != UNIT_NANOSECONDS,
        .dated = clock->dated,
    };

    if (timer->unit == UNIT_FRAMES)
        fire.due_ns = frame_start(clock->start_ns, clock->fps, due);
    else if (timer->unit == UNIT_TICKS)
        fire.due_ns = reading.time_ns;
    return (struct firing){fire, periods, next_due};
}

/* Takes the timer past the periods of a fire that was delivered or skipped. */
static void move_on(struct timer *timer, const struct firing *firing)
{
    if (timer->has_repeat) {
        timer->repeat->n = firing->fire.n;
        timer->repeat->after_ns = time_max(firing->fire.now_ns, timer->due);
    }
    timer->due = firing->next_due;
    timer->finished = firing->fire.last;
    if (!timer->finished || timer_is_durable(timer))
        timer_reschedule(timer);
    timer_record_state(timer);
}

/*
 * Delivers a fire. A last fire may free the timer. Returns false, changing nothing, without memory.
 */
static bool deliver(struct timer *timer, const struct firing *firing, struct task *reserved)
{
    struct client *owner = timer_owner(timer);
    struct space *space = owner->space;
    char buffer[NAME_SIZE];
    struct bytes name = name_entry_path(&timer->entry, buffer);
    struct event event = {.type = EVENT_FIRE, .fire = {timer, name, &firing->fire}};

    /* Tasks pile up if no worker takes them, so fires stop short of the memory that replies need.
     */
    if (timer_is_durable(timer) &&
        ((!reserved && !memory_allows(&space->core->memory, MEMORY_FOR_FIRES)) ||
         !in_flight_add_fire(timer, name, &firing->fire, reserved)))
        return false;
    if (timer->has_repeat)
        timer->repeat->dropped = 0;
    timer->since_ns = timer_is_frozen(timer) ? 0 : firing->fire.now_ns;
    move_on(timer, firing);
    space->counters.fires++;
    space->counters.missed += firing->periods - 1;
    owner->has_fired = true;
    if (history_is_wanted(space))
        history_note_timer(timer, name, firing->fire.forced ? space->actor : NULL, ACTION_FIRED,
                           (int64_t)firing->fire.missed);
    client_emit(owner, &event);
    if (watches_exist(space, WATCH_TIMERS))
        watches_tell(space, WATCH_TIMERS, name, &event, NULL);
    if (timer->finished && !timer_is_durable(timer))
        timer_free(timer);
    return true;
}

/*
 * Drops a fire that is later than the timer's grace. Skipping the last period may free the timer.
 */
static void skip(struct timer *timer, const struct firing *firing)
{
    timer_owner(timer)->space->counters.missed += firing->periods;
    timer_note(timer, NULL, ACTION_SKIPPED, (int64_t)firing->periods);
    if (firing->fire.last)
        timer_announce_end(timer, GONE_MISSED, NULL);
    if (firing->fire.last && !in_flight_of_timer(timer)) {
        timer_free(timer);
        return;
    }
    timer->repeat->dropped += firing->periods;
    move_on(timer, firing);
    if (timer_tag(timer))
        timer_tell_owner(timer, NULL);
}

static bool is_past_grace(const struct timer *timer, const struct fire *fire)
{
    struct extras extras = timer_extras(timer);

    return time_subtract(fire->now_ns, fire->due_ns + extras.spread_offset_ns) > extras.grace_ns;
}

static bool is_due(const struct timer *timer, struct reading reading)
{
    return timer_deadline(timer) <= (timer->unit == UNIT_TICKS ? reading.ticks : reading.time_ns);
}

/* Leaves the timer due, and parks it with its owner's other timers on that clock. */
static void hold_back(struct timer *timer)
{
    client_timeline_park(timer->client_timeline);
    timer_reschedule(timer);
}

struct timer *timer_on_alarm(struct timer *timer)
{
    int64_t old_due = timer->due;

    if (!timer_apply_pending(timer))
        return NULL;

    struct reading reading = clock_read(timer_clock(timer));

    /* A group operation has moved the timer, so other alarms may come before it. */
    if (timer->due != old_due)
        return is_due(timer, reading) ? timer : NULL;
    if (!client_is_reading(timer_owner(timer)) || group_ops_hold_fire(timer)) {
        hold_back(timer);
        return NULL;
    }
    timer->awaits_zone = timer_lacks_zone(timer);
    /* The timer may not be due after all: it may have been paused just now, or await its zone. */
    if (!is_due(timer, reading)) {
        timer_reschedule(timer);
        return NULL;
    }

    int64_t position = timer_position(timer, reading);
    int64_t due;
    uint64_t periods = periods_due(timer, position, &due);
    struct firing firing =
        work_out_fire(timer, reading, periods, due, timer->missed == MISSED_DELAY ? position : due);

    if (timer->missed == MISSED_SKIP && is_past_grace(timer, &firing.fire)) {
        skip(timer, &firing);
        return NULL;
    }
    if (!deliver(timer, &firing, NULL)) {
        hold_back(timer);
        return NULL;
    }
    return !firing.fire.last && is_due(timer, reading) ? timer : NULL;
}

void timer_force(struct timer *timer, bool last, struct task *reserved)
{
    struct firing firing =
        work_out_fire(timer, clock_read(timer_clock(timer)), 1, timer->due, timer->due);

    assert(!timer->finished);
    firing.fire.due_ns = firing.fire.now_ns;
    firing.fire.forced = true;
    firing.fire.last |= last;
    assert(reserved || !timer_is_durable(timer));
    (void)deliver(timer, &firing, reserved);
}
