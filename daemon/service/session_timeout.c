/*
 * Drops the sessions that hold on to a descriptor and memory without getting anywhere: those that
 * do not say Hello, do not finish a frame, or do not read their last replies.
 */
#include "daemon/service/session.h"
#include "proto/frame.h"

/* All sessions in a list have the same timeout, so appending keeps the list sorted by deadline. */
static void start(struct session *session, struct list *list, int64_t patience_ns)
{
    session->io.deadline_ns = service_now(session->service).real_ns + patience_ns;
    list_move_to_back(list, &session->io.deadline_link);
}

void session_timeout_start(struct session *session)
{
    start(session, &session->service->awaiting_hello, HANDSHAKE_TIMEOUT_NS);
}

void session_timeout_update(struct session *session, bool took_a_message)
{
    struct bytes body;

    /* The timeout for the Hello runs on, unless the Hello has come and only waits for its space. */
    if (!session->space_host && !session->relay && !session->closing &&
        !session->fleet.awaited_lease && !session->fleet.lookup)
        return;

    /*
     * A closing session has as long to read its last replies as an open one has to finish a frame.
     */
    bool owes = session->closing ||
                (buffer_size(&session->io.input) > 0 && frame_peek(&session->io.input, &body) == 0);

    if (!owes)
        list_remove(&session->io.deadline_link);
    else if (took_a_message || !list_is_linked(&session->io.deadline_link))
        start(session, &session->service->partial_frames, FRAME_TIMEOUT_NS);
}

static int64_t first_deadline(const struct list *list)
{
    const struct session *first = list_first(list, struct session, io.deadline_link);

    return first ? first->io.deadline_ns : TIME_NEVER;
}

int64_t session_timeouts_next(const struct service *service)
{
    return time_min(first_deadline(&service->awaiting_hello),
                    first_deadline(&service->partial_frames));
}

static void enforce(struct list *list, int64_t now_ns, const char *why)
{
    list_for_each(session, list, struct session, io.deadline_link) {
        if (session->io.deadline_ns > now_ns)
            return;
        /* The bytes may have arrived, and only wait for the session's turn. */
        if (list_is_linked(&session->runnable_link))
            continue;
        list_remove(&session->io.deadline_link);
        session_drop(session, session->closing ? "it has not read its last replies" : why);
    }
}

void session_timeouts_enforce(struct service *service)
{
    if (session_timeouts_next(service) == TIME_NEVER)
        return;

    int64_t now_ns = service_now(service).real_ns;

    enforce(&service->awaiting_hello, now_ns, "it has not greeted in 10 seconds");
    enforce(&service->partial_frames, now_ns, "it has not finished a message in a minute");
}
