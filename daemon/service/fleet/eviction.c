#include "daemon/service/fleet/eviction.h"

#include "daemon/service/reply/reply.h"

void eviction_of_greeter(struct session *session, const struct result *refusal)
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
    session->deaf |= !in_order && buffer_size(&session->output) > 0;
    session_leave_realm(session);
    if (!in_order)
        result_refuse(&answer, STATUS_UNKNOWN, "%s", why->message);
    if (awaits_release)
        reply_answer(session, session->request.seq, &answer, (struct attachments){0}, ORDER_FREE);
    reply_closing(session, why->answer.status, why->message);
    session->silenced = true;
    session_close(session);
}

static void evict_all(struct realm *realm, const struct result *why, bool in_order)
{
    realm_withdraw(realm);
    list_for_each(session, &realm->members, struct session, member_link)
        evict(session, why, in_order);
}

void eviction_in_order(struct realm *realm, const struct result *why)
{
    evict_all(realm, why, true);
}

void eviction_at_once(struct realm *realm, const struct result *why)
{
    evict_all(realm, why, false);
}
