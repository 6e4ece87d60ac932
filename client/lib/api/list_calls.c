/* The public calls whose answers come as rows. mirror/listing.h fetches their pages. */
#include "client/lib/api/arguments.h"
#include "client/lib/link/link.h"
#include "client/lib/mirror/listing.h"

/* Starts a listing that uses the List request. A `name` of NULL means everything. */
static timerd_request list(timerd *td, Timerd__List__Subject subject, timerd_event_type row_type,
                           const char *name, const timerd_list_options *options,
                           void (*on_row)(void), void *data)
{
    Timerd__List message = TIMERD__LIST__INIT;
    timerd_list_options known;

    READ_OPTIONS(td, known, options);
    if (name)
        check_path_argument(td, "the name", name);
    PUT(message, subject, subject);
    PUT_TARGET(message, name, known.client);
    PUT_STRING(message, clock, known.clock);
    PUT_STRING(message, queue, known.queue);
    PUT_NONZERO(message, phase, (Timerd__TimerPhase)known.state);
    PUT_OPTION(message, due_within_ns, known.due_within);
    PUT_NONZERO(message, limit, known.limit);
    PUT_NONZERO(message, task, known.task);
    PUT_OPTION(message, since_ns, known.since);
    PUT_NONZERO(message, task_state, (Timerd__TaskRow__State)known.task_state);
    PUT_STRING(message, reason, known.reason);
    return listing_start(td, REQUEST(LIST, list, &message), row_type, on_row, data);
}

/* Lists TIMERD__LIST__SUBJECT__<WHAT>, whose rows are events of type TIMERD_EVENT_<ROW>. */
#define LIST(td, WHAT, ROW, name, options, on_row, data)                                           \
    list(td, TIMERD__LIST__SUBJECT__##WHAT, TIMERD_EVENT_##ROW, name, options,                     \
         (void (*)(void))(on_row), data)

timerd_request timerd_list_timers(timerd *td, const char *name, const timerd_list_options *options,
                                  timerd_timer_row_fn *on_row, void *data)
{
    return LIST(td, TIMERS, TIMER_ROW, name, options, on_row, data);
}

timerd_request timerd_list_clocks(timerd *td, const char *name, const timerd_list_options *options,
                                  timerd_clock_row_fn *on_row, void *data)
{
    return LIST(td, CLOCKS, CLOCK_ROW, name, options, on_row, data);
}

timerd_request timerd_list_pauses(timerd *td, const char *name, const timerd_list_options *options,
                                  timerd_pause_row_fn *on_row, void *data)
{
    return LIST(td, PAUSES, PAUSE_ROW, name, options, on_row, data);
}

timerd_request timerd_list_queues(timerd *td, const char *name, const timerd_list_options *options,
                                  timerd_queue_row_fn *on_row, void *data)
{
    return LIST(td, QUEUES, QUEUE_ROW, name, options, on_row, data);
}

timerd_request timerd_list_tasks(timerd *td, const char *queue, const timerd_list_options *options,
                                 timerd_task_row_fn *on_row, void *data)
{
    return LIST(td, TASKS, TASK_ROW, queue, options, on_row, data);
}

timerd_request timerd_list_clients(timerd *td, timerd_client_row_fn *on_row, void *data)
{
    return LIST(td, CLIENTS, CLIENT_ROW, NULL, NULL, on_row, data);
}

timerd_request timerd_list_settings(timerd *td, const char *queue, timerd_settings_row_fn *on_row,
                                    void *data)
{
    return LIST(td, SETTINGS, SETTINGS_ROW, queue, NULL, on_row, data);
}

timerd_request timerd_list_verdicts(timerd *td, timerd_verdict_row_fn *on_row, void *data)
{
    return LIST(td, VERDICTS, VERDICT_ROW, NULL, NULL, on_row, data);
}

timerd_request timerd_list_causes(timerd *td, const char *name, const timerd_list_options *options,
                                  timerd_cause_row_fn *on_row, void *data)
{
    return LIST(td, CAUSES, CAUSE_ROW, name, options, on_row, data);
}

timerd_request timerd_list_history(timerd *td, const char *name, const timerd_list_options *options,
                                   timerd_happening_fn *on_row, void *data)
{
    return LIST(td, HISTORY, HAPPENING, name, options, on_row, data);
}

timerd_request timerd_show_forecast(timerd *td, timerd_forecast_row_fn *on_row, void *data)
{
    return LIST(td, FORECAST, FORECAST_ROW, NULL, NULL, on_row, data);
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
