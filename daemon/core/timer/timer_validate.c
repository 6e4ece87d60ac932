#include "daemon/core/timer/timer_validate.h"

#include <inttypes.h>

#include "daemon/core/space.h"
#include "daemon/core/timer/in_flight.h"

static bool choose_unit(const struct clock *clock, bool frames, enum unit *unit,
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

static bool repeats(const struct set_request *request)
{
    return request->has_period || request->cron.data;
}

static bool check_schedule(const struct set_request *request, struct result *result)
{
    if (!request->has_delay && !request->has_at && !repeats(request))
        return REFUSE(result, STATUS_INVALID,
                      "a timer needs a first deadline, a repetition or both");
    if (request->has_delay && request->has_at)
        return REFUSE(result, STATUS_INVALID,
                      "a timer is first due after a delay or at a date, not both");
    if (request->has_period && request->cron.data)
        return REFUSE(result, STATUS_INVALID, "a timer repeats by a period or by cron, not both");
    if (request->frames && (request->has_at || request->cron.data))
        return REFUSE(result, STATUS_INVALID, "a timer counts frames or keeps dates, not both");
    if (request->tz.data && !request->cron.data)
        return REFUSE(result, STATUS_INVALID, "only a cron timer has a time zone");
    if (request->has_period && request->period < (request->frames ? 1 : NS_PER_MILLISECOND))
        return REFUSE(result, STATUS_INVALID, "a period must be at least 1ms, or one frame");
    if (request->has_count && (request->count == 0 || request->count > INT64_MAX))
        return REFUSE(result, STATUS_INVALID, "the count must be from 1 to 2^63 - 1");
    if (request->count > 1 && !repeats(request))
        return REFUSE(result, STATUS_INVALID, "a count above 1 needs a period");
    if (request->has_grace && request->missed != MISSED_SKIP)
        return REFUSE(result, STATUS_INVALID, "only a timer that skips late fires has a grace");
    return true;
}

static bool check_options(const struct set_request *request, struct result *result)
{
    return check_name(result, "the timer's name", request->name) &&
           check_payload(result, "the payload", request->payload) &&
           check_duration(result, "the grace", request->grace_ns) &&
           (!request->queue.data || check_name(result, "the queue's name", request->queue)) &&
           check_schedule(request, result);
}

/* A date in seconds, milliseconds or microseconds falls in 1970 when it is read as nanoseconds. */
static bool has_date_in_wrong_unit(const struct checked_set *set)
{
    const int64_t end_of_1970_ns = NS_PER_SECOND * 86400 * 365;
    const struct set_request *request = set->request;

    return request->has_at && request->at_ns > 0 && request->at_ns < end_of_1970_ns &&
           clock_root(set->clock) == set->clock->space->clocks.wall &&
           clock_now(set->clock) >= end_of_1970_ns && set->source == SOURCE_NEW;
}

static bool check_clock(struct checked_set *set, struct result *result)
{
    const struct set_request *request = set->request;
    const struct clock *clock = set->clock;
    char name[NAME_SIZE];

    if (set->dated && !clock->dated)
        return REFUSE(
            result, STATUS_INVALID,
            "the clock '%s' does not tell the date: use 'wall', or a clock that starts at a date",
            name_entry_path(&clock->entry, name).data);
    if (has_date_in_wrong_unit(set))
        return REFUSE(result, STATUS_INVALID,
                      "the date is in 1970: a date counts nanoseconds since 1970, not seconds or "
                      "milliseconds; in C, write TIMERD_SECONDS(a time_t)");
    return choose_unit(clock, request->frames, &set->unit, result) &&
           timer_check_amount(clock, set->unit, "the delay", request->delay, result) &&
           timer_check_amount(clock, set->unit, "the period", request->period, result) &&
           (!request->queue.data || clock_check_durable(clock, "a durable timer", result));
}

bool timer_check_progress(const struct timer_progress *progress, struct repeat repeat,
                          struct result *result)
{
    return (progress->id > 0 && progress->id < ID_CEILING && progress->dropped <= progress->n &&
            progress->n < repeat_last(repeat) + progress->finished &&
            progress->pause_count <= TIMER_PAUSE_COUNT_MAX) ||
           REFUSE(result, STATUS_INVALID, "the timer cannot be restored to that state");
}

static bool check_past(const struct checked_set *set, struct result *result)
{
    const struct set_request *request = set->request;
    const struct timer_past *past = request->past;

    if (!request->queue.data || request->progress ||
        (request->if_exists != IF_EXISTS_KEEP && request->if_exists != IF_EXISTS_REPLACE))
        return REFUSE(
            result, STATUS_INVALID,
            "only a durable timer is imported, and it keeps or replaces one that is there");
    /* `if_id` may withdraw the very tasks that a finished timer lives by. */
    if (past->finished && request->if_id)
        return REFUSE(result, STATUS_INVALID, "a finished timer is imported without if_id");
    if (past->first_by_period && !repeats(request))
        return REFUSE(result, STATUS_INVALID, "only a timer that repeats is first_by_period");
    if (past->n >= repeat_last(set->repeat) + past->finished || (past->finished && past->n == 0))
        return REFUSE(result, STATUS_INVALID, "the timer cannot have had %" PRIu64 " periods",
                      past->n);
    return past->id == 0 || space_check_id(set->owner->space, past->id, result);
}

static enum timer_source source_of(const struct set_request *request)
{
    if (request->progress)
        return request->queue.data ? SOURCE_STORE : SOURCE_CLIENT;
    return request->past ? SOURCE_IMPORT : SOURCE_NEW;
}

bool timer_validate(struct checked_set *set, struct client *caller, struct clock *clock,
                    const struct set_request *request, struct result *result)
{
    struct core *core = caller->space->core;

    *set = (struct checked_set){
        .request = request,
        .owner = request->queue.data ? &caller->space->durable : caller,
        .clock = clock,
        .source = source_of(request),
        .repeat.period = request->period,
        .repeat.count = repeats(request) ? request->count : 1,
        .repeat.grace_ns = request->has_grace ? request->grace_ns : GRACE_DEFAULT_NS,
        .repeat.after_ns = AFTER_NONE,
        .dated = request->has_at || request->cron.data,
    };
    if (!check_options(request, result))
        return false;
    if (!clock)
        set->clock = set->dated && !request->clock.data
                         ? caller->space->clocks.wall
                         : clock_resolve(caller, request->clock, result);
    if (!set->clock || !check_clock(set, result) ||
        (request->progress && !timer_check_progress(request->progress, set->repeat, result)) ||
        (request->past && !check_past(set, result)))
        return false;
    if (!request->cron.data)
        return true;
    set->repeat.cached_cron =
        cron_cache_acquire(&core->cron_cache, core->hash_key,
                           (struct cron_request){request->cron, request->tz, set->source}, result);
    return set->repeat.cached_cron != NULL;
}

static const char *forbidden_change(const struct checked_set *set, const struct timer *timer)
{
    struct repeat old = timer_repeat(timer);
    char queue[NAME_SIZE];

    if ((old.period == 0) != (set->repeat.period == 0) ||
        !old.cached_cron != !set->repeat.cached_cron)
        return "kind of schedule: once, every period or cron";
    if (timer_clock(timer) != set->clock)
        return "clock";
    if (timer->unit != set->unit)
        return "unit, from time to frames or back";
    if (timer_is_durable(timer) &&
        !bytes_equal(name_entry_path(&timer_queue(timer)->entry, queue), set->request->queue))
        return "queue";
    return NULL;
}

/* Whether the last of the periods that start at the request's date is no longer ahead. */
static bool is_over(const struct checked_set *set)
{
    const struct repeat *repeat = &set->repeat;
    int64_t at_ns = set->request->at_ns;
    int64_t now_ns = clock_now(set->clock);

    if (!set->request->has_at || repeat->count == 0)
        return false;
    if (!repeat->cached_cron)
        return at_ns + (wide_int)(repeat->count - 1) * repeat->period <= now_ns;
    return cron_scan(&repeat->cached_cron->cron, repeat->cached_cron->zone->rules,
                     time_subtract(at_ns, 1), now_ns, repeat->count,
                     &(int64_t){0}) == repeat->count;
}

bool timer_validate_update(const struct checked_set *set, const struct timer *timer,
                           struct result *result)
{
    if (!timer)
        return !is_over(set) ||
               REFUSE(
                   result, STATUS_TOO_LATE,
                   "the timer's last date has passed, and an update does not make it happen again");

    const char *change = forbidden_change(set, timer);
    uint64_t n = timer_repeat(timer).n;

    if (change)
        return REFUSE(result, STATUS_CONFLICT, "an update cannot change the timer's %s", change);
    return set->repeat.count == 0 || set->repeat.count > n ||
           REFUSE(result, STATUS_CONFLICT,
                  "the timer has had period %" PRIu64 ", so that count leaves it none", n);
}
