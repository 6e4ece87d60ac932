#include "daemon/core/appointment.h"

#include <stdlib.h>

#include "daemon/core/listing.h"

struct review {
    struct job job;
    struct listing *timers;
    bool after_reset;
};

/* It can tell by itself if it last fired, or was set, in what is now the future. */
static bool is_from_the_future(const struct timer *timer, int64_t now_ns, bool after_reset)
{
    struct clock *clock = timer_clock(timer);

    if (clock_root(clock) != clock->space->wall)
        return false;
    return after_reset || (!timer_is_frozen(timer) &&
                           time_subtract(timer->since_ns, now_ns) > DATE_CORRECTION_MAX_NS);
}

void appointment_review(struct timer *timer, bool after_reset)
{
    struct cadence cadence = timer_cadence(timer);
    const struct calendar *calendar = cadence.calendar;

    if (!calendar || calendar->zone->missing || timer->finished ||
        (timer->delayed && cadence.n == 0))
        return;

    int64_t now_ns = clock_now(timer_clock(timer));
    int64_t since_ns = timer_is_frozen(timer) ? now_ns : timer->since_ns;

    if (is_from_the_future(timer, now_ns, after_reset)) {
        timer->due = calendar_next(calendar, now_ns);
        timer->since_ns = timer_is_frozen(timer) ? timer->since_ns : now_ns;
    } else if (timer->due > now_ns && calendar_next(calendar, timer->due - 1) != timer->due) {
        timer->due = calendar_next(calendar, time_max(now_ns, since_ns));
    } else {
        return;
    }
    timer_reschedule(timer);
    timer_record_state(timer);
    if (timer_tag(timer))
        timer_tell_owner(timer, NULL);
}

static enum job_progress run_review(struct job *job, int *budget)
{
    struct review *review = container_of(job, struct review, job);

    for (; *budget > 0; --*budget) {
        void *timer;

        if (!listing_step(review->timers, &timer))
            return JOB_DONE;
        if (timer)
            appointment_review(timer, review->after_reset);
    }
    return JOB_MORE;
}

static void free_review(struct job *job)
{
    struct review *review = container_of(job, struct review, job);

    listing_close(review->timers);
    free(review);
}

/* Without memory the timers stay as they are, until the next reload or restart. */
void appointments_review(struct space *space, bool after_reset)
{
    static const struct job_type type = {.run = run_review, .free = free_review, .optional = true};
    struct list_request everything = {.subject = LIST_TIMERS, .target.client = bytes_of("all")};
    struct review *review = space->totals.cron_timers > 0 ? malloc(sizeof *review) : NULL;
    struct result ignored;

    if (!review || !(review->timers = listing_open(&space->durable, &everything, &ignored))) {
        free(review);
        return;
    }
    review->after_reset = after_reset;
    job_start(&review->job, &type, space, NULL);
}
