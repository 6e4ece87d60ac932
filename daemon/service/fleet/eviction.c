#include "daemon/service/fleet/eviction.h"

#include "daemon/service/reply/reply.h"

void eviction_of_pending_hello(struct session *session, const struct result *refusal)
{
    reply_answer(session, session->request.seq, refusal, (struct attachments){0}, ORDER_FREE);
    session_close(session);
}

static void evict(struct session *session, const struct result *why, bool in_order)
{
    bool awaits_release = session->awaits_release;
    struct result answer;

    result_init(&answer);
    /* Part of its first message may have gone, so there is no cutting the output short. */
    session->write_closed |= !in_order && buffer_size(&session->output) > 0;
    session_leave_space_host(session);
    if (!in_order)
        result_refuse(&answer, STATUS_UNKNOWN, "%s", why->message);
    if (awaits_release)
        reply_answer(session, session->request.seq, &answer, (struct attachments){0}, ORDER_FREE);
    reply_closing(session, why->answer.status, why->message);
    session->muted = true;
    session_close(session);
}

static void evict_all(struct space_host *space_host, const struct result *why, bool in_order)
{
    space_host_withdraw(space_host);
    list_for_each(session, &space_host->members, struct session, member_link)
        evict(session, why, in_order);
}

void eviction_in_order(struct space_host *space_host, const struct result *why)
{
    evict_all(space_host, why, true);
}

void eviction_at_once(struct space_host *space_host, const struct result *why)
{
    evict_all(space_host, why, false);
}
