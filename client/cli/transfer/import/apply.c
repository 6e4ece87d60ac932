/* The requests that bring each kind of entry into the daemon. Each is the `ask` of a pass. */
#include "client/cli/transfer/import/import.h"
#include "common/scale.h"

/* For the library's options that take TIMERD_ZERO. */
static int64_t option(const struct entry *entry, int field)
{
    return entry_has(entry, field) ? TIMERD_EXACTLY(entry_number(entry, field)) : 0;
}

/* Without one, the first reading is for the daemon to choose, as in `clock create`. */
static bool has_reading(const struct entry *clock)
{
    return entry_has(clock, CLOCK_START) || entry_has(clock, CLOCK_NOW);
}

timerd_request request_clock(timerd *td, struct entry *clock)
{
    const char *name = entry_text(clock, ENTRY_NAME);
    int start = entry_has(clock, CLOCK_START) ? CLOCK_START : CLOCK_NOW;
    int now = entry_has(clock, CLOCK_NOW) ? CLOCK_NOW : CLOCK_START;
    int64_t scale = option(clock, CLOCK_SCALE);
    const timerd_clock_options *options =
        TIMERD_CLOCK(.parent = entry_text(clock, CLOCK_PARENT),
                     .manual = entry_has(clock, CLOCK_MANUAL),
                     .fps = (uint32_t)entry_number(clock, CLOCK_FPS),
                     .scale = scale > 0 ? (double)scale / (double)SCALE_ONE : (double)scale,
                     .start = option(clock, start), .max_step = entry_number(clock, CLOCK_MAX_STEP),
                     .freeze = entry_number(clock, CLOCK_OFFLINE) != 0,
                     .dated = entry_is_marked(clock, start));

    if (clock->replaces)
        return timerd_clock_scale(td, name,
                                  entry_has(clock, CLOCK_SCALE)
                                      ? (double)entry_number(clock, CLOCK_SCALE) / (double)SCALE_ONE
                                      : 1,
                                  NULL);
    if (!has_reading(clock))
        return timerd_clock_create(td, name, TIMERD_DURABLE, options);
    return timerd_import_clock(td, name, options,
                               TIMERD_CLOCK_PAST(.now = entry_number(clock, now),
                                                 .ticks = entry_number(clock, CLOCK_TICKS),
                                                 .paused = entry_has(clock, CLOCK_PAUSED)));
}

timerd_request request_clock_pause(timerd *td, struct entry *clock)
{
    const char *name = entry_text(clock, ENTRY_NAME);

    if (!entry_has(clock, CLOCK_PAUSED))
        return clock->replaces ? timerd_clock_resume(td, name, NULL) : 0;
    return clock->replaces || !has_reading(clock) ? timerd_clock_pause(td, name, NULL) : 0;
}

timerd_request request_pause(timerd *td, struct entry *pause)
{
    return timerd_pause(td, entry_text(pause, ENTRY_NAME),
                        TIMERD_PAUSE(.lifetime = TIMERD_DURABLE,
                                     .min_priority = option(pause, PAUSE_MIN_PRIORITY)));
}

timerd_request request_queue_pause(timerd *td, struct entry *queue)
{
    const char *name = entry_text(queue, ENTRY_NAME);

    if (entry_has(queue, QUEUE_PAUSED))
        return timerd_queue_pause(td, name);
    return queue->replaces ? timerd_queue_resume(td, name) : 0;
}

timerd_request request_settings(timerd *td, struct entry *queue)
{
    if (!queue_has_settings(queue) && !queue->replaces)
        return 0;
    return timerd_queue_set(
        td, entry_text(queue, ENTRY_NAME),
        TIMERD_QUEUE(.concurrency = option(queue, QUEUE_CONCURRENCY),
                     .lease = option(queue, QUEUE_LEASE), .attempts = option(queue, QUEUE_ATTEMPTS),
                     .backoff = option(queue, QUEUE_BACKOFF),
                     .backoff_max = option(queue, QUEUE_BACKOFF_MAX),
                     .on_dead = (timerd_on_dead)entry_number(queue, QUEUE_ON_DEAD),
                     .reset = queue->replaces,
                     .lease_clock = entry_text(queue, QUEUE_LEASE_CLOCK)));
}

timerd_request request_task_cancel(timerd *td, struct entry *task)
{
    return task->replaces
               ? timerd_task_cancel(td, (uint64_t)entry_id(task), "replaced by an import")
               : 0;
}

timerd_request request_task(timerd *td, struct entry *task)
{
    timerd_task_kind kind = entry_has(task, TASK_SLEEP)     ? TIMERD_TASK_SLEEP
                            : entry_has(task, TASK_BARRIER) ? TIMERD_TASK_BARRIER
                                                            : TIMERD_TASK_WORK;
    timerd_push_options options = {
        .size = sizeof options,
        .kind = kind,
        .priority = (int32_t)entry_number(task, TASK_PRIORITY),
        .bytes = entry_text(task, TASK_PAYLOAD),
        .bytes_size = task->payload_size,
        .sleep = option(task, TASK_SLEEP),
        .clock = entry_text(task, TASK_CLOCK),
    };
    timerd_task_past past = {
        .size = sizeof past,
        .id = (uint64_t)entry_number(task, TASK_ID),
        .attempt = (uint32_t)entry_number(task, TASK_ATTEMPT),
        .dead = entry_has(task, TASK_DEAD),
        .seen = entry_has(task, TASK_SEEN),
        .reason = entry_text(task, TASK_REASON),
        .timer = entry_text(task, TASK_TIMER),
        .timer_id = (uint64_t)entry_number(task, TASK_TIMER_ID),
        .n = (uint64_t)entry_number(task, TASK_N),
        .missed = (uint64_t)entry_number(task, TASK_MISSED),
        .due = entry_number(task, TASK_DUE),
        .now = entry_number(task, TASK_NOW),
        .dt = entry_number(task, TASK_DT),
        .frame = entry_number(task, TASK_FRAME),
        .last = entry_has(task, TASK_LAST),
        .counts_frames = !entry_has(task, TASK_DUE),
        .dated = entry_has(task, TASK_DATED),
        .wait = entry_number(task, TASK_WAIT),
    };

    return timerd_import_task(td, entry_text(task, TASK_QUEUE), &options, &past);
}

static timerd_request import_timer(timerd *td, const struct entry *timer)
{
    bool frames = timer_counts_frames(timer);
    timerd_timer_options options = {
        .size = sizeof options,
        .clock = entry_text(timer, TIMER_CLOCK),
        .count = (uint64_t)entry_number(timer, TIMER_COUNT),
        .priority = (int32_t)entry_number(timer, TIMER_PRIORITY),
        .missed = (timerd_missed)entry_number(timer, TIMER_MISSED),
        .grace = option(timer, TIMER_GRACE),
        .if_exists = TIMERD_IF_EXISTS_KEEP,
        .paused = entry_has(timer, TIMER_PAUSED),
        .queue = entry_text(timer, TIMER_QUEUE),
        .bytes = entry_text(timer, TIMER_PAYLOAD),
        .bytes_size = timer->payload_size,
        .at = option(timer, TIMER_AT),
        .cron = entry_text(timer, TIMER_CRON),
        .tz = entry_has(timer, TIMER_CRON) ? entry_text(timer, TIMER_TZ) : NULL,
    };
    timerd_timer_past past = {
        .size = sizeof past,
        .replace = timer->replaces,
        .id = timer->renumbered ? 0 : (uint64_t)entry_id(timer),
        .n = (uint64_t)entry_number(timer, TIMER_N),
        .finished = entry_has(timer, TIMER_FINISHED),
        .first_by_period = entry_has(timer, TIMER_FIRST_BY_PERIOD),
    };

    *(frames ? &options.in_frames : &options.in) = option(timer, TIMER_IN);
    *(frames ? &options.every_frames : &options.every) = option(timer, TIMER_EVERY);
    /* An import would give a new expression, and a date beside it, the meanings of an exported one.
     */
    if (options.cron && !timer_has_past(timer))
        return timerd_set(td, entry_text(timer, ENTRY_NAME), &options);
    return timerd_import_timer(td, entry_text(timer, ENTRY_NAME), &options, &past);
}

timerd_request request_timer_replace(timerd *td, struct entry *timer)
{
    if (!timer->replaces)
        return 0;
    /* A finished timer can only come after its tasks, so for now its name is just made free. */
    if (entry_has(timer, TIMER_FINISHED))
        return timerd_cancel(td, entry_text(timer, ENTRY_NAME),
                             TIMERD_CANCEL(.keep_fired = true, .lifetime = TIMERD_DURABLE));
    return import_timer(td, timer);
}

timerd_request request_timer(timerd *td, struct entry *timer)
{
    return timer->replaces && !entry_has(timer, TIMER_FINISHED) ? 0 : import_timer(td, timer);
}
