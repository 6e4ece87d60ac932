/* The handlers for queues and tasks. See struct handler in request.h. */
#include "daemon/core/queue/dead_tasks.h"
#include "daemon/core/queue/task_request.h"
#include "daemon/core/queue/worker.h"
#include "daemon/service/request/request.h"

static struct push_request read_push(const Timerd__Push *push, uint64_t tag)
{
    return (struct push_request){
        .queue = GET_BYTES(*push, queue),
        .payload = GET_BYTES(*push, payload),
        .clock = GET_BYTES(*push, clock),
        .tag = tag,
        .sleep_ns = push->sleep_ns,
        .priority = push->priority,
        .kind = (enum task_kind)push->kind,
        .has_sleep = push->has_sleep_ns,
        .ephemeral = push->ephemeral,
        .report_end = push->report_end,
    };
}

static void prepare_push(struct call *call, struct plan *plan)
{
    struct push_request request = read_push(call->request->push, call->request->tag);

    task_push_prepare(plan, &request, call->result);
}

/* The task was pushed before. If this caller asks for its End, the task reports here. */
static void replay_push(struct call *call)
{
    struct push_request request = read_push(call->request->push, call->request->tag);

    if (request.report_end)
        task_track(call->client, call->result->answer.id, request.tag, call->result);
}

static struct fire read_fire(const Timerd__Fire *fire)
{
    return (struct fire){.timer_id = fire->id,
                         .n = fire->n,
                         .missed = fire->missed,
                         .due_ns = fire->due_ns,
                         .now_ns = fire->now_ns,
                         .dt_ns = fire->dt_ns,
                         .frame = fire->frame,
                         .last = fire->last,
                         .forced = fire->forced,
                         .counts_frames = !fire->has_due_ns,
                         .dated = fire->dated};
}

static void prepare_import_task(struct call *call, struct plan *plan)
{
    const Timerd__ImportTask *import = call->request->import_task;

    if (!import->push || import->has_timer != (import->fire != NULL)) {
        result_refuse(call->result, STATUS_INVALID,
                      "an imported task needs a push, and a fire needs its timer");
        return;
    }

    struct import_request request = {
        .id = import->id,
        .push = read_push(import->push, 0),
        .attempt = import->attempt,
        .dead = import->dead,
        .seen = import->seen,
        .wait_ns = import->wait_ns,
        .pushed_ns = import->pushed_ns,
        .reason = GET_BYTES(*import, reason),
        .timer = GET_BYTES(*import, timer),
        .fire = import->fire ? read_fire(import->fire) : (struct fire){0},
    };

    task_import_prepare(plan, &request, call->result);
}

static void prepare_report(struct call *call, struct plan *plan)
{
    const Timerd__Report *report = call->request->report;
    struct report_request request = {
        .task = report->task,
        .fence = report->fence,
        .verdict = (enum verdict)GET_ENUM(*report, verdict),
        .result = GET_BYTES(*report, result),
        .reason = GET_BYTES(*report, reason),
        .after_ns = report->after_ns,
    };

    task_report_prepare(plan, &request, call->result);
}

static void handle_serve(struct call *call)
{
    const Timerd__Serve *serve = call->request->serve;

    worker_serve(call->client, GET_BYTES(*serve, queue),
                 serve->has_credit ? serve->credit : CREDIT_DEFAULT, call->request->tag,
                 call->result);
}

static void handle_reclaim(struct call *call)
{
    const Timerd__Reclaim *reclaim = call->request->reclaim;
    struct report_request token = {.task = reclaim->task, .fence = reclaim->fence};

    if (reclaim->has_fence)
        task_reclaim(call->client, &token, GET_BYTES(*reclaim, served), call->request->tag,
                     call->result);
    else
        task_track(call->client, reclaim->task, call->request->tag, call->result);
}

static void prepare_task_cancel(struct call *call, struct plan *plan)
{
    const Timerd__TaskCancel *cancel = call->request->task_cancel;

    task_cancel_prepare(plan, cancel->task, GET_BYTES(*cancel, reason), call->result);
}

static void prepare_task_retry(struct call *call, struct plan *plan)
{
    task_retry_prepare(plan, call->request->task_retry->task, call->result);
}

/* A setting for struct queue_set_request. No value from a client can pass for SETTING_UNSET. */
static int64_t setting(bool present, int64_t value)
{
    return present ? time_max(value, SETTING_UNSET + 1) : SETTING_UNSET;
}

struct queue_set_request read_queue_settings(struct bytes queue, const Timerd__QueueSettings *given)
{
    static const Timerd__QueueSettings none = TIMERD__QUEUE_SETTINGS__INIT;

    if (!given)
        given = &none;
    return (struct queue_set_request){
        .queue = queue,
#define NUMBER(ID, member, field, ...)                                                             \
    .value[SETTING_##ID] = setting(given->has_##field, given->field),
#include "proto/queue_spec.def"
        .lease_clock = GET_BYTES(*given, lease_clock),
        .has_rate = given->has_rate,
        .rate = {given->rate, given->rate > 0 && !given->has_rate_period_ns
                                  ? NS_PER_SECOND
                                  : given->rate_period_ns},
        .rate_wait_ns = given->rate_wait_ns,
    };
}

static void prepare_queue_set(struct call *call, struct plan *plan)
{
    const Timerd__QueueSet *set = call->request->queue_set;
    struct queue_set_request request = read_queue_settings(GET_BYTES(*set, queue), set->settings);

    request.reset = set->reset;
    queue_set_prepare(plan, &request, call->result);
}

static void prepare_queue_pause(struct call *call, struct plan *plan)
{
    const Timerd__QueuePause *pause = call->request->queue_pause;

    queue_pause_prepare(plan, GET_BYTES(*pause, queue), pause->paused, call->result);
}

static void prepare_queue_clear(struct call *call, struct plan *plan)
{
    const Timerd__QueueClear *clear = call->request->queue_clear;

    queue_clear_prepare(plan, GET_BYTES(*clear, queue), GET_BYTES(*clear, reason), call->result);
}

static void prepare_dead_tasks(struct call *call, struct plan *plan)
{
    bool forgets = call->request->op_case == TIMERD__REQUEST__OP_QUEUE_CLEAR_DEAD;
    const Timerd__DeadTasks *dead =
        forgets ? call->request->queue_clear_dead : call->request->queue_retry;
    struct dead_tasks_request request = {
        .queue = GET_BYTES(*dead, queue),
        .reason = GET_BYTES(*dead, reason),
        .limit = dead->limit,
        .forgets = forgets,
        .dry_run = dead->dry_run,
    };

    dead_tasks_prepare(plan, &request, call->result);
}

const struct handler push_handler = {.prepare = prepare_push, .replay = replay_push};
const struct handler import_task_handler = {.prepare = prepare_import_task};
const struct handler report_handler = {.prepare = prepare_report};
const struct handler serve_handler = {.handle = handle_serve};
const struct handler reclaim_handler = {.handle = handle_reclaim};
const struct handler task_cancel_handler = {.prepare = prepare_task_cancel};
const struct handler task_retry_handler = {.prepare = prepare_task_retry};
const struct handler queue_set_handler = {.prepare = prepare_queue_set};
const struct handler queue_pause_handler = {.prepare = prepare_queue_pause};
const struct handler queue_clear_handler = {.prepare = prepare_queue_clear};
const struct handler queue_retry_handler = {.prepare = prepare_dead_tasks};
const struct handler queue_clear_dead_handler = {.prepare = prepare_dead_tasks};
