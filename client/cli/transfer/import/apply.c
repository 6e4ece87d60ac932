/*
 * Brings the entries into the daemon. Each request_ function is the `ask` of a pass, and
 * import_apply, at the end, has the order of the passes.
 */
#include "client/cli/transfer/import/import.h"

/* If the line has no reading, the daemon chooses the first one, as for `clock create`. */
static bool has_reading(const struct entry *clock)
{
    return entry_has(clock, CLOCK_START) || entry_has(clock, CLOCK_NOW);
}

static double as_factor(int64_t scale)
{
    return (double)scale / (double)SCALE_ONE;
}

static timerd_request request_clock(timerd *td, struct entry *clock)
{
    const char *name = entry_text(clock, ENTRY_NAME);
    int start = entry_has(clock, CLOCK_START) ? CLOCK_START : CLOCK_NOW;
    int now = entry_has(clock, CLOCK_NOW) ? CLOCK_NOW : CLOCK_START;
    int64_t lasting = clock_lasting_scale(clock);
    timerd_clock_options options = {sizeof options, .dated = entry_is_marked(clock, start)};

    if (clock->replaces)
        return timerd_clock_scale(td, name, as_factor(lasting), NULL);
#define OPTION(ID, member, ...) SET_OPTION(options.member, entry_value(clock, CLOCK_##ID));
#include "proto/clock_spec.def"
    if (!has_reading(clock)) {
        /* A line means the same whatever the handle's default clock is. */
        options.parent = options.parent || options.manual ? options.parent : "real";
        options.scale = exact_scale((struct value){.given = true, .number = lasting});
        return timerd_clock_create(td, name, TIMERD_DURABLE, &options);
    }
    options.start = exactly(entry_value(clock, start));
    return timerd_import_clock(
        td, name, &options,
        TIMERD_CLOCK_PAST(.now = entry_number(clock, now),
                          .ticks = entry_number(clock, CLOCK_TICKS),
                          .paused = entry_has(clock, CLOCK_PAUSED),
                          .scale_left = entry_number(clock, CLOCK_SCALE_LEFT),
                          .next_scale = as_factor(lasting)));
}

/* A clock that did not get its past from request_clock has only its lasting scale so far. */
static timerd_request request_scale_for(timerd *td, struct entry *clock)
{
    int64_t scale = entry_has(clock, CLOCK_SCALE) ? entry_number(clock, CLOCK_SCALE) : SCALE_ONE;

    if (!entry_has(clock, CLOCK_SCALE_LEFT) || (has_reading(clock) && !clock->replaces))
        return 0;
    return timerd_clock_scale(
        td, entry_text(clock, ENTRY_NAME), as_factor(scale),
        TIMERD_CLOCK_CHANGE(.duration = entry_number(clock, CLOCK_SCALE_LEFT)));
}

static timerd_request request_clock_pause(timerd *td, struct entry *clock)
{
    const char *name = entry_text(clock, ENTRY_NAME);

    if (!entry_has(clock, CLOCK_PAUSED))
        return clock->replaces ? timerd_clock_resume(td, name, NULL) : 0;
    return clock->replaces || !has_reading(clock) ? timerd_clock_pause(td, name, NULL) : 0;
}

static timerd_request request_pause(timerd *td, struct entry *pause)
{
    return timerd_pause(
        td, entry_text(pause, ENTRY_NAME),
        TIMERD_PAUSE(.lifetime = TIMERD_DURABLE,
                     .min_priority = exactly(entry_value(pause, PAUSE_MIN_PRIORITY))));
}

static timerd_request request_queue_pause(timerd *td, struct entry *queue)
{
    const char *name = entry_text(queue, ENTRY_NAME);

    if (entry_has(queue, QUEUE_PAUSED))
        return timerd_queue_pause(td, name);
    return queue->replaces ? timerd_queue_resume(td, name) : 0;
}

static timerd_request request_settings(timerd *td, struct entry *queue)
{
    timerd_queue_options options = {sizeof options, .reset = queue->replaces,
                                    .rate = entry_number(queue, QUEUE_RATE),
                                    .rate_period = entry_number(queue, QUEUE_RATE_PERIOD),
                                    .rate_wait = entry_number(queue, QUEUE_RATE_WAIT)};

    if (!queue_has_settings(queue) && !queue->replaces)
        return 0;
#define OPTION(ID, member, ...) SET_OPTION(options.member, entry_value(queue, QUEUE_##ID));
#include "proto/queue_spec.def"
    return timerd_queue_set(td, entry_text(queue, ENTRY_NAME), &options);
}

static timerd_request request_task_cancel(timerd *td, struct entry *task)
{
    return task->replaces
               ? timerd_task_cancel(td, (uint64_t)entry_id(task), "replaced by an import")
               : 0;
}

static timerd_request request_task(timerd *td, struct entry *task)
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
        .sleep = exactly(entry_value(task, TASK_SLEEP)),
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
        .pushed = entry_number(task, TASK_PUSHED),
    };

    return timerd_import_task(td, entry_text(task, TASK_QUEUE), &options, &past);
}

static timerd_request import_timer(timerd *td, const struct entry *timer)
{
    bool frames = entry_is_marked(timer, TIMER_IN) || entry_is_marked(timer, TIMER_EVERY);
    timerd_timer_options options = {sizeof options, .bytes = entry_text(timer, TIMER_PAYLOAD),
                                    .bytes_size = timer->payload_size};
    timerd_timer_past past = {
        .size = sizeof past,
        .replace = timer->replaces,
        .id = timer->renumbered ? 0 : (uint64_t)entry_id(timer),
        .n = (uint64_t)entry_number(timer, TIMER_N),
        .finished = entry_has(timer, TIMER_FINISHED),
        .first_by_period = entry_has(timer, TIMER_FIRST_BY_PERIOD),
        .cycle_offset = exactly(entry_value(timer, TIMER_CYCLE_OFFSET)),
    };

#define OPTION(ID, member, ...) SET_OPTION(options.member, entry_value(timer, TIMER_##ID));
#define AMOUNT(ID, member, ...)                                                                    \
    *(frames ? &options.member##_frames : &options.member) =                                       \
        exactly(entry_value(timer, TIMER_##ID));
#define BYTES(...)
#include "proto/timer_spec.def"
    options.if_exists = TIMERD_IF_EXISTS_KEEP;
    /* Without a calendar, the zone was only for reading the dates. */
    options.tz = timer_has_calendar(timer) ? options.tz : NULL;
    /* An import takes `at` or `in` as the exact deadline, so these need a plain set when new. */
    if ((timer_has_calendar(timer) || options.until || options.spread) && !timer_has_past(timer)) {
        options.clock = options.clock ? options.clock : timer_default_clock(timer_is_dated(timer));
        return timerd_set(td, entry_text(timer, ENTRY_NAME), &options);
    }
    return timerd_import_timer(td, entry_text(timer, ENTRY_NAME), &options, &past);
}

/* This goes before the tasks, which join their timer only if no other timer has its name. */
static timerd_request request_timer_replace(timerd *td, struct entry *timer)
{
    if (!timer->replaces)
        return 0;
    /* A finished timer can only come after its tasks, so for now its name is just made free. */
    if (entry_has(timer, TIMER_FINISHED))
        return timerd_cancel(td, entry_text(timer, ENTRY_NAME),
                             TIMERD_CANCEL(.keep_fired = true, .lifetime = TIMERD_DURABLE));
    return import_timer(td, timer);
}

static timerd_request request_timer(timerd *td, struct entry *timer)
{
    return timer->replaces && !entry_has(timer, TIMER_FINISHED) ? 0 : import_timer(td, timer);
}

static timerd_request request_verdict(timerd *td, struct entry *verdict)
{
    const char *text = entry_text(verdict, ENTRY_NAME);

    return timerd_unpack(td, text, strlen(text));
}

static bool take_created(struct entry *entry, const timerd_answer *answer)
{
    entry->skipped = !answer->created && !entry->replaces;
    /* A timer whose dates have all passed needs nothing. */
    return answer->status == TIMERD_OK || (answer->status == TIMERD_TOO_LATE && entry->skipped);
}

/* The timer that makes way for a finished one may have ended, or be ending, by itself. */
static bool take_replaced(struct entry *timer, const timerd_answer *answer)
{
    return answer->status == TIMERD_OK ||
           (entry_has(timer, TIMER_FINISHED) &&
            (answer->status == TIMERD_NOT_FOUND || answer->status == TIMERD_TOO_LATE));
}

/* A line with an id must not give way to a timer that was set after the survey. */
static bool take_timer(struct entry *timer, const timerd_answer *answer)
{
    return take_created(timer, answer) &&
           (!timer->skipped || !entry_has(timer, TIMER_ID) || answer->id == 0 ||
            answer->id == (uint64_t)entry_id(timer));
}

/* Each pass is answered before the next starts, so a timer is never sent if its clock failed. */
enum exit_code import_apply(struct importer *importer)
{
    static const struct {
        enum entry_kind kind;
        struct pass pass;
    } steps[] = {
        {ENTRY_CLOCK, {"clocks", request_clock, take_created}},
        {ENTRY_CLOCK, {"scales of clocks", request_scale_for, NULL}},
        {ENTRY_CLOCK, {"pauses of clocks", request_clock_pause, NULL}},
        {ENTRY_PAUSE, {"pauses of groups", request_pause, NULL}},
        {ENTRY_QUEUE, {"pauses of queues", request_queue_pause, NULL}},
        {ENTRY_QUEUE, {"settings", request_settings, NULL}},
        {ENTRY_TIMER, {"timers to replace", request_timer_replace, take_replaced}},
        {ENTRY_TASK, {"tasks to replace", request_task_cancel, pass_take_found_or_not}},
        {ENTRY_TASK, {"tasks", request_task, take_created}},
        {ENTRY_TIMER, {"timers", request_timer, take_timer}},
        {ENTRY_VERDICT, {"verdicts", request_verdict, take_created}},
    };
    enum exit_code code = EXIT_OK;

    for (size_t i = 0; i < sizeof steps / sizeof *steps && code == EXIT_OK; i++)
        code = pass_run(importer, &steps[i].pass, &importer->input.of[steps[i].kind]);
    return code;
}
