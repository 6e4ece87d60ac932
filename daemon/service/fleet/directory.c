/*
 * The daemons of a fleet that have a port, and how they come to trust each other.
 *
 * Each publishes its address and the hash of its key in the store, and renews that as often as a
 * lease. Whoever can write there can change any space too, so a key that is published needs no
 * other proof. The publication of a daemon that has died runs out with its leases.
 *
 * The keys are listed only when a Hello shows one that is not known to be live. One list answers
 * all the Hellos that came before it was asked for, and lists are spaced out, so strangers can
 * neither load the store nor keep a daemon of the fleet waiting.
 *
 * A relay that is open outlasts its key's publication until a reload. The store cannot tell a
 * stolen key from that of an honest daemon which has a new one, or which cannot reach the store.
 */
#include <assert.h>

#include "daemon/service/fleet/lease.h"
#include "daemon/service/reply/reply.h"
#include "daemon/service/session.h"

#define LIST_EVERY_NS (100 * NS_PER_MILLISECOND)
#define RETRY_NS (200 * NS_PER_MILLISECOND)

static_assert((int)PORT_ADDRESS_SIZE == (int)ADVERTISED_SIZE, "an address is published whole");

static bool has_port(const struct service *service)
{
    return fleet_is_joined(&service->fleet) && service->port.advertise[0];
}

const char *directory_why_unreachable(const struct service *service, const struct fleet_peer *peer)
{
    if (!has_port(service))
        return "but this daemon has no port, and so cannot relay to it";
    if (!peer->port.address[0])
        return "which has no 'listen', or is frozen or dead and so no longer publishes its port";
    /* It may be a dead predecessor of this daemon, whose lease has not run out yet. */
    if (strcmp(peer->port.address, service->port.advertise) == 0)
        return "which has published the same address as this daemon";
    return NULL;
}

/* ---- Publishing ----------------------------------------------------------------------------- */

static void plan_publication(struct service *service, int64_t delay_ns);

static bool describe_publication(struct service *service, struct pending_query *pending,
                                 struct fleet_query *query)
{
    (void)pending;
    query->publication = (struct publication){.port.key = service->port.key,
                                              .is_draining = service->fleet.is_draining};
    memcpy(query->publication.port.address, service->port.advertise, ADVERTISED_SIZE);
    return true;
}

static void answer_publication(struct service *service, struct pending_query *pending,
                               struct fleet_query *query)
{
    (void)pending;
    plan_publication(service, query->failed ? RETRY_NS
                                            : service->fleet.holder.lease_ns / RENEWALS_PER_LEASE);
}

static void plan_publication(struct service *service, int64_t delay_ns)
{
    static const struct query_type type = {FLEET_QUERY_PUBLISH, describe_publication,
                                           answer_publication};

    query_queue_plan(&service->fleet.queries, &service->fleet.directory.publish_query, &type,
                     service_now(service).real_ns + delay_ns);
}

void fleet_publish(struct service *service)
{
    if (has_port(service))
        plan_publication(service, 0);
}

struct fleet_query *fleet_take_withdrawal(struct service *service)
{
    struct fleet_query *query = service->fleet.query;

    assert(!service->fleet.queries.is_out);
    /* A store that is away would only hold up the stop, and the publication runs out by itself. */
    if (!has_port(service) || service->committer.is_away)
        return NULL;
    query->kind = FLEET_QUERY_PUBLISH;
    query->publication = (struct publication){0};
    return query;
}

/* ---- Keys ----------------------------------------------------------------------------------- */

static bool describe_keys(struct service *service, struct pending_query *pending,
                          struct fleet_query *query)
{
    struct directory *directory = &service->fleet.directory;

    (void)pending;
    (void)query;
    directory->next_list_ns = service_now(service).real_ns + LIST_EVERY_NS;
    list_append_all(&directory->asking, &directory->waiting);
    return !list_is_empty(&directory->asking);
}

static void keep_keys(struct fleet *fleet, struct fleet_query *query)
{
    buffer_free(&fleet->directory.keys);
    fleet->directory.keys = query->keys;
    fleet->directory.listed_ns = fleet->queries.sent_ns;
    query->keys = (struct buffer){0};
}

static void answer_keys(struct service *service, struct pending_query *pending,
                        struct fleet_query *query)
{
    struct directory *directory = &service->fleet.directory;

    (void)pending;
    directory->list_has_failed = query->failed;
    if (query->failed)
        list_append_all(&directory->asking, &directory->waiting);
    else
        keep_keys(&service->fleet, query);
    list_for_each(session, &directory->asking, struct session, fleet.waiting_link) {
        list_remove(&session->fleet.waiting_link);
        session->fleet.has_awaited_keys = true;
        session_retry(session);
    }
}

/* Whether the latest list has the key, with a publication that lasts beyond `time_ns`. */
static bool is_live(const struct directory *directory, const struct digest *key, int64_t time_ns)
{
    int64_t age_ns = time_ns - directory->listed_ns;
    struct live_key live;

    for (size_t at = 0; at < buffer_size(&directory->keys); at += sizeof live) {
        memcpy(&live, buffer_data(&directory->keys) + at, sizeof live);
        if (digest_equal(&live.key, key) && age_ns < live.left_ns)
            return true;
    }
    return false;
}

bool fleet_check_key(struct session *session, const struct digest *key, struct result *result)
{
    static const struct query_type type = {FLEET_QUERY_KEY_LIST, describe_keys, answer_keys};
    struct fleet *fleet = &session->service->fleet;
    struct directory *directory = &fleet->directory;

    assert(fleet_is_joined(fleet));
    session->fleet.has_fleet_key |= is_live(directory, key, service_now(session->service).real_ns);
    if (session->fleet.has_fleet_key)
        return true;
    /* Not STATUS_DENIED, or the guests of a daemon that was frozen for a while would give up. */
    if (session->fleet.has_awaited_keys)
        return REFUSE(result, STATUS_UNAVAILABLE, "%s",
                      directory->list_has_failed
                          ? "the relaying daemon's key cannot be checked, since the store is away"
                          : "no live daemon of the fleet has published the relaying daemon's key");
    list_append(&directory->waiting, &session->fleet.waiting_link);
    query_queue_plan(&fleet->queries, &directory->keys_query, &type, directory->next_list_ns);
    result->answer.status = STATUS_WAIT;
    return false;
}

/* ---- After a reload ------------------------------------------------------------------------- */

/* The key of the daemon that relays the session, or to which it is relayed; or NULL. */
static const struct digest *other_daemons_key(const struct session *session)
{
    if (session->principal.is_relayed)
        return &session->principal.key;
    return session->relay ? &session->relay->pin : NULL;
}

static bool describe_review(struct service *service, struct pending_query *pending,
                            struct fleet_query *query)
{
    (void)service;
    (void)pending;
    (void)query;
    return true;
}

static void answer_review(struct service *service, struct pending_query *pending,
                          struct fleet_query *query)
{
    struct fleet *fleet = &service->fleet;

    if (query->failed) {
        query_queue_plan(&fleet->queries, pending, pending->type,
                         service_now(service).real_ns + RETRY_NS);
        return;
    }
    keep_keys(fleet, query);
    list_for_each(session, &service->admitted, struct session, admitted_link) {
        const struct digest *key = other_daemons_key(session);

        if (!key || session->closing || is_live(&fleet->directory, key, fleet->directory.listed_ns))
            continue;
        reply_and_close(session, STATUS_UNAVAILABLE,
                        "this client is relayed with a key that is no longer published");
        session->io.muted = true;
    }
}

void fleet_review_keys(struct service *service)
{
    static const struct query_type type = {FLEET_QUERY_KEY_LIST, describe_review, answer_review};
    struct fleet *fleet = &service->fleet;

    if (has_port(service))
        query_queue_plan(&fleet->queries, &fleet->directory.review_query, &type,
                         service_now(service).real_ns);
}
