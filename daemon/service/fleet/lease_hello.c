/* The Hellos that ask for a space whose lease this daemon has, or has asked for. See lease.h. */
#include <assert.h>

#include "daemon/service/fleet/lease.h"
#include "daemon/service/reply/reply.h"
#include "daemon/service/session.h"

bool lease_check_tenure(const struct session *session, const char *space, uint64_t own_tenure,
                        struct result *result)
{
    return !session->fleet.tenure || session->fleet.tenure == own_tenure ||
           REFUSE(result, STATUS_SPACE_LOST,
                  "the space '%s' has been released, or has had an owner on another daemon, since "
                  "this client had it",
                  space);
}

static void stop_waiting(struct session *session)
{
    if (session->fleet.awaited_lease)
        session->fleet.awaited_lease->pending_owners -= session->fleet.is_owner;
    list_remove(&session->fleet.waiting_link);
    session->fleet.awaited_lease = NULL;
    session->fleet.lookup = NULL;
}

bool lease_admit(struct lease *lease, struct session *session, struct result *result)
{
    assert(lease->state != LEASE_BARRED);
    if (lease->state != LEASE_ASKED &&
        !lease_check_tenure(session, lease->space, lease->tenure, result))
        return false;
    if (lease->state == LEASE_SERVED && (lease->tenure || !session->fleet.is_owner))
        return true;
    stop_waiting(session);
    list_append(&lease->pending_hellos, &session->fleet.waiting_link);
    session->fleet.awaited_lease = lease;
    lease->pending_owners += session->fleet.is_owner;
    lease_note_use(lease);
    result->answer.status = STATUS_WAIT;
    return false;
}

void lease_forget_hello(struct session *session)
{
    struct lease *lease = session->fleet.awaited_lease;

    stop_waiting(session);
    lease_note_use(lease);
}

void lease_wake_hellos(struct lease *lease)
{
    list_for_each(session, &lease->pending_hellos, struct session, fleet.waiting_link)
        session_retry(session);
}

void lease_dismiss_hellos(struct lease *lease)
{
    list_for_each(session, &lease->pending_hellos, struct session, fleet.waiting_link) {
        stop_waiting(session);
        session_retry(session);
    }
}

static void refuse(struct session *session, const struct result *refusal)
{
    stop_waiting(session);
    reply_answer(session, session->request.seq, refusal, (struct attachments){0});
    session_close(session);
}

void lease_refuse_hellos(struct lease *lease, const char *fault)
{
    struct result refusal = {0};

    list_for_each(session, &lease->pending_hellos, struct session, fleet.waiting_link) {
        /* A read-only session causes no take when it tries again, and can get a stand-in. */
        if (session->is_read_only) {
            stop_waiting(session);
            session_retry(session);
        } else {
            (void)session_refuse_for_store(session, fault, &refusal);
            refuse(session, &refusal);
        }
    }
}

void lease_refuse_stale_owners(struct lease *lease)
{
    struct result refusal = {0};

    list_for_each(session, &lease->pending_hellos, struct session, fleet.waiting_link) {
        if (!lease_check_tenure(session, lease->space, lease->tenure, &refusal))
            refuse(session, &refusal);
    }
}
