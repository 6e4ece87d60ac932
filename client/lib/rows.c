#include "client/lib/rows.h"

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
        .every = row->period,
        .n = row->n,
        .count = row->count,
        .payload = data_of(row->payload),
        .payload_size = row->payload.len,
        .priority = row->priority,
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
        .max_step = row->max_step_ns,
        .fps = row->fps,
        .manual = row->manual,
        .paused = row->paused,
        .stopped = row->stopped,
        .at_end = row->at_end,
        .dated = row->dated,
        .freeze = row->freeze,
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
        .on_dead = (timerd_on_dead)((unsigned)settings->on_dead + 1),
        .concurrency = settings->concurrency,
        .lease = settings->lease_ns,
        .attempts = settings->attempts ? settings->attempts : TIMERD_FOREVER,
        .backoff = settings->backoff_ns,
        .backoff_max = settings->backoff_max_ns,
        .lease_clock = data_of(settings->lease_clock),
    };
}

static timerd_task_row task_row(const Timerd__TaskRow *row)
{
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
    };
}

#define READ_ROW(TYPE, member, rows)                                                               \
    case TIMERD_EVENT_##TYPE:                                                                      \
        if (!page || index >= page->n_##rows)                                                      \
            return false;                                                                          \
        delivery->member = member(page->rows[index]);                                              \
        DELIVER(delivery, TYPE, member, NULL, NULL);                                               \
        return true

bool rows_read(const Timerd__Answer *answer, timerd_event_type type, size_t index,
               struct delivery *delivery)
{
    const Timerd__Page *page = answer->page;

    switch (type) {
        READ_ROW(TIMER_ROW, timer_row, timers);
        READ_ROW(CLOCK_ROW, clock_row, clocks);
        READ_ROW(QUEUE_ROW, queue_row, queues);
        READ_ROW(TASK_ROW, task_row, tasks);
        READ_ROW(PAUSE_ROW, pause_row, pauses);
        READ_ROW(CLIENT_ROW, client_row, clients);
    case TIMERD_EVENT_CHUNK:
        if (!answer->backup || answer->backup->data.len == 0 || index > 0)
            return false;
        delivery->chunk = (timerd_chunk){answer->backup->data.data, answer->backup->data.len};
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
