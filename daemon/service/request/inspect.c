/*
 * The handlers for listings, watches, the status, backups, and the connection itself. None of them
 * is a changing request. See struct handler in request.h.
 */
#include "daemon/service/reply/inspect.h"
#include "daemon/core/clock/clock.h"
#include "daemon/core/durable/reply_cache.h"
#include "daemon/service/committer.h"
#include "daemon/service/health.h"
#include "daemon/service/request/request.h"

static void handle_watch(struct call *call)
{
    const Timerd__Watch *message = call->request->watch;
    struct watch_request request = {
        .subject = (enum watch_subject)(message->subject - 1),
        .name = GET_BYTES(*message, name),
        .tag = call->request->tag,
        .stop = message->stop,
    };

    if (GET_ENUM(*message, subject) == 0)
        result_refuse(call->result, STATUS_INVALID, "a watch needs a subject");
    else
        watch(call->client, &request, call->result);
}

static void handle_list(struct call *call)
{
    const Timerd__List *list = call->request->list;
    struct list_request request = {
        .subject = (enum list_subject)GET_ENUM(*list, subject),
        .target = {GET_BYTES(*list, name), GET_BYTES(*list, client), LIFETIME_ANY},
        .task = list->task,
        .clock = GET_BYTES(*list, clock),
        .queue = GET_BYTES(*list, queue),
        .phase = (enum timer_phase)GET_ENUM(*list, phase),
        .has_due_within = list->has_due_within_ns,
        .has_limit = list->has_limit,
        .due_within_ns = list->due_within_ns,
        .limit = list->limit,
        .has_since = list->has_since_ns,
        .since_ns = list->since_ns,
        .task_state = GET_ENUM(*list, task_state),
        .reason = GET_BYTES(*list, reason),
    };

    if (request.subject == LIST_CLIENTS)
        call->session->request.order = ORDER_FREE;
    if (list->has_task && list->task == 0)
        result_refuse(call->result, STATUS_NOT_FOUND, "there is no task 0");
    else if (list->cursor)
        call->attachments.page = cursor_next_page(call->session, list->cursor, call->result);
    else
        call->attachments.page = cursor_first_page(call->session, &request, call->result);
}

/* Says whether the daemon is ready, and where its port is. The status borrows `pin`. */
static void describe_reach(const struct session *session, Timerd__DaemonStatus *status,
                           struct digest_text *pin)
{
    struct service *service = session->service;

    status->not_ready =
        (char *)health_not_ready(service, session->principal.kind != PRINCIPAL_TOKEN);
    if (service->port.listen[0]) {
        *pin = digest_format(&service->port.key);
        status->listen = service->port.listen;
        status->advertise = service->port.advertise;
        status->pin = pin->hex;
    }
}

/* The status lives in the reply arena, and borrows from the service and the space. */
static void handle_get_status(struct call *call)
{
    struct session *session = call->session;
    struct service *service = session->service;
    struct space *space = call->client->space;

    arena_reset(&service->reply_arena);

    Timerd__DaemonStatus *status = arena_allocate(&service->reply_arena, sizeof *status);
    int64_t *bounds_ns = arena_allocate(&service->reply_arena, LATE_BUCKETS * sizeof *bounds_ns);
    struct digest_text *pin = arena_allocate(&service->reply_arena, sizeof *pin);

    if (!status || !bounds_ns || !pin) {
        (void)REFUSE_NO_MEMORY(call->result);
        return;
    }
    timerd__daemon_status__init(status);
    status->version = PACKAGE_VERSION;
    PUT(*status, pid, service->process.pid);
    PUT(*status, uptime_ns, service_now(service).real_ns - service->started_ns);
    /* Where the store is, is no business of a client from outside. */
    status->store = session->principal.kind == PRINCIPAL_TOKEN && service->committer.in_use
                        ? "hidden"
                        : (char *)service->committer.name;
    PUT_NONZERO(*status, store_full, service->committer.low);
    PUT_NONZERO(*status, relays, service->relays.count);
    PUT_NONZERO(*status, store_away, service->committer.is_away);
    PUT_NONZERO(*status, draining, service->fleet.is_draining);
    describe_reach(session, status, pin);
    PUT(*status, memory_used, memory_used(&service->core.memory));
    PUT(*status, memory_budget, service->core.memory.limit);
    PUT_NONZERO(*status, not_served, session->space_host->state == SPACE_HOST_STAND_IN);
    PUT(*status, spaces, access_count_readable(session));
    status->space = session->space_host->name;
    PUT(*status, clients, space->clients.by_id.count);
    PUT(*status, timers, space->totals.timers);
    PUT(*status, clocks, space->totals.clocks);
    PUT(*status, queues, space->totals.queues);
    PUT(*status, tasks, space->queues.tasks.count);
#define COUNTER(name, help) PUT(*status, name, space->counters.name);
#include "daemon/core/inspect/counters.def"
#undef COUNTER
    for (int i = 0; i < LATE_BUCKETS; i++)
        bounds_ns[i] = counters_late_bound(i);
    status->late_bounds_ns = bounds_ns;
    status->late_counts = space->counters.late;
    status->n_late_bounds_ns = status->n_late_counts = LATE_BUCKETS;
    PUT(*status, stored_bytes, session->space_host->journal.log_bytes);
    call->attachments.status = status;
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
        backup_ask(call->session, !backup->has_offset, backup->offset, call->result);
}

/* The first request of a connection goes to handshake.c instead. */
static void handle_hello(struct call *call)
{
    result_refuse(call->result, STATUS_INVALID, "this connection has had its Hello");
}

static void handle_ping(struct call *call)
{
    if (call->request->ping->read_clocks) {
        call->session->request.order = ORDER_FREE;
        call->attachments.now = &call->client->space->now;
    }
    if (call->request->ping->has_probe)
        clock_settle_note_probed(call->client, call->request->ping->probe);
    call->session->io.said_goodbye |= call->request->ping->goodbye;
    if (call->request->ping->goodbye && call->client->reply_cache)
        reply_cache_free(call->client->reply_cache);
}

const struct handler watch_handler = {.handle = handle_watch};
const struct handler list_handler = {.handle = handle_list};
const struct handler get_status_handler = {.handle = handle_get_status};
const struct handler get_metrics_handler = {.handle = handle_get_metrics};
const struct handler backup_handler = {.handle = handle_backup};
const struct handler hello_handler = {.handle = handle_hello};
const struct handler ping_handler = {.handle = handle_ping};
