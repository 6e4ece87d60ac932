#include "daemon/server/handlers.h"

#include <inttypes.h>

#include "daemon/core/clock_move.h"
#include "daemon/core/clock_remove.h"
#include "daemon/core/ledger.h"
#include "daemon/core/listing.h"
#include "daemon/core/task_request.h"
#include "daemon/core/timer_set.h"
#include "daemon/core/worker.h"
#include "daemon/server/pages.h"
#include "proto/frame.h"

bool check_known_fields(const ProtobufCMessage *message, struct result *result)
{
    return message->n_unknown_fields == 0 ||
           REFUSE(result, STATUS_UNSUPPORTED, "this daemon does not know field %" PRIu32 " of %s",
                  message->unknown_fields[0].tag, message->descriptor->short_name);
}

/* protobuf-c lets any number through as an enum. */
static bool check_enum(const struct call *call, const ProtobufCEnumDescriptor *type, int value)
{
    return value == 0 || protobuf_c_enum_descriptor_get_value(type, value) ||
           REFUSE(call->result, STATUS_UNSUPPORTED, "this daemon does not know value %d of %s",
                  value, type->name);
}

/* An absent enum reads as its first value, which need not be 0. */
#define ENUM(message, field) ((message)->has_##field ? (int)(message)->field : 0)

static void handle_hello(struct call *call)
{
    result_refuse(call->result, STATUS_INVALID, "this connection has had its Hello");
}

static void handle_ping(struct call *call)
{
    if (call->request->ping->goodbye && call->client->ledger)
        ledger_free(call->client->ledger);
}

/* ---- Timers --------------------------------------------------------------------------------- */

static void handle_set(struct call *call)
{
    const Timerd__Set *set = call->request->set;
    struct set_request request = {
        .name = GET_BYTES(*set, name),
        .clock = GET_BYTES(*set, clock),
        .queue = GET_BYTES(*set, queue),
        .payload = GET_BYTES(*set, payload),
        .tag = call->request->tag,
        .if_id = set->if_id,
        .delay = set->delay,
        .period = set->period,
        .count = set->count,
        .grace_ns = set->grace_ns,
        .priority = set->priority,
        .missed = (enum missed_rule)set->missed,
        .if_exists = (enum if_exists)set->if_exists,
        .has_delay = set->has_delay,
        .has_period = set->has_period,
        .has_count = set->has_count,
        .has_grace = set->has_grace_ns,
        .frames = set->frames,
        .paused = set->paused,
    };

    struct timer_progress progress;

    if (set->restore) {
        const Timerd__TimerState *state = set->restore;

        progress = (struct timer_progress){.id = state->id,
                                           .due = state->due,
                                           .since_ns = state->since_ns,
                                           .n = state->n,
                                           .dropped = state->dropped,
                                           .holds = state->frozen && !state->paused,
                                           .paused = state->paused};
        request.progress = &progress;
        request.clock_id = state->clock_id;
    }
    if (check_enum(call, &timerd__missed__descriptor, set->missed) &&
        check_enum(call, &timerd__if_exists__descriptor, set->if_exists))
        timer_set(call->client, &request, call->result);
}

struct cancel_request read_cancel(const Timerd__Cancel *cancel)
{
    return (struct cancel_request){
        .target = TARGET(cancel),
        .if_id = cancel->if_id,
        .keep_fired = cancel->keep_fired,
        .clock = GET_BYTES(*cancel, clock),
        .has_min_priority = cancel->has_min_priority,
        .min_priority = cancel->min_priority,
        .dry_run = cancel->dry_run,
    };
}

static void handle_cancel(struct call *call)
{
    struct cancel_request request = read_cancel(call->request->cancel);

    timer_cancel(call->client, &request, call->result);
}

static void handle_shift(struct call *call)
{
    const Timerd__Shift *shift = call->request->shift;
    struct shift_request request = {
        .target = TARGET(shift),
        .if_id = shift->if_id,
        .has_by = shift->has_by,
        .has_at_least = shift->has_at_least,
        .by = shift->by,
        .at_least = shift->at_least,
        .frames = shift->frames,
    };

    timer_shift(call->client, &request, call->result);
}

struct pause_request read_pause(const Timerd__Pause *pause)
{
    return (struct pause_request){
        .target = TARGET(pause),
        .ephemeral = pause->ephemeral,
        .has_min_priority = pause->has_min_priority,
        .min_priority = pause->min_priority,
    };
}

static void handle_pause(struct call *call)
{
    struct pause_request request = read_pause(call->request->pause);

    timer_pause(call->client, &request, call->result);
}

static void handle_resume(struct call *call)
{
    timer_resume(call->client, TARGET(call->request->resume), call->result);
}

static void handle_fire(struct call *call)
{
    const Timerd__FireNow *fire = call->request->fire;

    timer_fire_now(call->client, TARGET(fire), fire->last, call->result);
}

/* ---- Clocks --------------------------------------------------------------------------------- */

static void handle_clock_create(struct call *call)
{
    const Timerd__ClockCreate *create = call->request->clock_create;
    struct clock_create_request request = {
        .name = GET_BYTES(*create, name),
        .parent = GET_BYTES(*create, parent),
        .ephemeral = create->ephemeral,
        .manual = create->manual,
        .follow = create->follow,
        .freezes = create->freeze,
        .has_start = create->has_start_ns,
        .has_fps = create->has_fps,
        .has_max_step = create->has_max_step_ns,
        .start_ns = create->start_ns,
        .scale = create->has_scale ? create->scale : SCALE_ONE,
        .fps = create->fps,
        .max_step_ns = create->max_step_ns,
    };
    struct clock_progress progress;

    if (create->restore) {
        const Timerd__ClockState *state = create->restore;

        progress = (struct clock_progress){
            .time = {state->anchor_ns, state->parent_anchor_ns, request.scale},
            .ticks = {state->anchor_ticks, state->parent_anchor_ticks, SCALE_ONE},
            .carry = state->carry,
            .paused = state->paused,
        };
        request.progress = &progress;
        request.parent_id = state->parent_id;
    }
    clock_create(call->client, &request, call->result);
}

static void replay_clock_create(struct call *call)
{
    const Timerd__ClockCreate *create = call->request->clock_create;
    struct result ignored; /* the clock may have been removed since */

    result_init(&ignored);
    if (create->follow)
        clock_follow(call->client, GET_BYTES(*create, name), &ignored);
}

static void handle_clock_scale(struct call *call)
{
    const Timerd__ClockScale *scale = call->request->clock_scale;

    clock_scale(call->client, TARGET(scale), scale->scale, call->result);
}

static void handle_clock_pause(struct call *call)
{
    const Timerd__ClockPause *pause = call->request->clock_pause;

    clock_pause(call->client, TARGET(pause), pause->paused, call->result);
}

static void handle_clock_remove(struct call *call)
{
    const Timerd__ClockRemove *remove = call->request->clock_remove;

    clock_remove(call->client, TARGET(remove), remove->force, call->result);
}

/* Does only the rest of a move that a reconnect cut off. Returns false if this is not that one. */
static bool continue_move(struct call *call, struct target target, struct unfinished_move whole)
{
    const struct session *session = call->session;

    if (session->cut_move_seq == 0 || session->cut_move_seq != call->request->seq ||
        session->cut_move_done < 0)
        return false;
    whole.done = time_min(session->cut_move_done, time_max(whole.left, 0));
    whole.left -= whole.done;
    clock_continue_move(call->client, target, &whole, call->result);
    return true;
}

static void handle_clock_tick(struct call *call)
{
    const Timerd__ClockTick *tick = call->request->clock_tick;
    uint64_t frames = tick->has_frames ? tick->frames : 1;
    struct unfinished_move whole = {.ticks = true, .left = (int64_t)frames, .dt_ns = tick->dt_ns};

    if (frames > TICKS_PER_REQUEST_MAX || !continue_move(call, TARGET(tick), whole))
        clock_tick(call->client, TARGET(tick), tick->dt_ns, frames, call->result);
}

static void handle_clock_advance(struct call *call)
{
    const Timerd__ClockAdvance *advance = call->request->clock_advance;

    if (check_enum(call, &timerd__clock_advance__mode__descriptor, advance->mode) &&
        !continue_move(call, TARGET(advance), (struct unfinished_move){.left = advance->by_ns}))
        clock_advance(call->client, TARGET(advance), advance->by_ns,
                      advance->mode == TIMERD__CLOCK_ADVANCE__MODE__JUMP, call->result);
}

static void handle_clock_follow(struct call *call)
{
    clock_follow(call->client, GET_BYTES(*call->request->clock_follow, name), call->result);
}

/* ---- Queues --------------------------------------------------------------------------------- */

static struct push_request read_push(const Timerd__Request *request)
{
    const Timerd__Push *push = request->push;

    return (struct push_request){
        .queue = GET_BYTES(*push, queue),
        .payload = GET_BYTES(*push, payload),
        .clock = GET_BYTES(*push, clock),
        .tag = request->tag,
        .sleep_ns = push->sleep_ns,
        .priority = push->priority,
        .kind = (enum task_kind)push->kind,
        .has_sleep = push->has_sleep_ns,
        .ephemeral = push->ephemeral,
        .report_end = push->report_end,
    };
}

static void handle_push(struct call *call)
{
    struct push_request request = read_push(call->request);

    if (check_enum(call, &timerd__task_kind__descriptor, call->request->push->kind))
        task_push(call->client, &request, call->result);
}

static void replay_push(struct call *call)
{
    struct push_request request = read_push(call->request);

    task_adopt(call->client, &request, call->result);
}

static void handle_report(struct call *call)
{
    const Timerd__Report *report = call->request->report;
    struct report_request request = {
        .task = report->task,
        .fence = report->fence,
        .verdict = (enum verdict)ENUM(report, verdict),
        .result = GET_BYTES(*report, result),
        .reason = GET_BYTES(*report, reason),
    };

    if (check_enum(call, &timerd__report__verdict__descriptor, ENUM(report, verdict)))
        task_report(call->client, &request, call->result);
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

static void handle_task_cancel(struct call *call)
{
    const Timerd__TaskCancel *cancel = call->request->task_cancel;

    task_cancel_by_id(call->client, cancel->task, GET_BYTES(*cancel, reason), call->result);
}

static void handle_task_retry(struct call *call)
{
    task_retry(call->client, call->request->task_retry->task, call->result);
}

static int64_t setting(bool present, int64_t value)
{
    return present ? time_max(value, SETTING_UNSET + 1) : SETTING_UNSET;
}

static void handle_queue_set(struct call *call)
{
    static const Timerd__QueueSettings none = TIMERD__QUEUE_SETTINGS__INIT;
    const Timerd__QueueSet *set = call->request->queue_set;
    const Timerd__QueueSettings *given = set->settings ? set->settings : &none;
    struct queue_set_request request = {
        .queue = GET_BYTES(*set, queue),
        .value[SETTING_CONCURRENCY] = setting(given->has_concurrency, given->concurrency),
        .value[SETTING_LEASE_NS] = setting(given->has_lease_ns, given->lease_ns),
        .value[SETTING_ATTEMPTS] = setting(given->has_attempts, given->attempts),
        .value[SETTING_BACKOFF_NS] = setting(given->has_backoff_ns, given->backoff_ns),
        .value[SETTING_BACKOFF_MAX_NS] = setting(given->has_backoff_max_ns, given->backoff_max_ns),
        .value[SETTING_BLOCK_ON_DEAD] = setting(given->has_on_dead, given->on_dead),
        .lease_clock = GET_BYTES(*given, lease_clock),
        .reset = set->reset,
    };

    if (check_known_fields(&given->base, call->result) &&
        check_enum(call, &timerd__queue_settings__on_dead__descriptor, given->on_dead))
        queue_set(call->client, &request, call->result);
}

static void handle_queue_pause(struct call *call)
{
    const Timerd__QueuePause *pause = call->request->queue_pause;

    queue_pause(call->client, GET_BYTES(*pause, queue), pause->paused, call->result);
}

static void handle_queue_clear(struct call *call)
{
    const Timerd__QueueClear *clear = call->request->queue_clear;

    queue_clear(call->client, GET_BYTES(*clear, queue), GET_BYTES(*clear, reason), call->result);
}

/* ---- Looking -------------------------------------------------------------------------------- */

static void handle_watch(struct call *call)
{
    const Timerd__Watch *message = call->request->watch;
    struct watch_request request = {
        .subject = message->subject == TIMERD__WATCH__SUBJECT__TIMERS ? WATCH_TIMERS : WATCH_QUEUES,
        .name = GET_BYTES(*message, name),
        .tag = call->request->tag,
        .stop = message->stop,
    };

    if (ENUM(message, subject) == 0)
        result_refuse(call->result, STATUS_INVALID, "a watch needs a subject");
    else if (check_enum(call, &timerd__watch__subject__descriptor, message->subject))
        watch(call->client, &request, call->result);
}

static void handle_list(struct call *call)
{
    const Timerd__List *list = call->request->list;
    struct list_request request = {
        .subject = (enum list_subject)ENUM(list, subject),
        .target = TARGET(list),
        .task = list->task,
        .clock = GET_BYTES(*list, clock),
        .queue = GET_BYTES(*list, queue),
        .phase = (enum timer_phase)ENUM(list, phase),
        .has_due_within = list->has_due_within_ns,
        .has_limit = list->has_limit,
        .due_within_ns = list->due_within_ns,
        .limit = list->limit,
    };

    if (request.subject == LIST_CLIENTS)
        call->session->request.order = ORDER_FREE;
    if (list->has_task && list->task == 0)
        result_refuse(call->result, STATUS_NOT_FOUND, "there is no task 0");
    else if (list->cursor)
        call->attachments.page = pages_next(call->session, list->cursor, call->result);
    else if (check_enum(call, &timerd__list__subject__descriptor, ENUM(list, subject)) &&
             check_enum(call, &timerd__timer_phase__descriptor, ENUM(list, phase)))
        call->attachments.page = pages_first(call->session, &request, call->result);
}

static void handle_get_status(struct call *call)
{
    call->attachments.status = pages_status(call->session, call->result);
}

static void handle_backup(struct call *call)
{
    const Timerd__Backup *backup = call->request->backup;

    call->session->awaits_backup =
        storage_ask_for_backup(call->session, !backup->has_offset, backup->offset, call->result);
}

const struct operation *operation_of(Timerd__Request__OpCase op_case)
{
    static const struct operation operations[] = {
        [TIMERD__REQUEST__OP_HELLO] = {handle_hello, false, ORDER_FREE, NULL},
        [TIMERD__REQUEST__OP_PING] = {handle_ping, false, ORDER_DURABLE, NULL},
        [TIMERD__REQUEST__OP_SET] = {handle_set, true, ORDER_DURABLE, NULL},
        [TIMERD__REQUEST__OP_CANCEL] = {handle_cancel, true, ORDER_DURABLE, NULL},
        [TIMERD__REQUEST__OP_SHIFT] = {handle_shift, true, ORDER_DURABLE, NULL},
        [TIMERD__REQUEST__OP_PAUSE] = {handle_pause, true, ORDER_MIXED, NULL},
        [TIMERD__REQUEST__OP_RESUME] = {handle_resume, true, ORDER_MIXED, NULL},
        [TIMERD__REQUEST__OP_FIRE] = {handle_fire, true, ORDER_DURABLE, NULL},
        [TIMERD__REQUEST__OP_CLOCK_CREATE] = {handle_clock_create, true, ORDER_MIXED,
                                              replay_clock_create},
        [TIMERD__REQUEST__OP_CLOCK_SCALE] = {handle_clock_scale, true, ORDER_MIXED, NULL},
        [TIMERD__REQUEST__OP_CLOCK_PAUSE] = {handle_clock_pause, true, ORDER_MIXED, NULL},
        [TIMERD__REQUEST__OP_CLOCK_REMOVE] = {handle_clock_remove, true, ORDER_MIXED, NULL},
        [TIMERD__REQUEST__OP_CLOCK_TICK] = {handle_clock_tick, true, ORDER_MIXED, NULL},
        [TIMERD__REQUEST__OP_CLOCK_ADVANCE] = {handle_clock_advance, true, ORDER_MIXED, NULL},
        [TIMERD__REQUEST__OP_CLOCK_FOLLOW] = {handle_clock_follow, false, ORDER_FREE, NULL},
        [TIMERD__REQUEST__OP_PUSH] = {handle_push, true, ORDER_DURABLE, replay_push},
        [TIMERD__REQUEST__OP_REPORT] = {handle_report, true, ORDER_DURABLE, NULL},
        [TIMERD__REQUEST__OP_SERVE] = {handle_serve, false, ORDER_LAST, NULL},
        [TIMERD__REQUEST__OP_TASK_CANCEL] = {handle_task_cancel, true, ORDER_DURABLE, NULL},
        [TIMERD__REQUEST__OP_TASK_RETRY] = {handle_task_retry, true, ORDER_DURABLE, NULL},
        [TIMERD__REQUEST__OP_QUEUE_SET] = {handle_queue_set, true, ORDER_DURABLE, NULL},
        [TIMERD__REQUEST__OP_QUEUE_PAUSE] = {handle_queue_pause, true, ORDER_DURABLE, NULL},
        [TIMERD__REQUEST__OP_QUEUE_CLEAR] = {handle_queue_clear, true, ORDER_DURABLE, NULL},
        [TIMERD__REQUEST__OP_WATCH] = {handle_watch, false, ORDER_LAST, NULL},
        [TIMERD__REQUEST__OP_LIST] = {handle_list, false, ORDER_DURABLE, NULL},
        [TIMERD__REQUEST__OP_GET_STATUS] = {handle_get_status, false, ORDER_FREE, NULL},
        [TIMERD__REQUEST__OP_RECLAIM] = {handle_reclaim, false, ORDER_DURABLE, NULL},
        [TIMERD__REQUEST__OP_BACKUP] = {handle_backup, false, ORDER_FREE, NULL},
    };

    if ((size_t)op_case >= sizeof operations / sizeof *operations || !operations[op_case].apply)
        return NULL;
    return &operations[op_case];
}
