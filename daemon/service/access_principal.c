/* What is known of a session's principal, and its name in listings and the log. See access.h. */
#include "daemon/service/log.h"
#include "daemon/service/session.h"

bool access_is_privileged(const struct session *session)
{
    const struct principal *who = &session->principal;

    return who->kind == PRINCIPAL_UNIX &&
           (who->user.uid == 0 || who->user.uid == session->service->process.uid);
}

struct identity access_identity(const struct session *session)
{
    const struct principal *who = &session->principal;

    return (struct identity){
        .uid = who->user.uid,
        .pid = who->kind == PRINCIPAL_TOKEN ? 0 : who->pid,
        .token = bytes_of(who->token_name),
        .via = bytes_of(who->relayed.via),
    };
}

struct peer_text access_describe(const struct session *session)
{
    const struct principal *who = &session->principal;
    struct identity identity = access_identity(session);
    bool is_known = who->kind != PRINCIPAL_NOBODY;
    struct peer_text out;

    snprintf(out.text, sizeof out.text, "the client%s%s%s%s", is_known ? " with " : "",
             is_known ? identity_process(&identity).text : "", *who->address ? " at " : "",
             who->address);
    return out;
}

bool access_may_complain(const struct session *session)
{
    return session->principal.kind == PRINCIPAL_NOBODY
               ? service_may_complain_of_stranger(session->service)
               : service_may_complain(session->service);
}

void access_log_refusal(const struct session *session, const struct result *refusal)
{
    if (access_may_complain(session))
        log_warning("refusing %s: %s", access_describe(session).text, refusal->message);
}
