#include "daemon/service/access.h"

#include <inttypes.h>

#include "daemon/service/log.h"
#include "daemon/service/reply/reply.h"
#include "daemon/service/session.h"

enum {
    OPERATORS_ROOM = 16 /* past a limit, so that somebody can find out what has filled it */
};

bool access_is_privileged(const struct session *session)
{
    const struct principal *who = &session->principal;

    return who->kind == PRINCIPAL_UNIX &&
           (who->user.uid == 0 || who->user.uid == session->service->process.uid);
}

enum access access_of_session(const struct session *session, const char *space)
{
    if (session->principal.kind != PRINCIPAL_UNIX)
        return ACCESS_NONE;
    if (access_is_privileged(session))
        return ACCESS_WRITE;
    return config_access(session->service->config, space, &session->principal.user);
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

    if (access_is_privileged(session))
        return session->service->space_host_index.count;
    list_for_each(host, &session->service->space_hosts, struct space_host, link)
        count += access_of_session(session, host->name) != ACCESS_NONE;
    return count;
}

static bool check_limit(uint64_t count, uint64_t most, uint64_t room, const char *name,
                        struct result *result)
{
    return count < most + room ||
           REFUSE(result, STATUS_LIMIT, "the daemon has reached its limit: %s = %" PRIu64, name,
                  most);
}

bool access_check(struct session *session, struct bytes space, bool is_operator,
                  struct result *result)
{
    const struct service *service = session->service;
    const struct principal *who = &session->principal;
    uint64_t room = is_operator && access_is_privileged(session) ? OPERATORS_ROOM : 0;
    size_t spaces = fleet_is_joined(&service->fleet) ? service->fleet.lease_count
                                                     : service->space_host_index.count;
    char name[LABEL_BYTES_MAX + 1] = "";

    bytes_copy(name, space);
    session->access = access_of_session(session, name);
    if (session->access == ACCESS_NONE &&
        (who->kind == PRINCIPAL_NOBODY || who->user.uid == UNIX_ID_UNKNOWN))
        return REFUSE(result, STATUS_DENIED,
                      "a user whom the daemon cannot identify, such as one outside its user "
                      "namespace, may not use the space '%s'",
                      name);
    if (session->access == ACCESS_NONE)
        return REFUSE(result, STATUS_DENIED, "uid %" PRIu32 " may not use the space '%s'",
                      who->user.uid, name);
    return (room > 0 || memory_check(&service->core.memory, MEMORY_FOR_CLIENTS, result)) &&
           check_limit(service->client_count, service->config->clients_max, room, "clients",
                       result) &&
           (space_host_find(service, space) ||
            check_limit(spaces, service->config->spaces_max, room, "spaces", result));
}

/* A session that gains a right gets it with its next Hello: a reader has no reply cache. */
static void review_session(struct session *session, const char *space)
{
    if (access_of_session(session, space) < session->access && !session->closing) {
        reply_and_close(session, STATUS_DENIED,
                        "the configuration has taken away this client's access");
        session->io.muted = true;
    }
}

static void review_spaces(const struct service *service, struct list *hosts)
{
    list_for_each(host, hosts, struct space_host, link) {
        host->space->quotas = config_quotas(service->config, host->name);
        list_for_each(client, &host->space->clients.all, struct client, link)
            review_session(client->context, host->name);
    }
}

void access_review(struct service *service)
{
    review_spaces(service, &service->space_hosts);
    review_spaces(service, &service->stand_ins);
    list_for_each(relay, &service->relays.all, struct relay, link)
        review_session(relay->session, relay->space);
}

void access_audit(const struct client *by, const struct history_entry *entry)
{
    const struct session *session = by->context;
    char detail[HISTORY_DETAIL_SIZE];

    history_entry_detail(entry, detail);
    log_info("space %s: uid %" PRIu32 " (%s, pid %" PRIu32 ") %s %s %.*s%s%s",
             session->space_host->name, by->identity.uid, by->name, by->identity.pid,
             history_action_name(entry->action), history_object_name(entry->object),
             BYTES_ARG(entry->name), *detail ? " " : "", detail);
}
