/* The public calls that make requests about tasks and queues. */
#include "client/lib/api/arguments.h"
#include "client/lib/link/outbox.h"
#include "client/lib/mirror/tasks.h"
#include "proto/option.h"

/* A push that has `on_start` or `sleep` need not also say its kind. */
static int choose_kind(timerd *td, const timerd_push_options *options, timerd_task_kind *kind)
{
    *kind = options->kind;
    if (*kind == TIMERD_TASK_WORK && options->on_start)
        *kind = TIMERD_TASK_SELF;
    else if (*kind == TIMERD_TASK_WORK && options->sleep)
        *kind = TIMERD_TASK_SLEEP;
    if (*kind != TIMERD_TASK_SELF &&
        (options->on_start || options->on_revoked || options->done_on_return))
        return FAIL(td, EINVAL, "only a task for this handle itself is started here");
    return 0;
}

/* Checks a push, and fills in `known` and `message`. */
static int describe_push(timerd *td, const char *queue, const timerd_push_options *options,
                         timerd_push_options *known, Timerd__Push *message)
{
    timerd_task_kind kind;
    struct bytes payload;
    int error = READ_OPTIONS(td, *known, options);

    if (error < 0 || (error = check_name_argument(td, "the queue's name", queue)) < 0 ||
        (error = choose_kind(td, known, &kind)) < 0 ||
        (error = read_payload(td, known->payload, known->bytes, known->bytes_size, &payload)) < 0)
        return error;
    PUT_STRING(*message, queue, queue);
    PUT_BYTES(*message, payload, payload);
    PUT_NONZERO(*message, priority, known->priority);
    PUT_NONZERO(*message, kind, (Timerd__TaskKind)kind);
    PUT_NONZERO(*message, ephemeral, known->ephemeral);
    PUT_NONZERO(*message, report_end,
                kind == TIMERD_TASK_SELF || known->report_end || known->on_end);
    PUT_OPTION(*message, sleep_ns, known->sleep);
    PUT_STRING(*message, clock, known->clock);
    return 0;
}

timerd_request timerd_push(timerd *td, const char *queue, const timerd_push_options *options)
{
    Timerd__Push message = TIMERD__PUSH__INIT;
    timerd_push_options known;
    int error = describe_push(td, queue, options, &known, &message);

    if (error < 0)
        return outbox_reject(td, error);

    bool tracked = message.report_end;
    struct push *push =
        tracked ? push_new(queue, &known, message.kind == TIMERD__TASK_KIND__SELF) : NULL;

    if (tracked && !push)
        return outbox_reject(td, FAIL_NO_MEMORY(td));

    timerd_request request = outbox_submit(td, REQUEST(PUSH, push, &message), tracked);

    if (request < 0)
        free(push);
    else if (push)
        pushes_add(td, push, (uint64_t)request);
    return request;
}

static Timerd__Fire describe_past_fire(const timerd_task_past *past)
{
    Timerd__Fire fire = TIMERD__FIRE__INIT;

    PUT(fire, id, past->timer_id);
    PUT(fire, n, past->n);
    PUT_NONZERO(fire, missed, past->missed);
    if (!past->counts_frames)
        PUT(fire, due_ns, past->due);
    PUT(fire, now_ns, past->now);
    PUT_NONZERO(fire, dated, past->dated);
    PUT_NONZERO(fire, dt_ns, past->dt);
    PUT_NONZERO(fire, frame, past->frame);
    PUT_NONZERO(fire, last, past->last);
    return fire;
}

timerd_request timerd_import_task(timerd *td, const char *queue, const timerd_push_options *options,
                                  const timerd_task_past *past)
{
    Timerd__ImportTask message = TIMERD__IMPORT_TASK__INIT;
    Timerd__Push push = TIMERD__PUSH__INIT;
    timerd_push_options known;
    timerd_task_past known_past;
    char clean[REASON_SIZE];
    int error = describe_push(td, queue, options, &known, &push);

    if (error < 0 || (error = READ_OPTIONS(td, known_past, past)) < 0)
        return outbox_reject(td, error);
    if (push.ephemeral || push.report_end)
        return outbox_reject(td,
                             FAIL(td, EINVAL, "an imported task is durable, and has no callbacks"));

    Timerd__Fire fire = describe_past_fire(&known_past);

    PUT(message, id, known_past.id);
    message.push = &push;
    PUT_NONZERO(message, attempt, known_past.attempt);
    PUT_NONZERO(message, dead, known_past.dead);
    PUT_NONZERO(message, seen, known_past.seen);
    PUT_NONZERO(message, wait_ns, known_past.wait);
    PUT_REASON(message, known_past.reason, clean);
    PUT_STRING(message, timer, known_past.timer);
    message.fire = known_past.timer ? &fire : NULL;
    return outbox_submit(td, REQUEST(IMPORT_TASK, import_task, &message), false);
}

timerd_request timerd_push_call(timerd *td, const char *queue, timerd_task_fn *on_start, void *data)
{
    return timerd_push(td, queue,
                       TIMERD_PUSH(.kind = TIMERD_TASK_SELF, .done_on_return = true,
                                   .on_start = on_start, .data = data));
}

/* Submits a Report of the application's. Any verdict but RENEW takes the task out of hand. */
static timerd_request report(timerd *td, timerd_token token, Timerd__Report__Verdict verdict,
                             struct bytes result, const char *reason)
{
    Timerd__Report message = TIMERD__REPORT__INIT;
    char clean[REASON_SIZE];

    PUT(message, task, token.task);
    PUT(message, fence, token.fence);
    PUT(message, verdict, verdict);
    PUT_BYTES(message, result, result);
    PUT_REASON(message, reason, clean);

    timerd_request request = outbox_submit(td, REQUEST(REPORT, report, &message), false);

    if (request > 0 && verdict != TIMERD__REPORT__VERDICT__RENEW)
        tasks_forget(td, token);
    return request;
}

timerd_request timerd_done(timerd *td, timerd_token token, const void *result, size_t size)
{
    struct bytes bytes;
    int error = read_payload(td, NULL, result, size, &bytes);

    return error < 0 ? outbox_reject(td, error)
                     : report(td, token, TIMERD__REPORT__VERDICT__DONE, bytes, NULL);
}

timerd_request timerd_fail(timerd *td, timerd_token token, const char *reason)
{
    return report(td, token, TIMERD__REPORT__VERDICT__FAILED, (struct bytes){0}, reason);
}

timerd_request timerd_fail_final(timerd *td, timerd_token token, const char *reason)
{
    return report(td, token, TIMERD__REPORT__VERDICT__FINAL, (struct bytes){0}, reason);
}

timerd_request timerd_renew(timerd *td, timerd_token token)
{
    return report(td, token, TIMERD__REPORT__VERDICT__RENEW, (struct bytes){0}, NULL);
}

timerd_request timerd_release(timerd *td, timerd_token token)
{
    return report(td, token, TIMERD__REPORT__VERDICT__RELEASE, (struct bytes){0}, NULL);
}

timerd_request timerd_task_cancel(timerd *td, uint64_t task, const char *reason)
{
    Timerd__TaskCancel cancel = TIMERD__TASK_CANCEL__INIT;
    char clean[REASON_SIZE];

    PUT(cancel, task, task);
    PUT_REASON(cancel, reason, clean);
    return outbox_submit(td, REQUEST(TASK_CANCEL, task_cancel, &cancel), false);
}

timerd_request timerd_task_retry(timerd *td, uint64_t task)
{
    Timerd__TaskRetry retry = TIMERD__TASK_RETRY__INIT;

    PUT(retry, task, task);
    return outbox_submit(td, REQUEST(TASK_RETRY, task_retry, &retry), false);
}

/*
 * A setting as the wire has it. TIMERD_ZERO stays as it is where 0 is no value, and so is refused.
 */
static int64_t setting_to_wire(const struct option_spec *spec, int64_t option)
{
    bool takes_zero = spec->type == VALUE_TIME || spec->least <= 0;

    return option_to_wire(spec, takes_zero ? value_of(option) : option);
}

/*
 * The daemon checks the ranges. This refuses only a number that its field on the wire cannot hold.
 */
static int read_settings(timerd *td, const timerd_queue_options *options,
                         Timerd__QueueSettings *settings)
{
    struct broken_rule broken;

#define NUMBER(ID, member, field, type, ...)                                                       \
    if (options->member) {                                                                         \
        const struct option_spec *spec = SPEC_OF(member, __VA_ARGS__);                             \
        int64_t value = setting_to_wire(spec, options->member);                                    \
                                                                                                   \
        PUT(*settings, field, (__typeof__(settings->field))value);                                 \
        if (settings->field != value && !option_check_number(spec, value, &broken))                \
            return FAIL(td, EINVAL, "%s", broken.message);                                         \
    }
#define TEXT(ID, member, field, ...) PUT_STRING(*settings, field, options->member);
#include "proto/queue_spec.def"
    return 0;
}

timerd_request timerd_queue_set(timerd *td, const char *queue, const timerd_queue_options *options)
{
    Timerd__QueueSettings settings = TIMERD__QUEUE_SETTINGS__INIT;
    Timerd__QueueSet set = TIMERD__QUEUE_SET__INIT;
    timerd_queue_options known;
    int error = READ_OPTIONS(td, known, options);

    if (error < 0 || (error = check_path_argument(td, "the queue's name", queue)) < 0 ||
        (error = read_settings(td, &known, &settings)) < 0)
        return outbox_reject(td, error);
    PUT_STRING(set, queue, queue);
    PUT_NONZERO(set, reset, known.reset);
    set.settings = &settings;
    return outbox_submit(td, REQUEST(QUEUE_SET, queue_set, &set), false);
}

static timerd_request set_paused(timerd *td, const char *queue, bool paused)
{
    Timerd__QueuePause pause = TIMERD__QUEUE_PAUSE__INIT;
    int error = check_path_argument(td, "the queue's name", queue);

    if (error < 0)
        return outbox_reject(td, error);
    PUT_STRING(pause, queue, queue);
    PUT_NONZERO(pause, paused, paused);
    return outbox_submit(td, REQUEST(QUEUE_PAUSE, queue_pause, &pause), false);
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
    int error = check_name_argument(td, "the queue's name", queue);

    if (error < 0)
        return outbox_reject(td, error);
    PUT_STRING(clear, queue, queue);
    PUT_REASON(clear, reason, clean);
    return outbox_submit(td, REQUEST(QUEUE_CLEAR, queue_clear, &clear), false);
}
