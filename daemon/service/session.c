#include "daemon/service/session.h"

#include <assert.h>
#include <stdlib.h>

#include "daemon/core/client.h"
#include "daemon/service/committer.h"
#include "daemon/service/fleet/lease.h"
#include "daemon/service/reply/inspect.h"

void session_init(struct session *session, struct service *service, struct principal principal)
{
    *session = (struct session){
        .service = service,
        .principal = principal,
        .reply.waiting.hash_key = service->core.hash_key,
        .fleet.first_wait_ns = TIME_NEVER,
        .opened_ns = service_now(service).real_ns,
    };
    list_init(&session->admitted_link);
    list_init(&session->member_link);
    list_init(&session->fleet.waiting_link);
    list_init(&session->fleet.list_query.link);
    list_init(&session->runnable_link);
    list_init(&session->io.changed_link);
    list_init(&session->reply.waiting_link);
    list_init(&session->io.deadline_link);
    list_init(&session->reply.cursors);
    session_timeout_start(session);
}

void session_leave_space(struct session *session)
{
    if (!session->client)
        return;
    space_host_set_time(session->space_host, service_now(session->service));
    cursors_close(session);
    client_leave(session->client);
    session->client = NULL;
    session->service->client_count--;
    backup_forget_session(session);
    query_queue_withdraw(&session->service->fleet.queries, &session->fleet.list_query);
    space_host_reschedule(session->space_host);
}

void session_enter_space_host(struct session *session, struct space_host *host)
{
    assert(!session->space_host && space_host_is_running(host));
    session->space_host = host;
    list_append(&host->members, &session->member_link);
    host->sessions++;
    host->read_only_sessions += session->is_read_only;
    host->owner_sessions += session->fleet.is_owner;
    lease_note_use(host->lease);
}

/*
 * Whether the client itself has ended the session. The mere end of a network connection does not
 * tell, since a sidecar or a proxy may have ended it.
 */
static bool has_hung_up(const struct session *session)
{
    return session->io.said_goodbye || (session->io.input_ended && !session->principal.address[0]);
}

void session_leave_space_host(struct session *session)
{
    struct space_host *host = session->space_host;

    session_leave_space(session);
    list_remove(&session->reply.waiting_link);
    list_remove(&session->member_link);
    commit_wait_free(&session->reply.waiting);
    session->space_host = NULL;
    if (!host)
        return;
    host->sessions--;
    host->read_only_sessions -= session->is_read_only;
    host->owner_sessions -= session->fleet.is_owner;
    if (session->fleet.is_owner)
        lease_note_owner_left(host->lease, has_hung_up(session));
    lease_note_use(host->lease);
    space_host_reschedule(host);
}

void session_free(struct session *session)
{
    session_leave_space_host(session);
    lease_forget_hello(session);
    relay_free(session->relay);
    heartbeat_stop(&session->heartbeat);
    free(session->principal.relayed.groups);
    list_remove(&session->admitted_link);
    list_remove(&session->runnable_link);
    list_remove(&session->io.changed_link);
    list_remove(&session->io.deadline_link);
    buffer_free(&session->io.input);
    buffer_free(&session->io.output);
}

bool session_may_send(const struct session *session)
{
    const struct lease *lease = session->space_host ? session->space_host->lease : NULL;

    return !session->io.write_closed && !(lease && lease_has_lapsed(lease));
}

void session_abandon(struct session *session)
{
    session->io.write_closed = true;
    session_close(session);
    session_leave_space(session);
}
