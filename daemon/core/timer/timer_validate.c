/*
 * Checks a request to set a timer, and finds the owner, clock and cron expression that it refers
 * to. The rules that need no space are in proto/timer_spec.h, which `timerctl import` uses too.
 */
#include <inttypes.h>

#include "daemon/core/space.h"
#include "daemon/core/timer/in_flight.h"
#include "daemon/core/timer/schedule.h"
#include "daemon/core/timer/timer_set.h"

static bool check_clock(const struct checked_set *set, struct result *result)
{
    const struct set_request *request = set->request;
    struct clock *clock = set->clock;
    struct clock_traits traits = {
        .fps = clock->fps,
        .is_ticked = clock->ticks != NULL,
        .is_dated = clock->dated,
        .suspects_1970 =
            (request->has_at_ns || request->has_until_ns) && set->source == SOURCE_NEW &&
            clock_root(clock) == clock->space->clocks.wall && clock_now(clock) >= END_OF_1970_NS,
    };
    struct broken_rule broken;
    char name[NAME_SIZE];

    if (set_request_check_clock(request, &traits, &broken))
        return !request->queue.data || clock_check_durable(clock, "a durable timer", result);
    if (!broken.is_about_clock)
        return refuse_by_rule(result, &broken);
    return REFUSE(result, STATUS_INVALID, "the clock '%s' %s",
                  name_entry_path(&clock->entry, name).data, broken.message);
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
    uint64_t id = set->request->past->id;
    struct broken_rule broken;

    if (!set_request_check_past(set->request, &broken))
        return refuse_by_rule(result, &broken);
    return id == 0 || space_check_id(set->owner->space, id, result);
}

static enum timer_source source_of(const struct set_request *request)
{
    if (request->progress)
        return request->queue.data ? SOURCE_STORE : SOURCE_CLIENT;
    return request->past ? SOURCE_IMPORT : SOURCE_NEW;
}

/* Applies the rules for requests, and finds the clock. */
static bool check_request(struct checked_set *set, struct client *caller, struct result *result)
{
    const struct set_request *request = set->request;
    struct broken_rule broken;

    if (!check_name(result, "the timer's name", request->name) ||
        !check_payload(result, "the payload", request->payload) ||
        (request->queue.data && !check_name(result, "the queue's name", request->queue)))
        return false;
    if (!set_request_check(request, &broken))
        return refuse_by_rule(result, &broken);
    set->clock = clock_resolve(caller, request->clock, result);
    if (set->dated && set->clock && !set->clock->dated &&
        (!request->clock.data || request->clock_is_default))
        set->clock = caller->space->clocks.wall;
    return set->clock && check_clock(set, result);
}

/*
 * A stored timer was accepted under the rules of its day, which may have been looser. So this
 * refuses only what the core cannot hold or compute with, and must never become stricter.
 */
static bool check_stored(const struct checked_set *set, struct result *result)
{
    const struct set_request *request = set->request;
    const struct clock *clock = set->clock;
    bool has_sound_period =
        request->period > 0 && request->period <= DURATION_MAX && !request->cron.data;
    bool can_count_frames = !set->dated && (clock->fps || clock->ticks);
    bool has_sound_days = request->every_days > 0 && request->every_days <= EVERY_DAYS_MAX &&
                          !request->has_period && !request->cron.data;
    bool has_sound_spread =
        !duration_fault(request->spread_ns) && (!request->spread_ns || !request->frames);

    /* A word that this release lacks was stored by a later one, and its meaning is unknown. */
#define EXTRA_NUMBER(ID, member, field, ctype, ...)                                                \
    if (SPEC_OF(member, __VA_ARGS__)->type == VALUE_WORD &&                                        \
        !option_check_number(SPEC_OF(member, __VA_ARGS__), (int64_t)request->field,                \
                             &(struct broken_rule){0}))                                            \
        return REFUSE(result, STATUS_INVALID, "a timer's " #member " has an unknown value");
#include "proto/timer_spec.def"
    if (!check_name(result, "the timer's name", request->name) ||
        !check_name(result, "the queue's name", request->queue))
        return false;
    return ((!request->has_period || has_sound_period) && (!request->frames || can_count_frames) &&
            (!request->has_every_days || has_sound_days) && has_sound_spread &&
            (!set->dated || clock->dated) && request->count <= INT64_MAX) ||
           REFUSE(result, STATUS_INVALID,
                  "a timer's schedule is malformed, or does not suit its clock");
}

static bool check_cron_spread(const struct checked_set *set, struct result *result)
{
    const struct set_request *request = set->request;
    struct broken_rule broken;

    if (!request->cron.data || !request->spread_ns || request->progress)
        return true;
    return set_request_check_spread(request, cron_shortest_period(&set->repeat.cached_cron->cron),
                                    &broken) ||
           refuse_by_rule(result, &broken);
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
        .repeat.count = set_request_repeats(request) ? request->count : 1,
        .repeat.after_ns = AFTER_NONE,
        .dated = set_request_is_dated(request),
    };
    if (!(clock ? check_stored(set, result) : check_request(set, caller, result)) ||
        (request->progress && !timer_check_progress(request->progress, set->repeat, result)) ||
        (request->past && !check_past(set, result)))
        return false;
    if (request->frames)
        set->unit = set->clock->fps ? UNIT_FRAMES : UNIT_TICKS;
    if (!set_request_has_calendar(request))
        return true;
    set->repeat.cached_cron =
        cron_cache_acquire(&core->cron_cache, core->hash_key, request, set->source, result);
    return set->repeat.cached_cron && check_cron_spread(set, result);
}

static const char *forbidden_change(const struct checked_set *set, const struct timer *timer)
{
    struct repeat old = timer_repeat(timer);
    char queue[NAME_SIZE];

    if ((old.period == 0) != (set->repeat.period == 0) ||
        !old.cached_cron != !set->repeat.cached_cron ||
        (old.cached_cron && !old.cached_cron->cycle.days != !set->request->every_days))
        return "kind of schedule: once, every period, calendar days or cron";
    if (timer_clock(timer) != set->clock)
        return "clock";
    if (timer->unit != set->unit)
        return "unit, from time to frames or back";
    if (timer_is_durable(timer) &&
        !bytes_equal(name_entry_path(&timer_queue(timer)->entry, queue), set->request->queue))
        return "queue";
    return NULL;
}

bool timer_validate_update(const struct checked_set *set, const struct timer *timer,
                           struct result *result)
{
    const char *change = forbidden_change(set, timer);
    uint64_t n = timer_repeat(timer).n;

    if (change)
        return REFUSE(result, STATUS_CONFLICT, "an update cannot change the timer's %s", change);
    return set->repeat.count == 0 || set->repeat.count > n ||
           REFUSE(result, STATUS_CONFLICT,
                  "the timer has had period %" PRIu64 ", so that count leaves it none", n);
}

/*
 * Whether all the periods of a new timer are in the past, so that it must not be made. Otherwise a
 * date that has passed is just due at once.
 */
static bool is_over(const struct checked_set *set, const struct timer *timer)
{
    enum if_exists rule = set->request->if_exists;
    int64_t now_ns = clock_now(set->clock);

    if (set->source != SOURCE_NEW || !set->request->has_at_ns || timer->due > now_ns ||
        (rule != IF_EXISTS_UPDATE && !schedule_ends_by_date(timer, now_ns)))
        return false;
    /* A timer that is declared again may have had a period that is due at this very instant. */
    if (rule == IF_EXISTS_UPDATE || rule == IF_EXISTS_KEEP)
        return !schedule_reaches_past(timer, now_ns);
    return !schedule_reaches_past(timer, time_subtract(now_ns, 1));
}

/* Whether the request starts after an end that is still to come, so that it is not just late. */
static bool has_swapped_dates(const struct checked_set *set)
{
    const struct set_request *request = set->request;

    return request->has_at_ns && request->has_until_ns && request->at_ns > request->until_ns &&
           request->until_ns > clock_now(set->clock);
}

bool timer_validate_dates(const struct checked_set *set, const struct timer *timer, bool continues,
                          struct result *result)
{
    if (set->request->progress || timer->finished)
        return true;
    if (has_swapped_dates(set))
        return REFUSE(result, STATUS_INVALID, "the timer's first date, 'at', is after its 'until'");
    if (!schedule_allows(timer, timer->due))
        return REFUSE(result, STATUS_TOO_LATE, "%s%s",
                      timer->due == TIME_NEVER ? "the timer's calendar has no date left"
                                               : "the timer's next period would be after 'until'",
                      continues ? "; it stays as it was, unless you cancel it" : "");
    return continues || !is_over(set, timer) ||
           REFUSE(result, STATUS_TOO_LATE, "the timer's last date has passed%s",
                  set->request->if_exists == IF_EXISTS_UPDATE
                      ? ", and an update does not make it happen again"
                      : "");
}
