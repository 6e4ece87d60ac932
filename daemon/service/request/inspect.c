/* The operations for listings, watches, the status and backups. */
#include "daemon/service/reply/cursor.h"
#include "daemon/service/reply/metrics.h"
#include "daemon/service/reply/status.h"
#include "daemon/service/request/handlers.h"

static void handle_watch(struct call *call)
{
    const Timerd__Watch *message = call->request->watch;
    struct watch_request request = {
        .subject = (enum watch_subject)(message->subject - 1),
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
        .has_since = list->has_since_ns,
        .since_ns = list->since_ns,
    };

    if (request.subject == LIST_CLIENTS)
        call->session->request.order = ORDER_FREE;
    if (list->has_task && list->task == 0)
        result_refuse(call->result, STATUS_NOT_FOUND, "there is no task 0");
    else if (list->cursor)
        call->attachments.page = cursor_next_page(call->session, list->cursor, call->result);
    else if (check_enum(call, &timerd__list__subject__descriptor, ENUM(list, subject)) &&
             check_enum(call, &timerd__timer_phase__descriptor, ENUM(list, phase)))
        call->attachments.page = cursor_first_page(call->session, &request, call->result);
}

static void handle_get_status(struct call *call)
{
    call->attachments.status = status_describe(call->session, call->result);
}

static void handle_get_metrics(struct call *call)
{
    call->attachments.metrics = metrics_write(call->session->service, call->session);
    if (!call->attachments.metrics.data)
        (void)REFUSE_NO_MEMORY(call->result);
}

static void handle_backup(struct call *call)
{
    const Timerd__Backup *backup = call->request->backup;

    call->session->awaits_store =
        committer_ask_for_backup(call->session, !backup->has_offset, backup->offset, call->result);
}

const struct operation look_operations[OPERATIONS] = {
    [TIMERD__REQUEST__OP_WATCH] = {handle_watch, false, ORDER_LAST, NULL},
    [TIMERD__REQUEST__OP_LIST] = {handle_list, false, ORDER_DURABLE, NULL},
    [TIMERD__REQUEST__OP_GET_STATUS] = {handle_get_status, false, ORDER_FREE, NULL},
    [TIMERD__REQUEST__OP_GET_METRICS] = {handle_get_metrics, false, ORDER_FREE, NULL},
    [TIMERD__REQUEST__OP_BACKUP] = {handle_backup, false, ORDER_FREE, NULL},
};
