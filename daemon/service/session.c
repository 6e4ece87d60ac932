#include "daemon/service/session.h"

#include <inttypes.h>

#include "daemon/core/client_remove.h"
#include "daemon/core/space_run.h"
#include "daemon/service/fleet/lease.h"
#include "daemon/service/log.h"
#include "daemon/service/reply/cursor.h"
#include "daemon/service/reply/reply.h"
#include "daemon/service/request/prefetch.h"
#include "daemon/service/request/request.h"
#include "daemon/service/session_timeout.h"
#include "proto/frame.h"

enum {
    INPUT_BYTES = 64 << 10, /* read no more than this ahead, unless one message is longer */
    IDLE_BUFFER_BYTES = 64 << 10,

    /* What happens as the output grows. */
    RESUME_BYTES = 64 << 10,
    SLOW_BYTES = 256 << 10,
    OVERRUN_BYTES = 4 << 20,
    REQUESTED_BYTES_MAX = 4 << 20, /* then its requests wait */
    /* What cannot be held back: the ends of its tasks, and others' changes to its timers. */
    OUTPUT_BYTES_MAX = 64 << 20,
    OUTPUT_BYTES_PER_TIMER = 400,

    SLICE_NS = 400000,
    LIGHT_REQUESTS_MAX = 16,
};

void session_init(struct session *session, struct service *service, struct principal principal)
{
    *session = (struct session){
        .service = service,
        .principal = principal,
        .reply.waiting.hash_key = service->core.hash_key,
        .opened_ns = service_now(service).real_ns,
    };
    list_init(&session->member_link);
    list_init(&session->fleet.pending_hello_link);
    list_init(&session->fleet.pending_query.link);
    list_init(&session->runnable_link);
    list_init(&session->io.changed_link);
    list_init(&session->reply.waiting_link);
    list_init(&session->io.deadline_link);
    list_init(&session->reply.cursors);
    session_timeout_start(session);
}

static void leave_space(struct session *session)
{
    if (!session->client)
        return;
    space_host_set_time(session->space_host, service_now(session->service));
    cursors_close(session);
    client_leave(session->client);
    session->client = NULL;
    session->service->client_count--;
    committer_forget_session(session);
    fleet_withdraw_pending_query(&session->service->fleet, &session->fleet.pending_query);
    space_host_reschedule(session->space_host);
}

void session_enter_space_host(struct session *session, struct space_host *space_host)
{
    session->space_host = space_host;
    list_append(&space_host->members, &session->member_link);
    space_host->sessions++;
    space_host->read_only_sessions += session->is_read_only;
}

void session_leave_space_host(struct session *session)
{
    struct space_host *space_host = session->space_host;

    leave_space(session);
    list_remove(&session->reply.waiting_link);
    list_remove(&session->member_link);
    commit_wait_free(&session->reply.waiting);
    session->space_host = NULL;
    if (!space_host)
        return;
    space_host->sessions--;
    space_host->read_only_sessions -= session->is_read_only;
    space_host_reschedule(space_host);
}

void session_free(struct session *session)
{
    session_leave_space_host(session);
    lease_forget_pending_hello(session);
    list_remove(&session->runnable_link);
    list_remove(&session->io.changed_link);
    list_remove(&session->io.deadline_link);
    buffer_free(&session->io.input);
    buffer_free(&session->io.output);
}

static void note_change(struct session *session)
{
    list_append_once(&session->service->changed, &session->io.changed_link);
}

void session_wake(struct session *session)
{
    struct service *service = session->service;

    list_append_once(session->is_heavy ? &service->heavy : &service->light,
                     &session->runnable_link);
}

void session_close(struct session *session)
{
    session->closing = true;
    session_wake(session);
}

static bool has_request(const struct session *session)
{
    struct bytes body;

    return frame_peek(&session->io.input, &body) != 0;
}

bool session_may_send(const struct session *session)
{
    const struct lease *lease = session->space_host ? session->space_host->lease : NULL;

    return !session->io.write_closed && !(lease && lease_has_lapsed(lease));
}

bool session_wants_input(const struct session *session)
{
    return !session->io.input_ended && !session->closing &&
           (buffer_size(&session->io.input) < INPUT_BYTES || !has_request(session));
}

void session_note_input(struct session *session)
{
    session_wake(session);
}

void session_note_end_of_input(struct session *session)
{
    session->io.input_ended = true;
    session_wake(session);
}

static size_t unsent_bytes(const struct session *session)
{
    return buffer_size(&session->io.output) + commit_wait_size(&session->reply.waiting);
}

/*
 * What waits for the disk is not the client's fault, and up to a point must not stop its fires;
 * unless memory is short.
 */
static size_t backlog_bytes(const struct session *session)
{
    size_t held = commit_wait_size(&session->reply.waiting);
    size_t allowed = held > 0 && memory_allows(&session->service->core.memory, MEMORY_FOR_BACKLOG)
                         ? REQUESTED_BYTES_MAX
                         : 0;

    return unsent_bytes(session) - (held < allowed ? held : allowed);
}

void session_note_sent(struct session *session, size_t size)
{
    struct client *client = session->client;

    buffer_consume(&session->io.output, size);
    if (session->io.requested_bytes > unsent_bytes(session)) {
        session->io.requested_bytes = unsent_bytes(session);
        if (has_request(session))
            session_wake(session);
    }
    if (client && client->backlog != BACKLOG_NONE && backlog_bytes(session) <= RESUME_BYTES) {
        client_resume(client);
        space_host_reschedule(session->space_host);
    } else if (!service_has_requests(session->service)) {
        buffer_trim(&session->io.output, IDLE_BUFFER_BYTES);
    }
}

bool session_awaits_reading(const struct session *session)
{
    const struct client *client = session->client;

    return client && client->unresponsive && buffer_size(&session->io.output) == 0 &&
           session->reply.revoked_in <= client->space->changes.committed;
}

void session_note_all_read(struct session *session)
{
    if (!session_awaits_reading(session))
        return;
    client_note_responsive(session->client);
    space_host_reschedule(session->space_host);
}

/* The requests that it sent before it went still take effect. */
void session_note_write_closed(struct session *session)
{
    session->io.write_closed = true;
    commit_wait_free(&session->reply.waiting);
    session_note_sent(session, buffer_size(&session->io.output));
    session_wake(session);
}

bool session_is_over(const struct session *session)
{
    return session->closing && !session->client &&
           (session->io.write_closed || unsent_bytes(session) == 0);
}

void session_drop(struct session *session, const char *why)
{
    if (!session->io.write_closed && service_may_complain(session->service))
        log_warning("dropping the client with pid %" PRIu32 ": %s", session->principal.pid, why);
    session->io.write_closed = true;
    session_close(session);
}

void session_abandon(struct session *session)
{
    session->io.write_closed = true;
    session_close(session);
    leave_space(session);
}

static bool enqueue(struct session *session, const Timerd__Reply *reply, uint64_t batch)
{
    if (batch == 0)
        return frame_write(&session->io.output, &reply->base) == 0;
    list_append_once(&session->space_host->commit_waiting, &session->reply.waiting_link);
    return commit_wait_hold(&session->reply.waiting, batch, &reply->base);
}

static void note_backlog(struct session *session)
{
    struct client *client = session->client;
    size_t size = backlog_bytes(session);

    if (buffer_size(&session->io.output) > 0)
        note_change(session);
    if (size < SLOW_BYTES || !client)
        return;
    if (client->backlog != BACKLOG_OVERRUN)
        client->backlog = size < OVERRUN_BYTES ? BACKLOG_SLOW : BACKLOG_OVERRUN;
    if (size > OUTPUT_BYTES_MAX + session->io.most_timers * OUTPUT_BYTES_PER_TIMER)
        session_drop(session, "it has not read its replies for too long");
}

void session_send(struct session *session, const Timerd__Reply *reply, uint64_t batch)
{
    if (session->io.write_closed || session->io.muted)
        return;
    if (enqueue(session, reply, batch))
        note_backlog(session);
    else
        session_drop(session, NO_MEMORY_MESSAGE);
}

void session_release_replies(struct session *session)
{
    uint64_t committed = session->space_host->space->changes.committed;

    if (!session->io.write_closed &&
        !commit_wait_release(&session->reply.waiting, committed, &session->io.output))
        session_drop(session, NO_MEMORY_MESSAGE);
    if (session->io.write_closed)
        commit_wait_free(&session->reply.waiting);
    if (commit_wait_last_batch(&session->reply.waiting) == 0)
        list_remove(&session->reply.waiting_link);
    if (!session->io.write_closed)
        note_backlog(session);
}

static bool is_busy(const struct session *session)
{
    return session->waiting || session->awaits_store || (session->client && session->client->job) ||
           (session->space_host && !space_host_is_running(session->space_host));
}

/* Returns false if there was none to handle. */
static bool handle_next(struct session *session)
{
    struct bytes body;
    int found = frame_peek(&session->io.input, &body);
    size_t unsent = unsent_bytes(session);

    if (found < 0) {
        reply_closing(session, STATUS_LIMIT, "a message is longer than 1 MiB");
        session_close(session);
    } else if (found == 0 && !session->client && buffer_size(&session->io.input) >= INPUT_BYTES) {
        /* Until it has greeted, no limit counts it, and it may have no rights at all. */
        reply_closing(session, STATUS_LIMIT, "the greeting is longer than 64 KiB");
        session_close(session);
    }
    if (found <= 0)
        return false;
    if (request_handle(session, body))
        buffer_consume(&session->io.input, FRAME_HEADER_BYTES + body.size);
    else
        session->waiting = true;
    session->io.requested_bytes += unsent_bytes(session) - unsent;
    if (session->client && session->client->timers.count > session->io.most_timers)
        session->io.most_timers = session->client->timers.count;
    return true;
}

/* Returns how many it handled. One that has more to do is woken again. */
static int handle_requests(struct session *session, int budget)
{
    int64_t start_ns = service_now(session->service).real_ns;
    int64_t spent_ns = 0;
    int handled = 0;

    while (!session->closing && !is_busy(session) &&
           session->io.requested_bytes < REQUESTED_BYTES_MAX) {
        if (session->client && session->request.prefetched-- <= 0)
            session->request.prefetched = prefetch_requests(session->client, session->io.input) - 1;
        if (!handle_next(session))
            break;
        /* Each request reads the time as it starts, so this lags by one, and costs nothing. */
        if (session->space_host)
            spent_ns = space_host_boottime(session->space_host) - start_ns;
        if (++handled == budget || spent_ns >= SLICE_NS) {
            session->is_heavy = true;
            list_remove(&session->runnable_link);
            if (has_request(session))
                session_wake(session);
            return handled;
        }
    }
    session->is_heavy = handled > LIGHT_REQUESTS_MAX;
    return handled;
}

int session_run(struct session *session, int budget)
{
    int handled = handle_requests(session, budget);

    if (session->io.input_ended && !has_request(session) &&
        (session->io.write_closed || !is_busy(session)))
        session->closing = true;
    if (session->client && handled > 0)
        clients_clear_departed(session->client->space, handled);
    if (session->closing)
        leave_space(session);
    if (session->space_host)
        space_host_reschedule(session->space_host);
    session_timeout_update(session, handled > 0);
    note_change(session);
    return handled;
}
