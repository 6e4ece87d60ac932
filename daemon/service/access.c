#include "daemon/service/access.h"

#include <inttypes.h>

#include "daemon/service/fleet/lease.h"
#include "daemon/service/log.h"
#include "daemon/service/reply/reply.h"
#include "daemon/service/session.h"

enum {
    OPERATORS_ROOM = 16 /* past a limit, so that somebody can find out what has filled it */
};

/* What this daemon's own rules allow. */
static enum access access_by_rules(const struct session *session, const char *space)
{
    const struct config *config = session->service->config;
    const struct principal *who = &session->principal;
    const struct token *token;

    switch (who->kind) {
    case PRINCIPAL_UNIX:
    case PRINCIPAL_RELAYED_USER:
        return access_is_privileged(session) || who->relayed.is_privileged
                   ? ACCESS_WRITE
                   : config_access(config, space, &who->user);
    case PRINCIPAL_TOKEN:
        token = tokens_find_hash(&config->tokens, &who->token);
        return token && strcmp(token->name, who->token_name) == 0
                   ? config_token_access(config, space, token->name)
                   : ACCESS_NONE;
    default:
        return ACCESS_NONE;
    }
}

enum access access_of_session(const struct session *session, const char *space)
{
    const struct principal *who = &session->principal;

    if (session->is_confined && strcmp(space, session->space_name) != 0)
        return ACCESS_NONE;

    enum access access = access_by_rules(session, space);

    return who->is_relayed && who->relayed.most < access ? who->relayed.most : access;
}

bool access_must_confine(const struct session *session)
{
    const struct principal *who = &session->principal;

    if (!session->service->relays.upstream.name)
        return who->is_relayed;
    return who->kind == PRINCIPAL_TOKEN ||
           (!access_is_privileged(session) &&
            config_leaves_out(session->service->config, &who->user));
}

bool access_may_see(const struct session *session, const struct space_host *host)
{
    size_t others = host->sessions - (host == session->space_host);

    return (others > 0 || !space_holds_nothing(host->space)) &&
           access_of_session(session, host->name) != ACCESS_NONE;
}

uint64_t access_count_readable(const struct session *session)
{
    uint64_t count = 0;

    if (access_is_privileged(session) && !session->is_confined)
        return session->service->space_host_index.count;
    list_for_each(host, &session->service->space_hosts, struct space_host, link)
        count += access_of_session(session, host->name) != ACCESS_NONE;
    return count;
}

static bool check_limit(const struct session *session, uint64_t count, uint64_t most,
                        const char *name, struct result *result)
{
    return count < most + (session->is_operator ? OPERATORS_ROOM : 0) ||
           REFUSE(result, STATUS_LIMIT, "the daemon has reached its limit: %s = %" PRIu64, name,
                  most);
}

static bool refuse_space(const struct session *session, struct result *result)
{
    struct identity identity = access_identity(session);
    bool is_unknown = identity.uid == UNIX_ID_UNKNOWN && identity.token.size == 0;

    result_refuse(result, STATUS_DENIED, "%s may not use the space '%s'%s",
                  is_unknown ? "a user whom the daemon cannot identify, such as one outside its "
                               "user namespace,"
                             : identity_user(&identity).text,
                  session->space_name,
                  session->principal.is_relayed ? ", by the rules of the daemon that serves it"
                                                : "");
    if (session->principal.kind != PRINCIPAL_UNIX)
        access_log_refusal(session, result);
    return false;
}

bool access_check_space_limit(const struct session *session, struct result *result)
{
    const struct service *service = session->service;
    size_t spaces = fleet_is_joined(&service->fleet) ? service->fleet.lease_index.count
                                                     : service->space_host_index.count;

    return check_limit(session, spaces, service->config->spaces_max, "spaces", result);
}

bool access_check(struct session *session, struct bytes space, bool is_operator,
                  struct result *result)
{
    struct service *service = session->service;

    bytes_copy(session->space_name, space);
    session->access = access_of_session(session, session->space_name);
    if (session->access == ACCESS_NONE)
        return refuse_space(session, result);
    list_append_once(&service->admitted, &session->admitted_link);
    session->is_operator = is_operator && access_is_privileged(session);
    /* A fleet checks the spaces only when it comes to take one, since the Hello may be relayed. */
    return (session->is_operator ||
            memory_check(&service->core.memory, MEMORY_FOR_CLIENTS, result)) &&
           check_limit(session, service->client_count, service->config->clients_max, "clients",
                       result) &&
           (fleet_is_joined(&service->fleet) || space_host_find(service, space) ||
            access_check_space_limit(session, result));
}

static void withdraw(struct session *session, enum status status, const char *why)
{
    if (session->closing)
        return;
    lease_forget_hello(session);
    reply_and_close(session, status, why);
    session->io.muted = true;
}

/* A session that gains a right gets it with its next Hello: a reader has no reply cache. */
static void review_session(struct session *session)
{
    if (access_of_session(session, session->space_name) < session->access)
        withdraw(session, STATUS_DENIED, "the configuration has taken away this client's access");
    else if (!session->is_confined && access_must_confine(session))
        withdraw(session, STATUS_UNAVAILABLE,
                 "the configuration has closed other spaces to this client");
}

static void review_quotas(const struct config *config, struct list *hosts)
{
    list_for_each(host, hosts, struct space_host, link)
        host->space->quotas = config_quotas(config, host->name);
}

void access_review(struct service *service)
{
    review_quotas(service->config, &service->space_hosts);
    review_quotas(service->config, &service->stand_ins);
    list_for_each(session, &service->admitted, struct session, admitted_link)
        review_session(session);
}

void access_audit(const struct client *by, const struct history_entry *entry)
{
    const struct session *session = by->context;
    char detail[HISTORY_DETAIL_SIZE];
    char pid[sizeof ", pid 4294967295"] = "";

    if (by->identity.token.size == 0)
        snprintf(pid, sizeof pid, ", pid %" PRIu32, by->identity.pid);
    history_entry_detail(entry, detail);
    log_info("space %s: %s (%s%s) %s %s %.*s%s%s", session->space_host->name,
             identity_user(&by->identity).text, by->name, pid, history_action_name(entry->action),
             history_object_name(entry->object), BYTES_ARG(entry->name), *detail ? " " : "",
             detail);
}
