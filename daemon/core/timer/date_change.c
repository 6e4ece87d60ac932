#include "daemon/core/timer/date_change.h"

#include <stdlib.h>

#include "daemon/core/inspect/listing.h"
#include "daemon/core/space.h"
#include "daemon/core/timer/schedule.h"

enum {
    FORCED_IN_A_ROW_MAX = 1000 /* more periods than anybody would `fire` ahead of their time */
};

struct review {
    struct job job;
    struct listing *timers;
    bool after_reset;
};

/* Whether the timer still waits for the first deadline or start date that it was set with. */
static bool awaits_given_start(const struct timer *timer)
{
    return timer->delayed && timer_repeat(timer).n == 0;
}

/* Whether the timer's next deadline is a date that came from its period or cron expression. */
static bool repeats_by_date(const struct timer *timer)
{
    struct repeat repeat = timer_repeat(timer);

    return !awaits_given_start(timer) &&
           (repeat.cached_cron || (repeat.period > 0 && timer->unit == UNIT_NANOSECONDS &&
                                   !timer_keeps_time_left(timer)));
}

bool date_was_reset_since(struct clock *clock, int64_t reading_ns)
{
    return clock_root(clock) == clock->space->clocks.wall &&
           time_subtract(reading_ns, clock_now(clock)) > DATE_CORRECTION_MAX_NS &&
           time_subtract(timeline_root_time(clock->time, reading_ns), clock->space->now.wall_ns) >
               DATE_CORRECTION_MAX_NS;
}

/*
 * Whether a cron timer's deadline lies beyond a match that is itself still far ahead. Unless `fire`
 * took that period early, the date must have been reset since the timer passed it.
 */
static bool has_passed_the_future(const struct timer *timer, int64_t now_ns)
{
    /* So many of the periods just before the deadline may have been fired early by request. */
    uint64_t forced = timer->repeat->dropped > 0
                          ? 0
                          : (uint64_t)time_min((int64_t)timer->repeat->n, FORCED_IN_A_ROW_MAX);
    int64_t last_ns;
    uint64_t passed = schedule_scan(timer, now_ns, timer->due - 1, UINT64_MAX, &last_ns);

    if (passed <= forced)
        return false;
    schedule_scan(timer, now_ns, timer->due - 1, passed - forced, &last_ns);
    return date_was_reset_since(timer_clock(timer), last_ns);
}

/* Whether the timer was set, or had its last period, at a date that a reset has taken back. */
static bool is_from_the_future(const struct timer *timer, int64_t now_ns, bool after_reset)
{
    struct clock *clock = timer_clock(timer);
    const struct repeat *repeat = timer->repeat;
    /*
     * `since_ns` is the date of the last period only if the timer is not paused and skipped none.
     */
    bool knows_when = !timer_is_frozen(timer) && repeat->dropped == 0;

    if (clock_root(clock) != clock->space->clocks.wall)
        return false;
    if (knows_when)
        return after_reset ? timer->since_ns > now_ns
                           : date_was_reset_since(clock, timer->since_ns);
    return after_reset || (repeat->cached_cron && has_passed_the_future(timer, now_ns));
}

/*
 * Returns a cron timer's first match after an instant. If new rules of its zone leave it none, it
 * keeps the deadline that it has, because its last fire is still owed.
 */
static int64_t match_or_present_due(const struct timer *timer, int64_t after_ns)
{
    int64_t due = schedule_next_match(timer, after_ns);

    return schedule_allows(timer, due) ? due : timer->due;
}

/* Returns the timer's first deadline after `now_ns`, going back from its present deadline. */
static int64_t rewound_due(const struct timer *timer, int64_t now_ns)
{
    const struct repeat *repeat = timer->repeat;

    if (repeat->cached_cron)
        return match_or_present_due(timer, now_ns);

    uint64_t periods = ((uint64_t)timer->due - (uint64_t)now_ns - 1) / (uint64_t)repeat->period;

    /* Periods on a fixed grid do not go back beyond the first deadline that the timer was given. */
    if (timer->delayed && timer->missed != MISSED_DELAY && periods > repeat->n)
        periods = repeat->n;
    return time_narrow(timer->due - (wide_int)periods * repeat->period);
}

void date_change_infer_start(struct timer *timer)
{
    const struct cached_cron *cached_cron = timer_repeat(timer).cached_cron;

    if (!cached_cron || timer->repeat->after_ns != AFTER_NONE || awaits_given_start(timer))
        return;

    int64_t now_ns = clock_now(timer_clock(timer));
    int64_t after_ns = timer_is_frozen(timer) ? now_ns : time_max(now_ns, timer->since_ns);
    int64_t before_due_ns = time_subtract(timer->due, 1);

    /*
     * If the deadline is a match, the matches before it may have been fired early, so start after
     * them.
     */
    if (timer->repeat->n > 0 && schedule_next_match(timer, before_due_ns) == timer->due)
        schedule_scan(timer, after_ns, before_due_ns, UINT64_MAX, &after_ns);
    timer->repeat->after_ns = after_ns;
}

/* Makes the timer go on from `now_ns`, to which the date was set back. */
static void rewind_to(struct timer *timer, int64_t now_ns)
{
    timer->due = rewound_due(timer, now_ns);
    timer->repeat->after_ns = now_ns;
    if (!timer_is_frozen(timer))
        timer->since_ns = time_min(timer->since_ns, now_ns);
}

/* Works out a cron timer's deadline by its zone's present rules. Returns whether it has moved. */
static bool follow_zone(struct timer *timer, int64_t now_ns)
{
    const struct cached_cron *cached_cron = timer_repeat(timer).cached_cron;
    int64_t old_due = timer->due;

    date_change_infer_start(timer);
    if (cached_cron && timer->repeat->after_ns != AFTER_NONE)
        timer->due = match_or_present_due(timer, time_max(now_ns, timer->repeat->after_ns));
    return timer->due != old_due;
}

void date_change_review_timer(struct timer *timer, bool after_reset)
{
    if (timer->finished || !timer->has_repeat || timer_lacks_zone(timer))
        return;
    if (timer->awaits_zone) {
        timer->awaits_zone = false;
        timer_reschedule(timer);
    }

    int64_t now_ns = clock_now(timer_clock(timer));

    if (timer->due <= now_ns)
        return; /* a fire that is due happens, whatever has changed */
    if (repeats_by_date(timer) && is_from_the_future(timer, now_ns, after_reset))
        rewind_to(timer, now_ns);
    else if (!follow_zone(timer, now_ns))
        return;
    timer_reschedule(timer);
    timer_record_state(timer);
    if (timer_tag(timer))
        timer_tell_owner(timer, NULL);
}

static enum job_progress step_review(struct job *job)
{
    struct review *review = container_of(job, struct review, job);
    void *timer;

    if (!listing_step(review->timers, &timer))
        return JOB_DONE;
    if (timer)
        date_change_review_timer(timer, review->after_reset);
    return JOB_MORE;
}

static void free_review(struct job *job)
{
    struct review *review = container_of(job, struct review, job);

    listing_close(review->timers);
    free(review);
}

void date_change_review_all(struct space *space, bool after_reset)
{
    static const struct job_type type = {
        .step = step_review, .free = free_review, .optional = true};
    struct list_request everything = {.subject = LIST_TIMERS, .target.client = bytes_of("all")};
    struct result ignored;

    after_reset |= space->timers.review_owed == REVIEW_AFTER_RESET;
    space->timers.review_owed = REVIEW_NONE;
    if (space->totals.cron_timers == 0 &&
        timeline_next_due(space->clocks.wall->time) == TIME_NEVER &&
        !(after_reset && space->totals.timers > 0))
        return;

    struct review *review = malloc(sizeof *review);

    if (!review || !(review->timers = listing_open(&space->durable, &everything, &ignored))) {
        free(review);
        space->timers.review_owed = after_reset ? REVIEW_AFTER_RESET : REVIEW_ZONES;
        return;
    }
    review->after_reset = after_reset;
    job_start(&review->job, &type, space, NULL);
}
