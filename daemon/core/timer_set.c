#include "daemon/core/timer_set.h"

#include <inttypes.h>

#include "daemon/core/pause.h"
#include "daemon/core/queue.h"
#include "daemon/core/space.h"
#include "daemon/core/trail.h"

/* A request, with what it refers to. */
struct order {
    const struct set_request *request;
    struct client *owner;
    struct clock *clock;
    enum unit unit;
    struct cadence cadence;
};

bool timer_choose_unit(const struct clock *clock, bool frames, enum unit *unit,
                       struct result *result)
{
    char name[NAME_SIZE];

    *unit = !frames ? UNIT_NANOSECONDS : clock->fps ? UNIT_FRAMES : UNIT_TICKS;
    return *unit != UNIT_TICKS || clock->ticks ||
           REFUSE(result, STATUS_INVALID,
                  "the clock '%s' has no frames: it has no fps, and no manual clock ticks it",
                  name_entry_path(&clock->entry, name).data);
}

bool timer_check_amount(const struct clock *clock, enum unit unit, const char *what, int64_t amount,
                        struct result *result)
{
    return check_duration(result, what,
                          unit == UNIT_FRAMES ? frame_start(0, clock->fps, amount) : amount);
}

static bool check_options(const struct set_request *request, struct result *result)
{
    if (!check_name(result, "the timer's name", request->name) ||
        !check_payload(result, "the payload", request->payload) ||
        !check_duration(result, "the grace", request->grace_ns) ||
        (request->queue.data && !check_name(result, "the queue's name", request->queue)))
        return false;
    if (!request->has_delay && !request->has_period)
        return REFUSE(result, STATUS_INVALID, "a timer needs a delay, a period or both");
    if (request->has_period && request->period < (request->frames ? 1 : NS_PER_MILLISECOND))
        return REFUSE(result, STATUS_INVALID, "a period must be at least 1ms, or one frame");
    if (request->has_count && (request->count == 0 || request->count > INT64_MAX))
        return REFUSE(result, STATUS_INVALID, "the count must be from 1 to 2^63 - 1");
    if (request->count > 1 && !request->has_period)
        return REFUSE(result, STATUS_INVALID, "a count above 1 needs a period");
    if (request->has_grace && request->missed != MISSED_SKIP)
        return REFUSE(result, STATUS_INVALID, "only a timer that skips late fires has a grace");
    return true;
}

static bool resolve(struct order *order, struct client *caller, struct clock *clock,
                    struct result *result)
{
    const struct set_request *request = order->request;

    order->owner = request->queue.data ? &caller->space->durable : caller;
    order->clock = clock;
    order->cadence = (struct cadence){
        .period = request->period,
        .count = request->has_period ? request->count : 1,
        .grace_ns = request->has_grace ? request->grace_ns : GRACE_DEFAULT_NS,
    };
    return clock && timer_choose_unit(clock, request->frames, &order->unit, result) &&
           timer_check_amount(clock, order->unit, "the delay", request->delay, result) &&
           timer_check_amount(clock, order->unit, "the period", request->period, result) &&
           (!request->queue.data || clock_check_durable(clock, "a durable timer", result));
}

static bool check_progress(const struct order *order, struct result *result)
{
    const struct timer_progress *progress = order->request->progress;
    uint64_t count = order->cadence.count ? order->cadence.count : INT64_MAX;

    return (progress->id > 0 && progress->id < ID_CEILING && progress->dropped <= progress->n &&
            progress->n < count + progress->finished && progress->holds <= 2 * NAME_COVERING_MAX) ||
           REFUSE(result, STATUS_INVALID, "the timer cannot be restored to that state");
}

/* Finds the timer that has the name, if one does, and refuses if its lifetime is the other one. */
static bool find_existing(struct client *caller, const struct order *order, struct timer **existing,
                          struct result *result)
{
    struct bytes name = order->request->name;

    *existing = timer_find(caller, name);
    if (!*existing && !order->request->progress)
        *existing = timer_find(&caller->space->durable, name);
    if (!*existing || timer_owner(*existing) == order->owner)
        return true;
    return REFUSE(
        result, STATUS_CONFLICT, "the timer '%.*s' is %s; cancel it first", BYTES_ARG(name),
        timer_is_durable(*existing) ? "durable, and without a queue this one would not be"
                                    : "ephemeral, and with a queue this one would not be");
}

static bool check_update(const struct timer *timer, const struct order *order,
                         struct result *result)
{
    struct cadence old = timer_cadence(timer);
    const char *change = NULL;
    char queue[NAME_SIZE];

    if (timer_clock(timer) != order->clock)
        change = "clock";
    else if (timer->unit != order->unit)
        change = "unit, from time to frames or back";
    else if ((old.period == 0) != (order->cadence.period == 0))
        change = "schedule, from once to repeating or back";
    else if (timer_is_durable(timer) &&
             !bytes_equal(name_entry_path(&timer->queue->entry, queue), order->request->queue))
        change = "queue";
    if (change)
        return REFUSE(result, STATUS_CONFLICT, "an update cannot change the timer's %s", change);
    return order->cadence.count == 0 || order->cadence.count > old.n ||
           REFUSE(result, STATUS_CONFLICT,
                  "the timer has had %" PRIu64 " periods, so that count leaves it none", old.n);
}

/* A timer that has all that the order says, but no deadline and no place yet. */
static struct timer *allocate(const struct order *order, struct lane *lane)
{
    const struct set_request *request = order->request;
    bool has_cadence = request->has_period || request->missed == MISSED_SKIP;
    size_t size = sizeof(struct timer) + (has_cadence ? sizeof(struct cadence) : 0);
    struct timer *timer =
        name_entry_new_in(&order->owner->timers, size, request->name, request->payload.size);

    if (!timer)
        return NULL;
    timer->lane = lane;
    timer->unit = (uint8_t)order->unit;
    timer->missed = (uint8_t)request->missed;
    timer->holds = (uint8_t)pauses_covering(order->owner, request->name, request->priority);
    timer->has_cadence = has_cadence;
    if (has_cadence)
        timer->cadence[0] = order->cadence;
    timer->payload_size = (uint32_t)request->payload.size;
    bytes_copy(name_entry_tail(&timer->entry), request->payload);
    return timer;
}

static void start_afresh(struct timer *timer, const struct order *order)
{
    const struct set_request *request = order->request;
    int64_t delay = request->has_delay ? request->delay : request->period;

    timer->settled = space_next_id(order->owner->space);
    timer->alarm = alarm_make(ALARM_TIMER, timer->settled, request->priority);
    timer->paused = request->paused;
    timer->delayed = request->has_delay;
    /* The present frame has begun, so no delay means the next. */
    timer->due = request->frames ? time_max(delay, 1) : delay;
    if (!timer_is_frozen(timer)) {
        struct reading reading = clock_read(order->clock);

        timer->due = time_add(timer->due, timer_position(timer, reading));
        timer->since_ns = reading.time_ns;
    }
}

void timer_set_progress(struct timer *timer, const struct timer_progress *progress)
{
    timer->due = progress->due;
    timer->since_ns = progress->since_ns;
    timer->settled = progress->settled;
    timer->holds = (uint8_t)progress->holds;
    timer->paused = progress->paused;
    timer->finished = progress->finished;
    if (timer->has_cadence) {
        timer->cadence->n = progress->n;
        timer->cadence->dropped = progress->dropped;
    }
}

static void bring_back(struct timer *timer, const struct order *order)
{
    const struct set_request *request = order->request;

    timer->alarm = alarm_make(ALARM_TIMER, request->progress->id, request->priority);
    timer->delayed = request->has_delay;
    timer_set_progress(timer, request->progress);
}

/* Durable flags may have come or gone while the client was away. */
static void catch_up_with_flags(struct timer *timer, const struct order *order)
{
    const struct set_request *request = order->request;

    timer->settled = space_next_id(order->owner->space);
    timer_set_holds(timer, timer->paused,
                    pauses_covering(order->owner, request->name, request->priority),
                    clock_read(order->clock));
}

static void carry_on(struct timer *timer, const struct timer *old, const struct order *order)
{
    struct cadence was = timer_cadence(old);
    struct reading reading = clock_read(order->clock);
    /* A new priority can bring it under a group's flag, or out from under one. */
    int thaw = (int)timer_is_frozen(old) - (int)(old->paused || timer->holds > 0);
    int64_t due = old->due;

    if (was.n > 0 || !old->delayed)
        due = time_max(time_add(due, order->cadence.period - was.period), timer_earliest(old));
    timer->due = time_narrow(due + (wide_int)thaw * timer_position(old, reading));
    timer->since_ns = time_narrow(old->since_ns + (wide_int)thaw * reading.time_ns);
    timer->settled = space_next_id(order->owner->space);
    timer->alarm = alarm_make(ALARM_TIMER, old->alarm.id, order->request->priority);
    timer->paused = old->paused;
    timer->delayed = old->delayed;
    if (timer->has_cadence) {
        timer->cadence->n = was.n;
        timer->cadence->dropped = was.dropped;
    }
}

/* Gives it its queue and its place on the clock. Without memory, it frees the timer. */
static bool enlist(struct timer *timer, const struct order *order)
{
    struct space *space = order->owner->space;
    bool durable = timer_is_durable(timer);

    if (durable)
        timer->queue = queue_acquire(space, order->request->queue);
    else
        timer->tag = order->request->tag;
    if ((durable && !timer->queue) ||
        !timeline_add(timer_timeline(timer), &timer->alarm, timer_deadline(timer))) {
        if (durable && timer->queue)
            queue_release(timer->queue);
        name_entry_free(&timer->entry);
        return false;
    }
    order->clock->users++;
    space->totals.timers++;
    space->totals.durable_payload_bytes += durable ? timer->payload_size : 0;
    return true;
}

/* An update makes a new timer too, as the payload may have another size. NULL without memory. */
static struct timer *put(const struct order *order, struct timer *old, bool update)
{
    struct name_tree *timers = &order->owner->timers;
    struct lane *lane = lane_get(order->owner, order->clock);
    struct timer *timer =
        lane && lane_timeline(lane, order->unit == UNIT_TICKS) ? allocate(order, lane) : NULL;

    if (!timer)
        return NULL;
    if (order->request->progress)
        bring_back(timer, order);
    else if (update)
        carry_on(timer, old, order);
    else
        start_afresh(timer, order);
    if (!enlist(timer, order))
        return NULL;
    if (old) {
        timer_announce_end(old, GONE_REPLACED, order->owner);
        trail_forget_timer(old);
        name_tree_replace(timers, &old->entry, &timer->entry);
        timer_release(old);
    } else if (name_tree_insert(timers, order->request->name, &timer->entry) < 0) {
        timer_release(timer);
        return NULL;
    }
    if (timer_is_durable(timer))
        changes_note(&order->owner->space->changes, CHANGE_TIMER_PUT, timer);
    else if (order->request->progress)
        catch_up_with_flags(timer, order);
    return timer;
}

bool timer_restore(struct clock *clock, const struct set_request *request, struct timer *old,
                   struct result *result)
{
    struct client *durable = &clock->space->durable;
    struct order order = {.request = request};

    if (!check_options(request, result) || !resolve(&order, durable, clock, result) ||
        !check_progress(&order, result))
        return false;
    return put(&order, old, false) || REFUSE_NO_MEMORY(result);
}

static bool check_own_restore(const struct order *order, struct result *result)
{
    const struct set_request *request = order->request;

    if (request->queue.data || request->progress->finished ||
        request->if_exists != IF_EXISTS_REPLACE)
        return REFUSE(result, STATUS_INVALID,
                      "only an ephemeral timer is restored, and by replacing");
    return check_progress(order, result) &&
           clock_check_same(order->clock, request->clock_id, result);
}

static void describe(const struct timer *timer, struct bytes name, struct result *result)
{
    result->answer.id = timer->alarm.id;
    result->answer.phase = timer_phase(timer);
    if (timer_is_durable(timer))
        result->answer.in_flight = trail_in_flight(timer_owner(timer)->space, name);
}

void timer_set(struct client *caller, const struct set_request *request, struct result *result)
{
    struct order order = {.request = request};
    struct timer *old;

    if (!check_options(request, result) ||
        !resolve(&order, caller, clock_resolve(caller, request->clock, result), result) ||
        (request->progress && !check_own_restore(&order, result)) ||
        !find_existing(caller, &order, &old, result) ||
        !timer_check_id(old, request->if_id, result))
        return;

    bool update = old && request->if_exists == IF_EXISTS_UPDATE;

    if (old && request->if_exists == IF_EXISTS_FAIL) {
        result_refuse(result, STATUS_CONFLICT, "the timer '%.*s' exists", BYTES_ARG(request->name));
        return;
    }
    if (old && (request->if_exists == IF_EXISTS_KEEP || (update && old->finished))) {
        describe(old, request->name, result);
        return;
    }
    if (update && !check_update(old, &order, result))
        return;

    struct timer *timer = put(&order, old, update);

    if (!timer) {
        (void)REFUSE_NO_MEMORY(result);
        return;
    }
    describe(timer, request->name, result);
    result->answer.created = !update;
    if (timer_tag(timer)) {
        lane_follow(timer->lane);
        result->tracked = true;
        result->timer = timer;
    }
}
