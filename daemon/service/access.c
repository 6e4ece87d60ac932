#include "daemon/service/access.h"

#include <inttypes.h>

#include "daemon/io/peer.h"
#include "daemon/service/reply/reply.h"

enum {
    OPERATORS_ROOM = 16 /* past a limit, so that somebody can find out what has filled it */
};

bool admission_is_privileged(const struct session *session)
{
    return session->peer.uid == 0 || session->peer.uid == session->service->process.uid;
}

enum access admission_access(const struct session *session, const char *space)
{
    const struct peer *peer = &session->peer;
    struct credentials who = {peer->uid, peer->gid, peer->group_count, peer->groups};

    return admission_is_privileged(session) ? ACCESS_WRITE
                                            : config_access(session->service->config, space, &who);
}

bool admission_may_see(const struct session *session, const struct realm *realm)
{
    size_t others = realm->sessions - (realm == session->realm);

    return (others > 0 || !space_holds_nothing(realm->space)) &&
           admission_access(session, realm->name) != ACCESS_NONE;
}

uint64_t admission_count_readable(const struct session *session)
{
    uint64_t count = 0;

    if (admission_is_privileged(session))
        return session->service->realm_index.count;
    list_for_each(realm, &session->service->realms, struct realm, link)
        count += admission_access(session, realm->name) != ACCESS_NONE;
    return count;
}

static bool check_limit(uint64_t count, uint64_t most, uint64_t room, const char *name,
                        struct result *result)
{
    return count < most + room ||
           REFUSE(result, STATUS_LIMIT, "the daemon has reached its limit: %s = %" PRIu64, name,
                  most);
}

bool admission_check(struct session *session, struct bytes space, bool is_operator,
                     struct result *result)
{
    const struct service *service = session->service;
    uint64_t room = is_operator && admission_is_privileged(session) ? OPERATORS_ROOM : 0;
    size_t spaces =
        fleet_is_joined(&service->fleet) ? service->fleet.lease_count : service->realm_index.count;
    char name[LABEL_BYTES_MAX + 1] = "";

    bytes_copy(name, space);
    session->access = admission_access(session, name);
    if (session->access == ACCESS_NONE && session->peer.uid == PEER_UNKNOWN_ID)
        return REFUSE(result, STATUS_DENIED,
                      "a user whom the daemon cannot identify, such as one outside its user "
                      "namespace, may not use the space '%s'",
                      name);
    if (session->access == ACCESS_NONE)
        return REFUSE(result, STATUS_DENIED, "uid %" PRIu32 " may not use the space '%s'",
                      session->peer.uid, name);
    return check_limit(service->client_count, service->config->clients_max, room, "clients",
                       result) &&
           (realm_find(service, space) ||
            check_limit(spaces, service->config->spaces_max, room, "spaces", result));
}

static void review_realms(const struct service *service, struct list *realms)
{
    list_for_each(realm, realms, struct realm, link) {
        realm->space->quotas = config_quotas(service->config, realm->name);
        list_for_each(client, &realm->space->clients, struct client, link) {
            struct session *session = client->context;
            enum access access = admission_access(session, realm->name);

            /* One that gains a right must greet again: as a reader it got no ledger. */
            if (access < session->access && !session->closing) {
                reply_closing(session, STATUS_DENIED,
                              "the configuration has taken away this client's access");
                session_close(session);
                session->silenced = true;
            }
        }
    }
}

void admission_review(struct service *service)
{
    review_realms(service, &service->realms);
    review_realms(service, &service->stand_ins);
}
