#include "client/lib/rows.h"

#include "client/lib/link/transport.h"
#include "proto/option.h"

timerd_fire read_fire(const Timerd__Fire *fire)
{
    return (timerd_fire){
        .name = text_of(fire->name),
        .id = fire->id,
        .n = fire->n,
        .missed = fire->missed,
        .due = fire->due_ns,
        .now = fire->now_ns,
        .dt = fire->dt_ns,
        .frame = fire->frame,
        .payload = data_of(fire->payload),
        .payload_size = fire->payload.len,
        .last = fire->last,
        .counts_frames = !fire->has_due_ns,
        .dated = fire->dated,
    };
}

timerd_end_reason read_end_reason(const Timerd__Gone *gone)
{
    switch (gone->reason) {
    case TIMERD__GONE__REASON__MISSED:
        return TIMERD_END_MISSED;
    case TIMERD__GONE__REASON__CLOCK_REMOVED:
        return TIMERD_END_CLOCK_REMOVED;
    case TIMERD__GONE__REASON__LOST:
        return TIMERD_END_LOST;
    case TIMERD__GONE__REASON__PACKED:
        return TIMERD_END_PACKED;
    case TIMERD__GONE__REASON__REPLACED:
        return TIMERD_END_REPLACED;
    default:
        return TIMERD_END_CANCELLED;
    }
}

/* Converts a number to the type of a member of one of timerd.h's structs. */
#define AS_MEMBER(type, member, number) ((__typeof__((type){0}.member))(number))

/* The daemon leaves an extra option out of a row if it has its default, or does not apply. */
static int64_t extra_of(const struct option_spec *spec, bool is_present, int64_t value)
{
    return is_present || spec->goes_with_skip ? value : spec->default_value;
}

static timerd_timer_row timer_row(const Timerd__TimerRow *row)
{
    return (timerd_timer_row){
        .name = text_of(row->name),
        .id = row->id,
        .state = (timerd_timer_state)row->phase,
        .paused_by = row->has_paused_by ? (timerd_paused_by)row->paused_by : TIMERD_NOT_PAUSED,
        .clock = text_of(row->clock),
        .queue = row->queue,
        .client = row->client_name,
        .client_id = row->client_id,
        .unit = (timerd_unit)row->unit,
        .missed = (timerd_missed)row->missed,
        .left = row->left_ns,
        .left_frames = row->left_frames,
        .eta = row->eta_ns,
        .has_eta = row->has_eta_ns,
        .every = row->period,
        .n = row->n,
        .count = row->count,
        .payload = data_of(row->payload),
        .payload_size = row->payload.len,
        .priority = row->priority,
        .paused = row->paused,
        .dated = row->dated,
        .has_due = row->has_due_ns,
        .first_by_period = row->first_by_period,
        .due = row->due_ns,
#define EXTRA_NUMBER(ID, member, field, type, ...)                                                 \
    .member =                                                                                      \
        AS_MEMBER(timerd_timer_row, member,                                                        \
                  extra_of(SPEC_OF(member, __VA_ARGS__), row->has_##field, (int64_t)row->field)),
#define EXTRA_TEXT(ID, member, field, ...) .member = row->field,
#include "proto/timer_spec.def"
        .cron = row->cron,
        .tz = row->tz,
        .every_days = row->every_days,
        .cycle_offset = row->cycle_offset_ns,
    };
}

static timerd_clock_row clock_row(const Timerd__ClockRow *row)
{
    return (timerd_clock_row){
        .name = text_of(row->name),
        .parent = row->parent,
        .client = row->client_name,
        .client_id = row->client_id,
        .now = row->now_ns,
        .frame = row->frame,
        .scale = (double)row->scale / (double)SCALE_ONE,
#define EXTRA_NUMBER(ID, member, field, ...) .member = row->field,
#include "proto/clock_spec.def"
        .manual = row->manual,
        .paused = row->paused,
        .stopped = row->stopped,
        .at_end = row->at_end,
        .dated = row->dated,
        .freeze = row->freeze,
        .start = row->start_ns,
        .ticks = row->ticks,
        .holders = row->holders,
        .scale_left = row->scale_left_ns,
        .next_scale = (double)row->next_scale / (double)SCALE_ONE,
    };
}

static timerd_queue_row queue_row(const Timerd__QueueRow *row)
{
    Timerd__QueueSettings none = TIMERD__QUEUE_SETTINGS__INIT;
    const Timerd__QueueSettings *settings = row->settings ? row->settings : &none;

    return (timerd_queue_row){
        .name = text_of(row->name),
        .waiting = row->waiting,
        .running = row->running,
        .dead = row->dead,
        .paused = row->paused,
        .blocked = row->blocked,
        .rate = settings->rate,
        .rate_period = settings->rate_period_ns,
#define NUMBER(ID, member, field, type, ...)                                                       \
    .member = AS_MEMBER(timerd_queue_row, member,                                                  \
                        option_from_wire(SPEC_OF(member, __VA_ARGS__), settings->field)),
#define TEXT(ID, member, field, ...) .member = data_of(settings->field),
#include "proto/queue_spec.def"
    };
}

static timerd_task_row task_row(const Timerd__TaskRow *row, int64_t wall_ns, timerd_fire *fire)
{
    if (row->fire)
        *fire = read_fire(row->fire);
    return (timerd_task_row){
        .id = row->id,
        .queue = text_of(row->queue),
        .state = (timerd_task_state)row->state,
        .kind = (timerd_task_kind)row->kind,
        .attempt = row->attempt,
        .priority = row->priority,
        .payload = data_of(row->payload),
        .payload_size = row->payload.len,
        .client = row->client_name,
        .client_id = row->client_id,
        .worker = row->worker_name,
        .worker_id = row->worker_id,
        .left = row->left_ns,
        .timer = row->timer,
        .reason = row->reason,
        .fire = row->fire ? fire : NULL,
        .sleep = row->sleep_ns,
        .clock = row->clock,
        .seen = row->seen,
        .pushed = row->pushed_ns,
        .age = row->pushed_ns ? time_max(0, time_subtract(wall_ns, row->pushed_ns)) : 0,
    };
}

static timerd_settings_row settings_row(const Timerd__SettingsRow *row, timerd_queue_options *given)
{
    Timerd__QueueSettings none = TIMERD__QUEUE_SETTINGS__INIT;
    const Timerd__QueueSettings *from = row->settings ? row->settings : &none;

    *given = (timerd_queue_options){.size = sizeof *given,
                                    .rate = from->rate,
                                    .rate_period = from->rate_period_ns,
                                    .rate_wait = from->rate_wait_ns};
#define NUMBER(ID, member, field, type, ...)                                                       \
    if (from->has_##field)                                                                         \
        given->member = (__typeof__(given->member))TIMERD_EXACTLY(                                 \
            option_from_wire(SPEC_OF(member, __VA_ARGS__), from->field));
#define TEXT(ID, member, field, ...)                                                               \
    given->member = from->has_##field ? data_of(from->field) : NULL;
#include "proto/queue_spec.def"
    return (timerd_settings_row){text_of(row->name), given, row->paused};
}

timerd_happening read_happening(const Timerd__Happening *row)
{
    return (timerd_happening){
        .date = row->date_ns,
        .age = row->age_ns,
        .thing = (timerd_thing)row->thing,
        .ephemeral = row->ephemeral,
        .name = text_of(row->name),
        .id = row->id,
        .timer = row->timer,
        .action = text_of(row->action),
        .detail = text_of(row->detail),
        .client = row->client_name,
        .uid = row->uid,
        .pid = row->pid,
        .token = row->token,
        .via = row->via,
    };
}

static timerd_cause_row cause_row(const Timerd__CauseRow *row)
{
    return (timerd_cause_row){
        .thing = (timerd_thing)row->thing,
        .name = text_of(row->name),
        .id = row->id,
        .client = row->client_name,
        .client_id = row->client_id,
        .cause = text_of(row->cause),
        .text = text_of(row->text),
    };
}

/* The application is promised series of full length, so a short one is replaced by zeros. */
static timerd_forecast_row forecast_row(const Timerd__ForecastRow *row)
{
    static const uint64_t none[60];

    return (timerd_forecast_row){
        .seconds = row->n_seconds >= 60 ? row->seconds : none,
        .minutes = row->n_minutes >= 60 ? row->minutes : none,
        .hours = row->n_hours >= 24 ? row->hours : none,
        .later = row->later,
        .stopped = row->stopped,
    };
}

static timerd_pause_row pause_row(const Timerd__PauseRow *row)
{
    return (timerd_pause_row){
        .name = text_of(row->name),
        .client = row->client_name,
        .client_id = row->client_id,
        .min_priority = row->has_min_priority ? row->min_priority : INT32_MIN,
    };
}

static timerd_client_row client_row(const Timerd__ClientRow *row)
{
    return (timerd_client_row){
        .id = row->id,
        .name = text_of(row->name),
        .pid = row->pid,
        .uid = row->uid,
        .age = row->age_ns,
        .timers = row->timers,
        .tasks = row->tasks,
        .backlog_bytes = row->backlog_bytes,
        .slow = row->slow,
        .requests = row->requests,
        .sets = row->sets,
        .guest = row->guest,
        .token = row->token,
        .via = row->via,
    };
}

static timerd_space_row space_row(const Timerd__SpaceRow *row)
{
    return (timerd_space_row){
        .name = text_of(row->name),
        .clients = row->clients,
        .timers = row->timers,
        .clocks = row->clocks,
        .tasks = row->tasks,
        .stored_bytes = row->stored_bytes,
        .read_only = row->read_only,
        .owner = row->owner,
    };
}

static timerd_status_row status_row(const Timerd__DaemonStatus *status)
{
    return (timerd_status_row){
        .version = text_of(status->version),
        .pid = status->pid,
        .uptime = status->uptime_ns,
        .store = text_of(status->store),
        .spaces = status->spaces,
        .space = text_of(status->space),
        .clients = status->clients,
        .timers = status->timers,
        .clocks = status->clocks,
        .queues = status->queues,
        .tasks = status->tasks,
        .fires = status->fires,
        .missed = status->missed,
        .stored_bytes = status->stored_bytes,
        .store_full = status->store_full,
        .store_away = status->store_away,
        .memory_used = status->memory_used,
        .memory_budget = status->memory_budget,
        .not_served = status->not_served,
        .sets = status->sets,
        .cancels = status->cancels,
        .tasks_started = status->tasks_started,
        .tasks_done = status->tasks_done,
        .tasks_failed = status->tasks_failed,
        .tasks_dead = status->tasks_dead,
        .late_buckets =
            status->n_late_counts == status->n_late_bounds_ns ? status->n_late_counts : 0,
        .late_bounds = status->late_bounds_ns,
        .late_counts = status->late_counts,
        .draining = status->draining,
        .not_ready = status->not_ready,
        .listen = status->listen,
        .pin = status->pin,
        .relays = status->relays,
        .advertise = status->advertise,
    };
}

/* One case of rows_read. `reading` is the expression that converts page->rows[index]. */
#define READ_ROW(TYPE, member, rows, reading)                                                      \
    case TIMERD_EVENT_##TYPE:                                                                      \
        if (!page || index >= page->n_##rows)                                                      \
            return false;                                                                          \
        delivery->member = reading;                                                                \
        DELIVER(delivery, TYPE, member, NULL, NULL);                                               \
        return true

bool rows_read(const Timerd__Answer *answer, timerd_event_type type, size_t index, int64_t wall_ns,
               struct delivery *delivery)
{
    const Timerd__Page *page = answer->page;
    ProtobufCBinaryData chunk = answer->backup ? answer->backup->data : answer->metrics;

    switch (type) {
        READ_ROW(TIMER_ROW, timer_row, timers, timer_row(page->timers[index]));
        READ_ROW(CLOCK_ROW, clock_row, clocks, clock_row(page->clocks[index]));
        READ_ROW(QUEUE_ROW, queue_row, queues, queue_row(page->queues[index]));
        READ_ROW(TASK_ROW, task_row, tasks, task_row(page->tasks[index], wall_ns, &delivery->fire));
        READ_ROW(PAUSE_ROW, pause_row, pauses, pause_row(page->pauses[index]));
        READ_ROW(CLIENT_ROW, client_row, clients, client_row(page->clients[index]));
        READ_ROW(HAPPENING, happening, history, read_happening(page->history[index]));
        READ_ROW(CAUSE_ROW, cause_row, causes, cause_row(page->causes[index]));
        READ_ROW(SETTINGS_ROW, settings_row, settings,
                 settings_row(page->settings[index], &delivery->given));
        READ_ROW(FORECAST_ROW, forecast_row, forecasts, forecast_row(page->forecasts[index]));
        READ_ROW(SPACE_ROW, space_row, spaces, space_row(page->spaces[index]));
        READ_ROW(VERDICT_ROW, verdict_row, verdicts,
                 (timerd_verdict_row){text_of(page->verdicts[index]->text)});
    case TIMERD_EVENT_CHUNK:
        if (chunk.len == 0 || index > 0)
            return false;
        delivery->chunk = (timerd_chunk){chunk.data, chunk.len};
        DELIVER(delivery, CHUNK, chunk, NULL, NULL);
        return true;
    default:
        if (!answer->daemon_status || index > 0)
            return false;
        delivery->status_row = status_row(answer->daemon_status);
        DELIVER(delivery, STATUS_ROW, status_row, NULL, NULL);
        return true;
    }
}

timerd_answer read_answer(const Timerd__Answer *from)
{
    return (timerd_answer){
        .request = (timerd_request)from->seq,
        .status = read_status(from),
        .message = text_of(from->message),
        .id = from->id,
        .state = from->has_phase ? (timerd_timer_state)from->phase : 0,
        .created = from->created,
        .replayed = from->replayed,
        .frames = from->frames,
        .in_flight = from->in_flight,
        .withdrawn = from->withdrawn,
        .count = from->count,
        .moved = from->moved,
        .left = from->left,
        .eta = from->eta_ns,
        .has_eta = from->has_eta_ns,
        .step = from->step,
    };
}
