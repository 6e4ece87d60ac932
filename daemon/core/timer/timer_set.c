#include "daemon/core/timer/timer_set.h"

#include <assert.h>

#include "common/spread.h"
#include "daemon/core/queue/queue.h"
#include "daemon/core/space.h"
#include "daemon/core/timer/date_change.h"
#include "daemon/core/timer/in_flight.h"
#include "daemon/core/timer/schedule.h"
#include "daemon/core/timer/timer_change.h"

/*
 * Sets `*existing` to the timer that has the name, or to NULL. Refuses if that timer is durable and
 * the new one would be ephemeral, or the other way round.
 */
static bool find_existing(const struct plan *plan, const struct checked_set *set,
                          struct timer **existing, struct result *result)
{
    struct bytes name = set->request->name;

    *existing = timer_find(plan->caller, name);
    if (!*existing && !set->request->progress && !plan->name_is_vacated)
        *existing = timer_find(&plan->caller->space->durable, name);
    if (!*existing || timer_owner(*existing) == set->owner)
        return true;
    return REFUSE(
        result, STATUS_CONFLICT, "the timer '%.*s' is %s; cancel it first", BYTES_ARG(name),
        timer_is_durable(*existing) ? "durable, and without a queue this one would not be"
                                    : "ephemeral, and with a queue this one would not be");
}

/*
 * Copies the extra options to a new timer. Each text goes after the payload, and ends in a 0 byte.
 */
static void keep_extras(struct timer *timer, const struct set_request *request)
{
    __attribute__((unused)) char *tail = name_entry_tail(&timer->entry) + timer->payload_size;
    struct extras *extras = (struct extras *)&timer->repeat[1];

    extras->spread_offset_ns = spread_offset(request->name, request->spread_ns);
#define EXTRA_NUMBER(ID, member, field, type, ...)                                                 \
    extras->field = (type)GIVEN_OR_DEFAULT(*request, field, __VA_ARGS__);
#define EXTRA_TEXT(ID, member, field, ...)                                                         \
    if (request->field.size > 0) {                                                                 \
        extras->field = (struct bytes){tail, request->field.size};                                 \
        tail = mempcpy(tail, request->field.data, request->field.size);                            \
        *tail++ = '\0';                                                                            \
    }
#include "proto/timer_spec.def"
}

/*
 * Allocates a timer with the request's options. It has no id or deadline yet, and is in no tree or
 * heap. Returns NULL without memory.
 */
static struct timer *allocate(const struct checked_set *set, struct client_timeline *share)
{
    const struct set_request *request = set->request;
    bool has_extras = false;
    size_t tail_size = request->payload.size;

#define EXTRA_NUMBER(ID, member, field, type, ...)                                                 \
    has_extras |=                                                                                  \
        timer_has_extra(SPEC_OF(member, __VA_ARGS__),                                              \
                        GIVEN_OR_DEFAULT(*request, field, __VA_ARGS__), request->missed);
#define EXTRA_TEXT(ID, member, field, ...)                                                         \
    has_extras |= request->field.size > 0;                                                         \
    tail_size += request->field.size ? request->field.size + 1 : 0;
#include "proto/timer_spec.def"

    bool has_repeat = has_extras || set_request_repeats(request);
    size_t size = sizeof(struct timer) + (has_repeat ? sizeof(struct repeat) : 0) +
                  (has_extras ? sizeof(struct extras) : 0);
    struct timer *timer = name_entry_new_in(&set->owner->timers, size, request->name, tail_size);

    if (!timer)
        return NULL;
    timer->client_timeline = share;
    timer->unit = (uint8_t)set->unit;
    timer->missed = request->missed & 3;
    timer->pause_count = (uint8_t)pauses_covering(set->owner, request->name, request->priority);
    timer->alarm = alarm_make(ALARM_TIMER, 0, request->priority);
    timer->delayed = request->has_delay || request->has_at_ns;
    timer->dated = set->dated;
    timer->has_repeat = has_repeat;
    timer->has_extras = has_extras;
    timer->payload_size = (uint32_t)request->payload.size;
    bytes_copy(name_entry_tail(&timer->entry), request->payload);
    if (has_repeat)
        timer->repeat[0] = set->repeat;
    if (has_extras)
        keep_extras(timer, request);
    return timer;
}

/* Converts a time as it is scheduled to the scale of the timer's `due`. */
static int64_t with_spread(const struct timer *timer, int64_t scheduled)
{
    return time_add(scheduled, timer_extras(timer).spread_offset_ns);
}

/* Makes a cron timer due at the first match that is scheduled after an instant. */
static void follow_cron(struct timer *timer, int64_t after_ns)
{
    timer->repeat->after_ns = with_spread(timer, after_ns);
    timer->due = schedule_next_match(timer, timer->repeat->after_ns);
}

/*
 * Returns the instant from which an every-days timer searches for its first date. That is half a
 * day before it, so that the date is still found if new rules of the zone bring it forward.
 */
static int64_t before_first_day(const struct set_request *request)
{
    return time_subtract(request->at_ns, NS_PER_SECOND * 12 * 3600);
}

static void start_at_date(struct timer *timer, const struct checked_set *set)
{
    const struct set_request *request = set->request;
    int64_t due = with_spread(timer, request->at_ns);

    /* In an import, the date is the deadline itself. */
    if (!set->repeat.cached_cron || set->source != SOURCE_NEW) {
        timer->due = due;
    } else if (request->cron.data) {
        follow_cron(timer, time_subtract(request->at_ns, 1));
    } else {
        follow_cron(timer, before_first_day(request));
        /* The second pass of a repeated hour is no match, but it is the date that was asked for. */
        if (timer->due != due)
            timer->repeat->after_ns = AFTER_NONE;
        timer->due = due;
    }
}

static void set_first_deadline(struct timer *timer, const struct checked_set *set)
{
    const struct set_request *request = set->request;
    int64_t delay = request->has_delay ? request->delay : request->period;

    if (request->frames) /* The present frame has begun, so a delay of 0 means the next. */
        delay = time_max(delay, 1);
    else if (!request->past) /* An import's delay is the time left, which includes the spread. */
        delay = with_spread(timer, delay);
    if (request->has_at_ns)
        start_at_date(timer, set);
    else if (set->repeat.cached_cron && !request->has_delay)
        follow_cron(timer, timer_present(timer));
    else
        timer->due = time_add(timer_present(timer), delay);
}

/*
 * Whether `old` has a period whose date has come, and whose fire only the spread is holding back.
 * A timer that replaces it on the same calendar and clock takes that period over, since a game that
 * sets its daily reset again at each login would otherwise lose a day.
 */
static bool owes_spread_period(const struct timer *old, const struct checked_set *set)
{
    return set->repeat.cached_cron && set->repeat.cached_cron == timer_repeat(old).cached_cron &&
           set->source == SOURCE_NEW && timer_clock(old) == set->clock && !old->finished &&
           timer_scheduled(old) <= timer_present(old) && timer_present(old) < old->due;
}

/* Gives a new or imported timer its id and its first deadline. It replaces `old`, if not NULL. */
static void start_afresh(struct timer *timer, const struct timer *old,
                         const struct checked_set *set)
{
    const struct set_request *request = set->request;
    const struct timer_past *past = request->past;

    timer->applied_through = space_next_id(set->owner->space);
    timer->alarm.id = timer->applied_through;
    timer->paused = request->paused;
    if (old && !request->has_at_ns && owes_spread_period(old, set))
        follow_cron(timer, timer_scheduled(old) - 1);
    else
        set_first_deadline(timer, set);
    timer->since_ns = timer_is_frozen(timer) ? 0 : clock_now(set->clock);
    if (!past)
        return;
    timer->alarm.id = past->id ? past->id : timer->alarm.id;
    timer->finished = past->finished;
    timer->delayed &= !past->first_by_period;
    timer->since_ns = time_subtract(timer->since_ns, past->dt_ns);
    if (past->has_left)
        timer->due = time_add(timer_present(timer), past->left);
    if (timer->has_repeat) {
        timer->repeat->n = past->n;
        timer->repeat->dropped = past->dropped;
    }
    date_change_infer_start(timer);
}

void timer_set_progress(struct timer *timer, const struct timer_progress *progress)
{
    timer->due = progress->due;
    timer->since_ns = progress->since_ns;
    timer->applied_through = progress->applied_through;
    timer->pause_count = (uint8_t)progress->pause_count;
    timer->paused = progress->paused;
    timer->finished = progress->finished;
    timer->has_had_shift = progress->has_had_shift;
    if (timer->has_repeat) {
        timer->repeat->n = progress->n;
        timer->repeat->dropped = progress->dropped;
        timer->repeat->after_ns = progress->has_after ? progress->after_ns : AFTER_NONE;
    }
}

/*
 * Durable pause flags may have come or gone while the client was away, and the date may have
 * changed.
 */
static void catch_up_after_reconnect(struct timer *timer, struct bytes name, bool date_was_reset)
{
    struct client *owner = timer_owner(timer);

    timer->applied_through = space_next_id(owner->space);
    timer_set_pauses(timer, timer->paused, pauses_covering(owner, name, timer->alarm.priority),
                     clock_read(timer_clock(timer)));
    date_change_review_timer(timer, date_was_reset);
}

/*
 * Returns the deadline after an update of a timer that has no cron expression, on the scale of the
 * old timer's `due`. The time that has been waited counts toward the new period.
 */
static int64_t updated_due(const struct timer *old, const struct checked_set *set)
{
    struct repeat was = timer_repeat(old);

    if (was.n == 0 && old->delayed)
        return old->due;
    return time_max(time_add(old->due, set->repeat.period - was.period), timer_earliest(old));
}

/* Returns how much later an update's new spread makes the timer. Its schedule stays. */
static int64_t spread_change(const struct timer *timer, const struct timer *old)
{
    return timer_extras(timer).spread_offset_ns - timer_extras(old).spread_offset_ns;
}

/*
 * Sets the deadline after an update of a cron timer. A new expression, cycle or zone counts from
 * now, or from a start date that is still ahead. A period whose date has come fires first.
 */
static void update_cron(struct timer *timer, const struct timer *old,
                        const struct set_request *request)
{
    const struct repeat *was = old->repeat;
    bool awaits_first = was->n == 0 && old->delayed;
    int64_t now_ns = timer_present(old);
    int64_t after_ns = time_subtract(was->after_ns, timer_extras(old).spread_offset_ns);

    timer->due = with_spread(timer, timer_scheduled(old));
    if (was->after_ns != AFTER_NONE)
        timer->repeat->after_ns = with_spread(timer, after_ns);
    if (timer->repeat->cached_cron == was->cached_cron || timer_scheduled(old) <= now_ns)
        return;
    if (request->has_every_days)
        follow_cron(timer, time_max(now_ns, before_first_day(request)));
    else if (!awaits_first)
        follow_cron(timer, now_ns);
    else if (was->after_ns != AFTER_NONE)
        follow_cron(timer, time_max(now_ns, after_ns));
}

/* For an update: gives the new timer the old one's id, pause, periods and time waited. */
static void continue_from(struct timer *timer, const struct timer *old,
                          const struct checked_set *set)
{
    const struct set_request *request = set->request;
    struct repeat was = timer_repeat(old);
    bool takes_date = request->has_at_ns && was.n == 0;

    timer->applied_through = space_next_id(set->owner->space);
    timer->alarm.id = old->alarm.id;
    timer->paused = old->paused;
    timer->delayed = old->delayed || takes_date;

    /* A new priority can bring the timer under a group's flag, or out from under one. */
    int thaw = (int)timer_is_frozen(old) - (int)timer_is_frozen(timer);

    if (takes_date)
        set_first_deadline(timer, set);
    else if (was.cached_cron)
        update_cron(timer, old, request);
    else
        timer->due = time_narrow((wide_int)updated_due(old, set) - timer_present(old) +
                                 timer_present(timer) + spread_change(timer, old));
    timer->since_ns = time_narrow(old->since_ns + (wide_int)thaw * clock_now(set->clock));
    if (timer->has_repeat) {
        timer->repeat->n = was.n;
        timer->repeat->dropped = was.dropped;
    }
}

/*
 * Gives the timer its queue, its zone and its alarm on the clock, and counts it in the space's
 * totals. Without memory, it frees the timer and returns false.
 */
static bool take_resources(struct timer *timer, const struct checked_set *set)
{
    struct space *space = set->owner->space;
    struct cached_cron *cron = set->repeat.cached_cron;
    bool durable = timer_is_durable(timer);

    if (durable)
        timer->queue = queue_acquire(space, set->request->queue);
    else
        timer->tag = set->request->tag;

    bool has_queue = !durable || timer->queue;
    bool has_zone = has_queue && (!cron || zone_use_add(space, cron->zone));

    if (!has_zone || !timeline_add(timer_timeline(timer), &timer->alarm, timer_deadline(timer))) {
        if (has_zone && cron)
            zone_use_remove(space, cron->zone);
        if (durable && timer->queue)
            queue_release(timer->queue);
        name_entry_free(&timer->entry);
        return false;
    }
    set->clock->users++;
    if (cron) {
        cron->references++;
        space->totals.cron_timers++;
    }
    space->totals.timers++;
    space->totals.payload_bytes += timer->payload_size;
    space->totals.durable_payload_bytes += durable ? timer->payload_size : 0;
    return true;
}

/*
 * Makes the timer and puts it on its clock. With `takes_name` it takes the name too. `old` is the
 * timer that it replaces or updates, or NULL. An update also makes a new timer, because the payload
 * may have another size. Returns NULL without memory.
 */
static struct timer *reserve(const struct checked_set *set, const struct timer *old,
                             bool takes_name)
{
    struct name_tree *timers = &set->owner->timers;
    struct client_timeline *share = client_timeline_get(set->owner, set->clock);
    struct timer *timer = share && client_timeline_for_unit(share, set->unit == UNIT_TICKS)
                              ? allocate(set, share)
                              : NULL;

    if (!timer)
        return NULL;
    if (set->request->progress) {
        timer->alarm.id = set->request->progress->id;
        timer_set_progress(timer, set->request->progress);
    } else if (old && set->request->if_exists == IF_EXISTS_UPDATE) {
        continue_from(timer, old, set);
    } else {
        start_afresh(timer, old, set);
    }
    if (!take_resources(timer, set))
        return NULL;
    if (takes_name && name_tree_insert(timers, set->request->name, &timer->entry) < 0) {
        timer_release(timer);
        return NULL;
    }
    return timer;
}

/* Puts a reserved timer into force, in place of `old` unless that is NULL. */
static void install(struct timer *timer, struct bytes name, struct timer *old)
{
    struct client *owner = timer_owner(timer);

    if (timer->has_repeat && timer->repeat->cached_cron)
        zone_use_store(owner->space, timer->repeat->cached_cron->zone);
    if (old) {
        timer_announce_end(old, GONE_REPLACED, owner);
        in_flight_adopt(timer, name, old);
        name_tree_replace(&owner->timers, &old->entry, &timer->entry);
        timer_release(old);
    } else if (timer_is_durable(timer)) {
        in_flight_adopt(timer, name, NULL);
    }
    if (timer_is_durable(timer))
        changes_note(&owner->space->changes, CHANGE_TIMER_PUT, timer);
}

bool timer_restore(struct clock *clock, const struct set_request *request, struct timer *old,
                   struct result *result)
{
    struct checked_set set;
    struct timer *timer = NULL;

    if (timer_validate(&set, &clock->space->durable, clock, request, result) &&
        (timer = check_allocated(result, reserve(&set, NULL, !old))))
        install(timer, request->name, old);
    cron_cache_release(set.repeat.cached_cron);
    return timer != NULL;
}

static bool check_own_restore(const struct checked_set *set, struct result *result)
{
    const struct set_request *request = set->request;

    if (request->queue.data || request->progress->finished ||
        request->if_exists != IF_EXISTS_REPLACE)
        return REFUSE(result, STATUS_INVALID,
                      "only an ephemeral timer is restored, and by replacing");
    return clock_check_same(set->clock, request->clock_id, result);
}

static void answer_with(const struct timer *timer, struct result *result)
{
    result->answer.id = timer->alarm.id;
    result->answer.phase = timer_phase(timer);
    timer_answer_eta(timer, &result->answer);
    if (timer->has_in_flight)
        result->answer.in_flight = timer->in_flight->tasks;
}

static void apply_set(struct plan *plan)
{
    struct space *space = plan->caller->space;
    struct timer *timer = plan->set.timer;
    struct in_flight *recalled = plan->set.recalls ? in_flight_of_timer(plan->set.old) : NULL;

    if (plan->set.action == ACTION_IMPORTED) {
        /* The id is reserved only here, so that a refused import leaves the counter alone. */
        space_reserve_id(space, timer->alarm.id);
        timer->applied_through = space_next_id(space);
    }
    if (plan->name_is_vacated) {
        /* The transaction has kept the name's groups, so this needs no memory. */
        int error = name_tree_insert(&space->durable.timers, plan->set.name, &timer->entry);

        assert(error == 0);
    }
    install(timer, plan->set.name, plan->set.old);
    if (plan->set.action == ACTION_RESTORED)
        catch_up_after_reconnect(timer, plan->set.name, plan->set.date_was_reset);
    plan->result->answer.withdrawn = in_flight_withdraw(recalled, "its timer was replaced");
    plan->caller->sets++;
    space->counters.sets++;
    if (history_is_wanted(space))
        history_note_timer(timer, plan->set.name, plan->caller, plan->set.action,
                           timer_left(timer));
    answer_with(timer, plan->result);
    plan->result->answer.created = plan->set.action != ACTION_UPDATED;
    if (timer_tag(timer)) {
        client_timeline_follow(timer->client_timeline);
        plan->result->tracked = true;
        plan->result->timer = timer;
    }
}

static void apply_keep(struct plan *plan)
{
    answer_with(plan->set.old, plan->result);
}

static void abandon_set(struct plan *plan)
{
    struct timer *timer = plan->set.timer;

    if (!plan->set.old && !plan->name_is_vacated)
        name_tree_remove(&timer_owner(timer)->timers, &timer->entry);
    timer_release(timer);
}

/*
 * Whether the request names, by `if_id`, a timer that has had its last fire. Then either that fire
 * takes effect or the request does, and never both, just as with a cancel.
 */
static bool races_last_fire(const struct set_request *request, const struct timer *old)
{
    return old && request->if_id && old->finished;
}

/*
 * Returns whether the request is to make a timer, given the `old` timer of that name, which may be
 * NULL. If not, it has refused, or the plan only answers.
 */
static bool check_if_exists(struct plan *plan, const struct checked_set *set, struct timer *old,
                            struct result *result)
{
    const struct set_request *request = set->request;
    bool update = request->if_exists == IF_EXISTS_UPDATE;

    if (old && request->if_exists == IF_EXISTS_FAIL)
        return REFUSE(result, STATUS_CONFLICT, "the timer '%.*s' exists", BYTES_ARG(request->name));
    /*
     * A request that races the last fire is too late if that fire can no longer be withdrawn. An
     * update always is: it keeps the count of periods, and so would leave the timer none.
     */
    if (request->if_exists != IF_EXISTS_KEEP && races_last_fire(request, old) &&
        !(update ? timer_check_unfinished(old, result) : timer_check_cancel(old, result))) {
        result->answer.in_flight = in_flight_count(set->owner->space, request->name);
        return false;
    }
    if (old && (request->if_exists == IF_EXISTS_KEEP || (update && old->finished))) {
        plan->set.old = old;
        plan->apply = apply_keep;
        return false;
    }
    /* A finished timer is imported only if it has tasks, because it ends with the last of them. */
    if (request->past && request->past->finished && !request->past->tasks_follow)
        return in_flight_has_tasks_of(set->owner->space, request->name, request->past->id);
    return !update || !old || timer_validate_update(set, old, result);
}

static enum action action_of(const struct set_request *request, const struct timer *old)
{
    if (request->past)
        return ACTION_IMPORTED;
    if (request->progress)
        return ACTION_RESTORED;
    if (!old)
        return ACTION_SET;
    return request->if_exists == IF_EXISTS_UPDATE ? ACTION_UPDATED : ACTION_REPLACED;
}

static void prepare_valid(struct plan *plan, const struct checked_set *set, struct result *result)
{
    const struct set_request *request = set->request;
    struct timer *old;

    if ((request->progress && !check_own_restore(set, result)) ||
        !find_existing(plan, set, &old, result) || !timer_check_id(old, request->if_id, result) ||
        !check_if_exists(plan, set, old, result))
        return;

    int64_t added = (int64_t)request->payload.size - (old ? old->payload_size : 0);
    bool update = old && request->if_exists == IF_EXISTS_UPDATE;

    if (!quota_check(plan->caller->space, QUOTA_TIMERS, !old, result) ||
        !quota_check(plan->caller->space, QUOTA_BYTES, added, result))
        return;
    plan->set.timer = check_allocated(result, reserve(set, old, !old && !plan->name_is_vacated));
    if (!plan->set.timer)
        return;
    plan->set.old = old;
    if (set->dated && !timer_validate_dates(set, plan->set.timer, update, result)) {
        abandon_set(plan);
        return;
    }
    plan->set.name = request->name;
    plan->set.action = action_of(request, old);
    plan->set.recalls = races_last_fire(request, old);
    plan->set.date_was_reset = request->progress && request->progress->has_seen &&
                               date_was_reset_since(set->clock, request->progress->seen_ns);
    plan->apply = apply_set;
    plan->abandon = abandon_set;
}

void timer_set_prepare(struct plan *plan, const struct set_request *request, struct result *result)
{
    struct checked_set set;

    if (timer_validate(&set, plan->caller, NULL, request, result))
        prepare_valid(plan, &set, result);
    cron_cache_release(set.repeat.cached_cron);
}
