/* The public calls that make requests about tasks and queues. */
#include "client/lib/api/arguments.h"
#include "client/lib/link/link.h"
#include "client/lib/mirror/tasks.h"
#include "proto/option.h"

/* Checks a push, and returns its message, which borrows from `options`. */
static Timerd__Push describe_push(timerd *td, const char *queue, const timerd_push_options *options)
{
    Timerd__Push push = TIMERD__PUSH__INIT;
    timerd_task_kind kind = options->kind;

    /* A push that has `on_start` or `sleep` need not also say its kind. */
    if (kind == TIMERD_TASK_WORK && options->on_start)
        kind = TIMERD_TASK_SELF;
    else if (kind == TIMERD_TASK_WORK && options->sleep)
        kind = TIMERD_TASK_SLEEP;
    check_name_argument(td, "the queue's name", queue);
    if (kind != TIMERD_TASK_SELF &&
        (options->on_start || options->on_revoked || options->done_on_return))
        REJECT(td, EINVAL, "only a task for this handle itself is started here");
    PUT_STRING(push, queue, queue);
    PUT_BYTES(push, payload,
              read_payload(td, options->payload, options->bytes, options->bytes_size));
    PUT_NONZERO(push, priority, options->priority);
    PUT_NONZERO(push, kind, (Timerd__TaskKind)kind);
    PUT_NONZERO(push, ephemeral, options->ephemeral);
    PUT_NONZERO(push, report_end,
                kind == TIMERD_TASK_SELF || options->report_end || options->on_end);
    PUT_OPTION(push, sleep_ns, options->sleep);
    PUT_STRING(push, clock, options->clock);
    return push;
}

timerd_request timerd_push(timerd *td, const char *queue, const timerd_push_options *options)
{
    timerd_push_options known;

    READ_OPTIONS(td, known, options);
    if (known.kind == TIMERD_TASK_SLEEP || known.sleep)
        known.clock = clock_or_default(td, known.clock);

    Timerd__Push push = describe_push(td, queue, &known);

    if (!push.report_end || td->rejection)
        return outbox_submit(td, REQUEST(PUSH, push, &push));
    return tasks_submit_push(td, &push, &known);
}

timerd_request timerd_import_task(timerd *td, const char *queue, const timerd_push_options *options,
                                  const timerd_task_past *past)
{
    Timerd__ImportTask message = TIMERD__IMPORT_TASK__INIT;
    Timerd__Fire fire = TIMERD__FIRE__INIT;
    timerd_push_options known;
    timerd_task_past known_past;
    char clean[REASON_SIZE];

    READ_OPTIONS(td, known, options);

    Timerd__Push push = describe_push(td, queue, &known);

    READ_OPTIONS(td, known_past, past);
    if (push.ephemeral || push.report_end)
        REJECT(td, EINVAL, "an imported task is durable, and has no callbacks");

    PUT(message, id, known_past.id);
    message.push = &push;
    PUT_NONZERO(message, attempt, known_past.attempt);
    PUT_NONZERO(message, dead, known_past.dead);
    PUT_NONZERO(message, seen, known_past.seen);
    PUT_NONZERO(message, wait_ns, known_past.wait);
    PUT_NONZERO(message, pushed_ns, known_past.pushed);
    PUT_REASON(message, known_past.reason, clean);
    PUT_STRING(message, timer, known_past.timer);

    /* The fire counts only if a timer made the task. */
    PUT(fire, id, known_past.timer_id);
    PUT(fire, n, known_past.n);
    PUT_NONZERO(fire, missed, known_past.missed);
    if (!known_past.counts_frames)
        PUT(fire, due_ns, known_past.due);
    PUT(fire, now_ns, known_past.now);
    PUT_NONZERO(fire, dated, known_past.dated);
    PUT_NONZERO(fire, dt_ns, known_past.dt);
    PUT_NONZERO(fire, frame, known_past.frame);
    PUT_NONZERO(fire, last, known_past.last);
    message.fire = known_past.timer ? &fire : NULL;
    return outbox_submit(td, REQUEST(IMPORT_TASK, import_task, &message));
}

timerd_request timerd_push_call(timerd *td, const char *queue, timerd_task_fn *on_start, void *data)
{
    return timerd_push(td, queue,
                       TIMERD_PUSH(.kind = TIMERD_TASK_SELF, .done_on_return = true,
                                   .on_start = on_start, .data = data));
}

/* Submits a Report of the application's. Any verdict but RENEW takes the task out of hand. */
static timerd_request report(timerd *td, timerd_token token, Timerd__Report__Verdict verdict,
                             struct bytes result, const char *reason, timerd_ns after)
{
    Timerd__Report message = TIMERD__REPORT__INIT;
    char clean[REASON_SIZE];

    PUT(message, task, token.task);
    PUT(message, fence, token.fence);
    PUT(message, verdict, verdict);
    PUT_BYTES(message, result, result);
    PUT_REASON(message, reason, clean);
    PUT_NONZERO(message, after_ns, after);

    timerd_request request = outbox_submit(td, REQUEST(REPORT, report, &message));

    if (td->transaction.is_open && request < 0)
        tasks_note_failed_step(td, token);
    if (!td->transaction.is_open && request > 0 && verdict != TIMERD__REPORT__VERDICT__RENEW)
        tasks_forget(td, token);
    return request;
}

timerd_request timerd_done(timerd *td, timerd_token token, const void *result, size_t size)
{
    return report(td, token, TIMERD__REPORT__VERDICT__DONE, read_payload(td, NULL, result, size),
                  NULL, 0);
}

timerd_request timerd_fail(timerd *td, timerd_token token, const char *reason)
{
    return report(td, token, TIMERD__REPORT__VERDICT__FAILED, (struct bytes){0}, reason, 0);
}

timerd_request timerd_fail_final(timerd *td, timerd_token token, const char *reason)
{
    return report(td, token, TIMERD__REPORT__VERDICT__FINAL, (struct bytes){0}, reason, 0);
}

timerd_request timerd_renew(timerd *td, timerd_token token)
{
    return report(td, token, TIMERD__REPORT__VERDICT__RENEW, (struct bytes){0}, NULL, 0);
}

timerd_request timerd_release(timerd *td, timerd_token token)
{
    return timerd_release_after(td, token, 0);
}

timerd_request timerd_release_after(timerd *td, timerd_token token, timerd_ns delay)
{
    const char *fault = duration_fault(value_of(delay));

    /* The handle lets go of the task as it sends a report, so the daemon must not refuse this. */
    if (fault)
        REJECT(td, EINVAL, "the time until it comes back %s", fault);
    return report(td, token, TIMERD__REPORT__VERDICT__RELEASE, (struct bytes){0}, NULL,
                  value_of(delay));
}

timerd_request timerd_task_cancel(timerd *td, uint64_t task, const char *reason)
{
    Timerd__TaskCancel cancel = TIMERD__TASK_CANCEL__INIT;
    char clean[REASON_SIZE];

    PUT(cancel, task, task);
    PUT_REASON(cancel, reason, clean);
    return outbox_submit(td, REQUEST(TASK_CANCEL, task_cancel, &cancel));
}

timerd_request timerd_task_retry(timerd *td, uint64_t task)
{
    Timerd__TaskRetry retry = TIMERD__TASK_RETRY__INIT;

    PUT(retry, task, task);
    return outbox_submit(td, REQUEST(TASK_RETRY, task_retry, &retry));
}

/*
 * A setting as the wire has it. TIMERD_ZERO stays as it is where 0 is no value, and so is refused.
 */
static int64_t setting_to_wire(const struct option_spec *spec, int64_t option)
{
    bool takes_zero = spec->type == VALUE_TIME || spec->least <= 0;

    return option_to_wire(spec, takes_zero ? value_of(option) : option);
}

static void put_rate(timerd *td, Timerd__QueueSettings *settings,
                     const timerd_queue_options *options)
{
    if (options->rate == TIMERD_FOREVER)
        PUT(*settings, rate, 0);
    else if (options->rate < 0 || options->rate > UINT32_MAX)
        REJECT(td, EINVAL, "a rate must be from 1 to 1,000,000,000 tasks");
    else
        PUT_NONZERO(*settings, rate, (uint32_t)options->rate);
    PUT_OPTION(*settings, rate_period_ns, options->rate_period);
    PUT_OPTION(*settings, rate_wait_ns, options->rate_wait);
}

timerd_request timerd_queue_set(timerd *td, const char *queue, const timerd_queue_options *options)
{
    Timerd__QueueSet set = TIMERD__QUEUE_SET__INIT;
    Timerd__QueueSettings settings = TIMERD__QUEUE_SETTINGS__INIT;
    struct broken_rule broken;
    timerd_queue_options known;

    READ_OPTIONS(td, known, options);
    check_path_argument(td, "the queue's name", queue);
    /* The daemon checks the ranges. Only a number that its field cannot hold is refused here. */
#define NUMBER(ID, member, field, type, ...)                                                       \
    if (known.member) {                                                                            \
        const struct option_spec *spec = SPEC_OF(member, __VA_ARGS__);                             \
        int64_t value = setting_to_wire(spec, known.member);                                       \
                                                                                                   \
        PUT(settings, field, (__typeof__(settings.field))value);                                   \
        if (settings.field != value && !option_check_number(spec, value, &broken))                 \
            REJECT(td, EINVAL, "%s", broken.message);                                              \
    }
#define TEXT(ID, member, field, ...) PUT_STRING(settings, field, known.member);
#include "proto/queue_spec.def"
    put_rate(td, &settings, &known);
    PUT_STRING(set, queue, queue);
    PUT_NONZERO(set, reset, known.reset);
    set.settings = &settings;
    return outbox_submit(td, REQUEST(QUEUE_SET, queue_set, &set));
}

static timerd_request set_paused(timerd *td, const char *queue, bool paused)
{
    Timerd__QueuePause pause = TIMERD__QUEUE_PAUSE__INIT;

    check_path_argument(td, "the queue's name", queue);
    PUT_STRING(pause, queue, queue);
    PUT_NONZERO(pause, paused, paused);
    return outbox_submit(td, REQUEST(QUEUE_PAUSE, queue_pause, &pause));
}

timerd_request timerd_queue_pause(timerd *td, const char *queue)
{
    return set_paused(td, queue, true);
}

timerd_request timerd_queue_resume(timerd *td, const char *queue)
{
    return set_paused(td, queue, false);
}

timerd_request timerd_queue_clear(timerd *td, const char *queue, const char *reason)
{
    Timerd__QueueClear clear = TIMERD__QUEUE_CLEAR__INIT;
    char clean[REASON_SIZE];

    check_name_argument(td, "the queue's name", queue);
    PUT_STRING(clear, queue, queue);
    PUT_REASON(clear, reason, clean);
    return outbox_submit(td, REQUEST(QUEUE_CLEAR, queue_clear, &clear));
}

/* Checks a choice of dead tasks, and returns its message, which borrows the texts. */
static Timerd__DeadTasks describe_dead(timerd *td, const char *queue,
                                       const timerd_dead_options *options)
{
    Timerd__DeadTasks dead = TIMERD__DEAD_TASKS__INIT;
    timerd_dead_options known;

    READ_OPTIONS(td, known, options);
    check_path_argument(td, "the queue's name", queue);
    PUT_STRING(dead, queue, queue);
    PUT_STRING(dead, reason, known.reason);
    PUT_NONZERO(dead, limit, known.limit);
    PUT_NONZERO(dead, dry_run, known.dry_run);
    return dead;
}

timerd_request timerd_queue_retry(timerd *td, const char *queue, const timerd_dead_options *options)
{
    Timerd__DeadTasks dead = describe_dead(td, queue, options);

    return outbox_submit(td, REQUEST(QUEUE_RETRY, queue_retry, &dead));
}

timerd_request timerd_queue_clear_dead(timerd *td, const char *queue,
                                       const timerd_dead_options *options)
{
    Timerd__DeadTasks dead = describe_dead(td, queue, options);

    return outbox_submit(td, REQUEST(QUEUE_CLEAR_DEAD, queue_clear_dead, &dead));
}
