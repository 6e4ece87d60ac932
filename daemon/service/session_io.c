#include "daemon/service/session_io.h"

#include <assert.h>
#include <inttypes.h>

#include "daemon/core/space_run.h"
#include "daemon/service/log.h"
#include "daemon/service/session.h"

enum {
    IDLE_BUFFER_BYTES = 64 << 10, /* an empty output keeps a block of up to this size */

    /* Sizes of the backlog, at which the core is told how the client keeps up (`enum backlog`). */
    RESUME_BYTES = 64 << 10,
    SLOW_BYTES = 256 << 10,
    OVERRUN_BYTES = 4 << 20,
    /*
     * At this size, and so much more for each of its timers, a session is dropped. Only replies
     * that cannot be held back get that far: the ends of its tasks, and others' changes to its
     * timers.
     */
    OUTPUT_BYTES_MAX = 64 << 20,
    OUTPUT_BYTES_PER_TIMER = 400,
};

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

bool session_has_request(const struct session *session)
{
    struct bytes body;

    return frame_peek(&session->io.input, &body) != 0;
}

bool session_wants_input(const struct session *session)
{
    return !session->io.input_ended && !session->closing &&
           (buffer_size(&session->io.input) < INPUT_BYTES || !session_has_request(session));
}

void session_note_end_of_input(struct session *session)
{
    session->io.input_ended = true;
    session_wake(session);
}

size_t session_unsent_bytes(const struct session *session)
{
    return buffer_size(&session->io.output) + commit_wait_size(&session->reply.waiting);
}

/*
 * The unsent bytes that count as the client's backlog. Replies that wait for the disk are not the
 * client's fault, so up to a point they do not count, and do not stop its fires. They all count
 * when memory is short.
 */
static size_t backlog_bytes(const struct session *session)
{
    size_t held = commit_wait_size(&session->reply.waiting);
    size_t allowed = held > 0 && memory_allows(&session->service->core.memory, MEMORY_FOR_BACKLOG)
                         ? REQUESTED_BYTES_MAX
                         : 0;

    return session_unsent_bytes(session) - (held < allowed ? held : allowed);
}

void session_note_sent(struct session *session, size_t size)
{
    struct client *client = session->client;

    assert(size <= buffer_size(&session->io.output));
    buffer_consume(&session->io.output, size);
    if (session->io.requested_bytes > session_unsent_bytes(session)) {
        session->io.requested_bytes = session_unsent_bytes(session);
        if (session_has_request(session))
            session_wake(session);
    }
    if (session->relay &&
        (buffer_size(&session->relay->input) > 0 || session->relay->awaits_client)) {
        session_wake(session);
    } else if (client && client->backlog != BACKLOG_NONE &&
               backlog_bytes(session) <= RESUME_BYTES) {
        client_resume(client);
        space_host_reschedule(session->space_host);
    } else if (!service_has_requests(session->service)) {
        buffer_trim(&session->io.output, IDLE_BUFFER_BYTES);
    }
}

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
           (session->io.write_closed || session_unsent_bytes(session) == 0);
}

void session_drop(struct session *session, const char *why)
{
    if (!session->io.write_closed && access_may_complain(session))
        log_warning("dropping %s: %s", access_describe(session).text, why);
    session->io.write_closed = true;
    session_close(session);
}

static bool enqueue(struct session *session, const Timerd__Reply *reply, uint64_t batch)
{
    if (batch == 0)
        return frame_write(&session->io.output, &reply->base) == 0;
    list_append_once(&session->space_host->commit_waiting, &session->reply.waiting_link);
    return commit_wait_hold(&session->reply.waiting, batch, &reply->base);
}

/* After the unsent replies have grown: tells the connection and the core, or drops the session. */
static void note_backlog(struct session *session)
{
    struct client *client = session->client;

    if (buffer_size(&session->io.output) > 0)
        list_append_once(&session->service->changed, &session->io.changed_link);
    if (!client || session_unsent_bytes(session) < SLOW_BYTES)
        return;

    size_t size = backlog_bytes(session);

    if (size < SLOW_BYTES)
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
