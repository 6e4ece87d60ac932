/*
 * Decides where a Hello goes in a fleet. All the rules for taking a space are here.
 *
 * If this daemon has the space's lease, or has asked for it, the lease admits the Hello (lease.h).
 * Otherwise the Hello waits while a lookup reads the space's row, and is then handled again:
 *
 *   The space is        An owner                   A guest          A read-only session
 *   free                takes it                   takes it         gets a stand-in
 *   held for an owner   is refused                 is relayed       is relayed
 *   held for guests     marks it as wanted, waits  is relayed       is relayed
 *   wanted              as above                   waits            waits
 *
 * - An owner whose tenure is over is told that the space is lost, and marks nothing. Nor does one
 *   whose daemon could not take the space, since the guests would be moved for nothing.
 * - A daemon that drains takes nothing. It refuses owners, and relays the guests of a free space to
 *   another daemon, which takes it.
 * - A Hello that has been relayed is not relayed again and does not wait for a wanted space, so no
 *   Hello goes round in a circle. It is refused, and its client starts afresh.
 * - A Hello that waits has the row read again and again, and is refused after PATIENCE_NS.
 * - A read-only session that would be refused gets a stand-in instead, unless it has been relayed.
 * - If the row changes before the space is taken, the Hellos start again.
 */
#include <assert.h>
#include <stdlib.h>

#include "daemon/service/fleet/lease.h"
#include "daemon/service/relay/relay.h"
#include "daemon/service/session.h"

#define LOOK_AGAIN_NS (50 * NS_PER_MILLISECOND)
#define PATIENCE_NS (2 * NS_PER_SECOND)

/* The looks at one space's row, which all the Hellos that name the space share. */
struct lookup {
    struct list link;       /* in the fleet's `lookups` */
    struct table_node node; /* in the fleet's `lookup_index` */
    struct list hellos;     /* the sessions that wait for a look, or have been woken by one */
    char space[LABEL_BYTES_MAX + 1];
    /* This is always queued or under way, and frees the lookup in the end. */
    struct pending_query look_query;
    struct pending_query want_query;
    int64_t want_queued_ns;
    uint64_t looks_sent;

    /* The latest answer. */
    struct look look;
    bool has_failed;
    char failure[MESSAGE_SIZE];
};

/* ---- Looking -------------------------------------------------------------------------------- */

static void free_lookup(struct service *service, struct lookup *lookup)
{
    assert(list_is_empty(&lookup->hellos));
    query_queue_withdraw(&service->fleet.queries, &lookup->look_query);
    query_queue_withdraw(&service->fleet.queries, &lookup->want_query);
    list_remove(&lookup->link);
    table_remove(&service->fleet.lookup_index, &lookup->node);
    free(lookup);
}

void lookups_free(struct service *service)
{
    list_for_each(lookup, &service->fleet.lookups, struct lookup, link)
        free_lookup(service, lookup);
}

static bool describe_look(struct service *service, struct pending_query *pending,
                          struct fleet_query *query)
{
    struct lookup *lookup = container_of(pending, struct lookup, look_query);

    if (list_is_empty(&lookup->hellos)) {
        free_lookup(service, lookup);
        return false;
    }
    lookup->looks_sent++;
    memcpy(query->space, lookup->space, sizeof query->space);
    query->look = (struct look){.wants_spare = service->fleet.is_draining};
    return true;
}

/* A Hello that came after the look was sent may know of a later state, and needs the next look. */
static void answer_look(struct service *service, struct pending_query *pending,
                        struct fleet_query *query)
{
    struct lookup *lookup = container_of(pending, struct lookup, look_query);
    int64_t delay_ns = LOOK_AGAIN_NS;

    lookup->look = query->look;
    lookup->has_failed = query->failed;
    memcpy(lookup->failure, query->message, MESSAGE_SIZE);
    list_for_each(session, &lookup->hellos, struct session, fleet.waiting_link) {
        if (query->failed || session->fleet.look_number <= lookup->looks_sent)
            session_retry(session);
        else
            delay_ns = 0;
    }
    query_queue_plan(&service->fleet.queries, pending, pending->type,
                     service_now(service).real_ns + delay_ns);
}

static struct lookup *get_lookup(struct service *service, struct bytes space)
{
    struct fleet *fleet = &service->fleet;
    uint32_t hash = space_name_hash(service, space);

    for (struct table_node *node = table_find(&fleet->lookup_index, hash); node;
         node = table_find_next(node)) {
        struct lookup *lookup = container_of(node, struct lookup, node);

        if (bytes_equal(space, bytes_of(lookup->space)))
            return lookup;
    }

    struct lookup *lookup = calloc(1, sizeof *lookup);

    if (!lookup)
        return NULL;
    bytes_copy(lookup->space, space);
    list_init(&lookup->hellos);
    list_init(&lookup->look_query.link);
    list_init(&lookup->want_query.link);
    list_append(&fleet->lookups, &lookup->link);
    table_insert(&fleet->lookup_index, &lookup->node, hash);
    return lookup;
}

/* Sets STATUS_WAIT, unless there is no memory. */
static void await_look(struct session *session, struct bytes space, struct result *result)
{
    static const struct query_type type = {FLEET_QUERY_LOOK, describe_look, answer_look};
    struct fleet *fleet = &session->service->fleet;
    struct lookup *lookup = get_lookup(session->service, space);

    if (!lookup)
        return;
    lease_forget_hello(session);
    session->fleet.lookup = lookup;
    session->fleet.look_number = lookup->looks_sent + 1;
    list_append(&lookup->hellos, &session->fleet.waiting_link);
    query_queue_add(&fleet->queries, &lookup->look_query, &type);
    result->answer.status = STATUS_WAIT;
}

/* Has the Hello wait for the next look, unless it has waited for `patience_ns` already. */
static bool look_again(struct session *session, int64_t patience_ns, struct result *result)
{
    int64_t now_ns = service_now(session->service).real_ns;

    if (session->fleet.first_wait_ns == TIME_NEVER)
        session->fleet.first_wait_ns = now_ns;
    if (now_ns - session->fleet.first_wait_ns >= patience_ns)
        return false;
    result->answer.status = STATUS_WAIT;
    return true;
}

/*
 * The mark must last until the take, or the guests would have the space again. Two looks and the
 * take may each wait in line for as long as this query has.
 */
static bool describe_want(struct service *service, struct pending_query *pending,
                          struct fleet_query *query)
{
    const struct lookup *lookup = container_of(pending, struct lookup, want_query);
    int64_t waited_ns = service_now(service).real_ns - lookup->want_queued_ns;

    memcpy(query->space, lookup->space, sizeof query->space);
    query->want_ns = WANTED_NS + 3 * waited_ns;
    return true;
}

/* Marks the space as wanted, unless the mark that it has will last a while yet. */
static void want(struct service *service, struct lookup *lookup)
{
    static const struct query_type type = {FLEET_QUERY_WANT, describe_want, NULL};

    if (lookup->look.wanted_ns >= WANTED_NS / 2 || list_is_linked(&lookup->want_query.link))
        return;
    lookup->want_queued_ns = service_now(service).real_ns;
    query_queue_add(&service->fleet.queries, &lookup->want_query, &type);
}

/* ---- The rules. Each sets `result` as fleet_find_space_host does ---------------------------- */

/* Refuses, and returns false, if this daemon has no room for the space or has failed to load it. */
static bool check_can_take(struct session *session, const struct lookup *lookup,
                           struct result *result)
{
    const struct lease *barred = lease_find(session->service, bytes_of(lookup->space));

    return barred ? session_refuse_for_store(session, barred->fault, result)
                  : access_check_space_limit(session, result);
}

static void take(struct session *session, const struct lookup *lookup, struct result *result)
{
    if (!check_can_take(session, lookup, result))
        return;

    struct lease *lease = lease_ask(session->service, lookup->space, &lookup->look);

    if (lease)
        (void)lease_admit(lease, session, result);
}

static void route_owner(struct session *session, struct lookup *lookup, bool is_first_try,
                        struct result *result)
{
    const struct look *look = &lookup->look;

    if (!lease_check_tenure(session, lookup->space, look->own_tenure, result))
        return;
    if (session->service->fleet.is_draining) {
        result_refuse(result, STATUS_UNAVAILABLE, "this daemon is draining, and takes no space");
    } else if (!look->is_held) {
        take(session, lookup, result);
    } else if (look->for_guests) {
        if (!check_can_take(session, lookup, result))
            return;
        want(session->service, lookup);
        if (!look_again(session, PATIENCE_NS, result))
            result_refuse(result, STATUS_UNAVAILABLE,
                          "the space '%s' is served by %s, which has not yielded it yet",
                          lookup->space, look->holder.name);
    } else if (!is_first_try || !look_again(session, LOOK_AGAIN_NS, result)) {
        /* A first try gets a second look, since the last owner may have left a moment ago. */
        result_refuse(result, STATUS_UNAVAILABLE, "the space '%s' is served by %s", lookup->space,
                      look->holder.name);
    }
}

/* Returns false if the session cannot be relayed to `peer`. */
static bool relay_to(struct session *session, const struct fleet_peer *peer)
{
    if (!session->fleet.may_relay || directory_why_unreachable(session->service, peer))
        return false;
    (void)relay_open(session, peer->name, peer->port.address, &peer->port.key);
    return true;
}

static void route_guest(struct session *session, const struct lookup *lookup, bool was_relayed,
                        struct result *result)
{
    const struct service *service = session->service;
    const struct look *look = &lookup->look;
    bool may_relay = session->fleet.may_relay;

    if (look->wanted_ns > 0 && (look->for_guests || !look->is_held)) {
        if (was_relayed || !look_again(session, PATIENCE_NS, result))
            result_refuse(result, STATUS_UNAVAILABLE, "the space '%s' is on its way to an owner",
                          lookup->space);
    } else if (look->is_held) {
        if (!relay_to(session, &look->holder))
            result_refuse(result, STATUS_UNAVAILABLE, "the space '%s' is served by %s%s%s",
                          lookup->space, look->holder.name, may_relay ? ", " : "",
                          may_relay ? directory_why_unreachable(service, &look->holder) : "");
    } else if (session->is_read_only) {
        result_refuse(result, STATUS_UNAVAILABLE, "no daemon serves the space '%s'", lookup->space);
    } else if (!service->fleet.is_draining) {
        take(session, lookup, result);
    } else if (!relay_to(session, &look->spare)) {
        result_refuse(result, STATUS_UNAVAILABLE, "this daemon is draining, and takes no space%s",
                      may_relay ? "; nor can it relay to another daemon that would" : "");
    }
}

/*
 * The tenure under which a resuming owner had its space, or 0 for a new one. A client that had the
 * space from an embedded store cannot tell where it has been since, and gets a tenure that is long
 * over.
 */
static uint64_t tenure_of(const Timerd__Resumption *last)
{
    const uint64_t long_over = 1;

    return !last ? 0 : last->tenure ? last->tenure : last->client_id ? long_over : 0;
}

static void route(struct session *session, const Timerd__Hello *hello, struct bytes space,
                  struct result *result)
{
    struct lookup *lookup = session->fleet.lookup;

    if (!lookup)
        await_look(session, space, result);
    else if (lookup->has_failed)
        (void)session_refuse_for_store(session, lookup->failure, result);
    else if (session->fleet.is_owner)
        route_owner(session, lookup, !hello->resumption, result);
    else
        route_guest(session, lookup, hello->relayed != NULL, result);
}

/* Whether a read-only session has any hope of seeing a space that is not served here. */
static bool is_worth_looking(const struct session *session)
{
    const struct service *service = session->service;

    return session->fleet.may_relay && service->port.advertise[0] && !service->committer.is_away;
}

struct space_host *fleet_find_space_host(struct session *session, const Timerd__Hello *hello,
                                         struct bytes space, struct result *result)
{
    struct lease *lease = lease_find(session->service, space);
    bool may_stand_in = session->is_read_only && !hello->relayed;
    bool is_owner = !session->is_read_only && !hello->guest && !hello->relayed;

    /* A reload may have changed the session's rights while it waited. */
    if (is_owner != session->fleet.is_owner)
        lease_forget_hello(session);
    session->fleet.is_owner = is_owner;
    session->fleet.may_relay = !hello->no_relay && !hello->relayed;
    session->fleet.tenure = is_owner ? tenure_of(hello->resumption) : 0;
    if (may_stand_in && !(lease && lease->state == LEASE_SERVED) && !is_worth_looking(session))
        return stand_in_open(session, space);
    if (!lease || lease->state == LEASE_BARRED)
        route(session, hello, space, result);
    else if (lease_admit(lease, session, result))
        return lease->space_host;
    if (!may_stand_in || result->answer.status != STATUS_UNAVAILABLE)
        return NULL;
    result_init(result);
    return stand_in_open(session, space);
}
