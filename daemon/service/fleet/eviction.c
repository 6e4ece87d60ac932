/* Closes the sessions of a space that this daemon stops serving. See fleet.h. */
#include "daemon/service/reply/reply.h"
#include "daemon/service/session.h"

static void evict(struct session *session, const struct result *why, bool in_order)
{
    struct result answer = {0};

    /* The output may begin in the middle of a frame, so it is sent either whole or not at all. */
    session->io.write_closed |= !in_order && buffer_size(&session->io.output) > 0;
    session_leave_space_host(session);
    /* A Drain is answered only when the other spaces have gone too, and drain.c closes it then. */
    if (session->fleet.awaits_drain)
        return;
    if (!in_order)
        result_refuse(&answer, STATUS_UNKNOWN, "%s", why->message);
    if (session->fleet.awaits_release)
        reply_answer(session, session->request.seq, &answer, (struct attachments){0});
    reply_and_close(session, session->fleet.is_owner ? why->answer.status : STATUS_UNAVAILABLE,
                    why->message);
    session->io.muted = true;
}

void fleet_evict_sessions(struct space_host *host, const struct result *why, bool in_order)
{
    space_host_withdraw(host);
    list_for_each(session, &host->members, struct session, member_link)
        evict(session, why, in_order);
}
