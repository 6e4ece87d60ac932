/* The public calls whose answers come as rows. mirror/listing.h fetches their pages. */
#include "client/lib/api/arguments.h"
#include "client/lib/link/outbox.h"
#include "client/lib/mirror/listing.h"

/* Starts a listing that uses the List request. A `name` of NULL means everything. */
static timerd_request list(timerd *td, Timerd__List__Subject subject, const char *name,
                           const timerd_list_options *options, void (*on_row)(void), void *data)
{
    static const timerd_event_type row_types[] = {
        [TIMERD__LIST__SUBJECT__TIMERS] = TIMERD_EVENT_TIMER_ROW,
        [TIMERD__LIST__SUBJECT__CLOCKS] = TIMERD_EVENT_CLOCK_ROW,
        [TIMERD__LIST__SUBJECT__QUEUES] = TIMERD_EVENT_QUEUE_ROW,
        [TIMERD__LIST__SUBJECT__TASKS] = TIMERD_EVENT_TASK_ROW,
        [TIMERD__LIST__SUBJECT__PAUSES] = TIMERD_EVENT_PAUSE_ROW,
        [TIMERD__LIST__SUBJECT__CLIENTS] = TIMERD_EVENT_CLIENT_ROW,
        [TIMERD__LIST__SUBJECT__HISTORY] = TIMERD_EVENT_HAPPENING,
        [TIMERD__LIST__SUBJECT__CAUSES] = TIMERD_EVENT_CAUSE_ROW,
        [TIMERD__LIST__SUBJECT__SETTINGS] = TIMERD_EVENT_SETTINGS_ROW,
        [TIMERD__LIST__SUBJECT__FORECAST] = TIMERD_EVENT_FORECAST_ROW,
    };
    Timerd__List message = TIMERD__LIST__INIT;
    timerd_list_options known;
    int error = READ_OPTIONS(td, known, options);

    if (error < 0 || (name && (error = check_path_argument(td, "the name", name)) < 0))
        return outbox_reject(td, error);
    PUT(message, subject, subject);
    PUT_TARGET(message, name, known.client);
    PUT_STRING(message, clock, known.clock);
    PUT_STRING(message, queue, known.queue);
    PUT_NONZERO(message, phase, (Timerd__TimerPhase)known.state);
    PUT_OPTION(message, due_within_ns, known.due_within);
    PUT_NONZERO(message, limit, known.limit);
    PUT_NONZERO(message, task, known.task);
    PUT_OPTION(message, since_ns, known.since);
    return listing_start(td, REQUEST(LIST, list, &message), row_types[subject], on_row, data);
}

timerd_request timerd_list_timers(timerd *td, const char *name, const timerd_list_options *options,
                                  timerd_timer_row_fn *on_row, void *data)
{
    return list(td, TIMERD__LIST__SUBJECT__TIMERS, name, options, (void (*)(void))on_row, data);
}

timerd_request timerd_list_clocks(timerd *td, const char *name, const timerd_list_options *options,
                                  timerd_clock_row_fn *on_row, void *data)
{
    return list(td, TIMERD__LIST__SUBJECT__CLOCKS, name, options, (void (*)(void))on_row, data);
}

timerd_request timerd_list_pauses(timerd *td, const char *name, const timerd_list_options *options,
                                  timerd_pause_row_fn *on_row, void *data)
{
    return list(td, TIMERD__LIST__SUBJECT__PAUSES, name, options, (void (*)(void))on_row, data);
}

timerd_request timerd_list_queues(timerd *td, const char *name, const timerd_list_options *options,
                                  timerd_queue_row_fn *on_row, void *data)
{
    return list(td, TIMERD__LIST__SUBJECT__QUEUES, name, options, (void (*)(void))on_row, data);
}

timerd_request timerd_list_tasks(timerd *td, const char *queue, const timerd_list_options *options,
                                 timerd_task_row_fn *on_row, void *data)
{
    return list(td, TIMERD__LIST__SUBJECT__TASKS, queue, options, (void (*)(void))on_row, data);
}

timerd_request timerd_list_clients(timerd *td, timerd_client_row_fn *on_row, void *data)
{
    return list(td, TIMERD__LIST__SUBJECT__CLIENTS, NULL, NULL, (void (*)(void))on_row, data);
}

timerd_request timerd_list_settings(timerd *td, const char *queue, timerd_settings_row_fn *on_row,
                                    void *data)
{
    return list(td, TIMERD__LIST__SUBJECT__SETTINGS, queue, NULL, (void (*)(void))on_row, data);
}

timerd_request timerd_list_causes(timerd *td, const char *name, const timerd_list_options *options,
                                  timerd_cause_row_fn *on_row, void *data)
{
    return list(td, TIMERD__LIST__SUBJECT__CAUSES, name, options, (void (*)(void))on_row, data);
}

timerd_request timerd_list_history(timerd *td, const char *name, const timerd_list_options *options,
                                   timerd_happening_fn *on_row, void *data)
{
    return list(td, TIMERD__LIST__SUBJECT__HISTORY, name, options, (void (*)(void))on_row, data);
}

timerd_request timerd_show_forecast(timerd *td, timerd_forecast_row_fn *on_row, void *data)
{
    return list(td, TIMERD__LIST__SUBJECT__FORECAST, NULL, NULL, (void (*)(void))on_row, data);
}

timerd_request timerd_show_task(timerd *td, uint64_t task, timerd_task_row_fn *on_row, void *data)
{
    Timerd__List message = TIMERD__LIST__INIT;

    PUT(message, subject, TIMERD__LIST__SUBJECT__TASKS);
    PUT(message, task, task);
    return listing_start(td, REQUEST(LIST, list, &message), TIMERD_EVENT_TASK_ROW,
                         (void (*)(void))on_row, data);
}

timerd_request timerd_list_spaces(timerd *td, timerd_space_row_fn *on_row, void *data)
{
    Timerd__ListSpaces message = TIMERD__LIST_SPACES__INIT;

    return listing_start(td, REQUEST(LIST_SPACES, list_spaces, &message), TIMERD_EVENT_SPACE_ROW,
                         (void (*)(void))on_row, data);
}

timerd_request timerd_show_status(timerd *td, timerd_status_row_fn *on_row, void *data)
{
    Timerd__GetStatus message = TIMERD__GET_STATUS__INIT;

    return listing_start(td, REQUEST(GET_STATUS, get_status, &message), TIMERD_EVENT_STATUS_ROW,
                         (void (*)(void))on_row, data);
}

timerd_request timerd_backup(timerd *td, timerd_chunk_fn *on_chunk, void *data)
{
    Timerd__Backup message = TIMERD__BACKUP__INIT;

    return listing_start(td, REQUEST(BACKUP, backup, &message), TIMERD_EVENT_CHUNK,
                         (void (*)(void))on_chunk, data);
}

timerd_request timerd_metrics(timerd *td, timerd_chunk_fn *on_chunk, void *data)
{
    Timerd__GetMetrics message = TIMERD__GET_METRICS__INIT;

    return listing_start(td, REQUEST(GET_METRICS, get_metrics, &message), TIMERD_EVENT_CHUNK,
                         (void (*)(void))on_chunk, data);
}
