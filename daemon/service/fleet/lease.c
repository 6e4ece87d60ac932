#include "daemon/service/fleet/lease.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/service/committer.h"
#include "daemon/service/log.h"
#include "daemon/service/service.h"

#define LOCKED_RETRY_NS (50 * NS_PER_MILLISECOND)

static int64_t now_of(const struct lease *lease)
{
    return service_now(lease->service).real_ns;
}

/* Makes sure that the fleet reviews its leases by the earliest of this lease's times. */
static void plan_review(const struct lease *lease)
{
    struct fleet *fleet = &lease->service->fleet;

    fleet->review_ns =
        time_min(fleet->review_ns,
                 time_min(lease->until_ns, time_min(lease->idle_until_ns, lease->retry_ns)));
    if (lease->kept_until_ns != 0)
        fleet->review_ns = time_min(fleet->review_ns, lease->kept_until_ns);
}

/*
 * Counts the term from when the store was asked, which is no later than when the store began to
 * count. It ends a tenth early, for clocks that differ in rate.
 */
static void extend(struct lease *lease, int64_t sent_ns)
{
    lease->until_ns = sent_ns + lease->service->fleet.holder.lease_ns / 10 * 9;
}

bool lease_has_lapsed(const struct lease *lease)
{
    return now_of(lease) >= lease->until_ns;
}

struct lease *lease_find(const struct service *service, struct bytes space)
{
    struct table_node *node =
        table_find(&service->fleet.lease_index, space_name_hash(service, space));

    while (node && !bytes_equal(space, bytes_of(container_of(node, struct lease, node)->space)))
        node = table_find_next(node);
    return node ? container_of(node, struct lease, node) : NULL;
}

static void give_up_space_host(struct lease *lease)
{
    lease_load_stop(lease);
    buffer_free(&lease->locked_out.body);
    lease->locked_out.owner = NULL;
    /* A drain may be waiting for this. */
    if (lease->service->fleet.is_draining)
        lease->service->fleet.review_ns = 0;
    if (!lease->space_host)
        return;
    assert(lease->space_host->sessions == 0);
    space_host_withdraw(lease->space_host);
    committer_forget_space_host(lease->space_host);
    lease->space_host->lease = NULL;
    list_append(&lease->service->fleet.spaces_to_free, &lease->space_host->link);
    lease->space_host = NULL;
}

void lease_free(struct lease *lease)
{
    give_up_space_host(lease);
    lease_dismiss_hellos(lease);
    list_remove(&lease->link);
    table_remove(&lease->service->fleet.lease_index, &lease->node);
    free(lease);
}

/* ---- Taking --------------------------------------------------------------------------------- */

static bool describe_take(struct service *service, struct pending_query *pending,
                          struct fleet_query *query)
{
    struct lease *lease = container_of(pending, struct lease, query);

    (void)service;
    memcpy(query->space, lease->space, sizeof query->space);
    query->take = (struct take){.version = lease->take.version,
                                .for_guests = lease_is_for_guests(lease),
                                .real_ns = now_of(lease)};
    return true;
}

static void start_holding(struct lease *lease, const struct take *take)
{
    struct service *service = lease->service;

    assert(lease->state == LEASE_ASKED);
    lease->state = LEASE_LOADING;
    lease->take = *take;
    lease->tenure = take->own_tenure;
    lease->real_less_boottime_ns = time_subtract(take->real_ns, now_of(lease));
    extend(lease, service->fleet.queries.sent_ns);
    service->fleet.review_ns = time_min(service->fleet.review_ns, service->fleet.renew_ns);
    lease_refuse_stale_owners(lease);
    lease_load_start(lease);
    id_reserve_adopt(service, &take->meta);
    lease_renew(lease);
    if (service->fleet.is_draining)
        lease_end(lease, LEASE_FORFEITED, "because its daemon is draining");
}

static void answer_take(struct service *service, struct pending_query *pending,
                        struct fleet_query *query)
{
    struct lease *lease = container_of(pending, struct lease, query);

    (void)service;
    if (query->failed)
        lease_refuse_hellos(lease, query->message);
    if (query->failed || query->take.epoch == 0)
        lease_free(lease);
    else
        start_holding(lease, &query->take);
}

struct lease *lease_ask(struct service *service, const char *space, const struct look *look)
{
    static const struct query_type type = {FLEET_QUERY_TAKE, describe_take, answer_take};
    struct lease *lease = malloc(sizeof *lease);

    if (!lease)
        return NULL;
    *lease = (struct lease){
        .service = service,
        .take.version = look->version,
        .until_ns = TIME_NEVER,
        .idle_until_ns = TIME_NEVER,
        .retry_ns = TIME_NEVER,
    };
    /* The owner of a dead predecessor has the rest of that lease in which to return. */
    if (look->kept_ns > 0 && look->own_tenure)
        lease->kept_until_ns = time_add(now_of(lease), look->kept_ns);
    bytes_copy(lease->space, bytes_of(space));
    memcpy(lease->last_holder, look->holder.name, sizeof lease->last_holder);
    list_init(&lease->busy_link);
    list_init(&lease->query.link);
    list_init(&lease->pending_hellos);
    list_append(&service->fleet.leases, &lease->link);
    table_insert(&service->fleet.lease_index, &lease->node,
                 space_name_hash(service, bytes_of(space)));
    query_queue_add(&service->fleet.queries, &lease->query, &type);
    return lease;
}

static void become_barred(struct lease *lease)
{
    lease->state = LEASE_BARRED;
    give_up_space_host(lease);
    lease_dismiss_hellos(lease);
}

void lease_bar(struct lease *lease, const char *fault)
{
    log_error("%s", fault);
    snprintf(lease->fault, sizeof lease->fault, "%s", fault);
    lease_refuse_hellos(lease, fault);
    /* Without a space host there can be no commit, so the lease is left to run out. */
    if (lease->space_host)
        lease_end(lease, LEASE_RETURNED, "because it cannot be loaded");
    else
        become_barred(lease);
}

void lease_serve_if_ready(struct lease *lease)
{
    if (lease->state != LEASE_LOADING || !lease->is_loaded || !lease->was_renewed)
        return;
    if (lease->take.first <= lease->take.last)
        log_info("serving the space '%s'%s, which was last with %s", lease->space,
                 lease_has_owner(lease) ? "" : " for guests", lease->last_holder);
    lease->state = LEASE_SERVED;
    space_host_serve(lease->space_host);
    stand_ins_dismiss(lease->service, lease->space);
    lease_wake_hellos(lease);
    space_host_reschedule(lease->space_host);
    lease_note_use(lease);
}

/* ---- Holding and ending --------------------------------------------------------------------- */

static void join_next_commit(const struct lease *lease)
{
    list_append_once(&lease->service->committer.dirty, &lease->space_host->dirty_link);
}

void lease_renew(struct lease *lease)
{
    if (lease_is_held(lease))
        join_next_commit(lease);
}

void leases_renew_all(struct service *service)
{
    struct fleet *fleet = &service->fleet;

    fleet->renew_ns = service_now(service).real_ns + fleet->holder.lease_ns / RENEWALS_PER_LEASE;
    list_for_each(lease, &fleet->leases, struct lease, link)
        lease_renew(lease);
}

static bool has_stored_space(const struct lease *lease)
{
    return lease->is_loaded && journal_is_stored(&lease->space_host->journal);
}

void lease_end(struct lease *lease, enum lease_fate fate, const char *why)
{
    if (!lease_is_held(lease))
        return;
    lease_renew(lease);
    lease_load_stop(lease);
    space_host_withdraw(lease->space_host);
    if (has_stored_space(lease))
        space_host_need_batch(lease->space_host);
    lease->state = LEASE_ENDING;
    lease->fate = fate;
    lease->why_ended = why;
    lease->idle_until_ns = TIME_NEVER;
}

static void plan_idle_end(struct lease *lease)
{
    const struct space_host *host = lease->space_host;

    if (host->sessions > host->read_only_sessions || !list_is_empty(&lease->pending_hellos))
        lease->idle_until_ns = TIME_NEVER;
    else if (space_host_is_idle(host))
        lease->idle_until_ns = 0;
    else if (lease->idle_until_ns == TIME_NEVER)
        lease->idle_until_ns = time_add(now_of(lease), lease->service->config->release_after_ns);
    plan_review(lease);
}

void lease_note_use(struct lease *lease)
{
    if (!lease || !lease_is_held(lease))
        return;
    if (lease->state == LEASE_SERVED)
        plan_idle_end(lease);
    /* The store must learn when the first owner comes or the last one goes. */
    if (lease->for_guests != lease_is_for_guests(lease) && lease->idle_until_ns != 0 &&
        !lease_is_locked_out(lease))
        join_next_commit(lease);
}

void lease_note_owner_left(struct lease *lease, bool has_hung_up)
{
    lease->kept_until_ns =
        has_hung_up ? 0 : time_add(now_of(lease), lease->service->config->release_after_ns);
    plan_review(lease);
}

/* The first owner starts a tenure. The epoch will do as its number, since none comes twice. */
static uint64_t next_tenure(const struct lease *lease)
{
    return !lease->tenure && lease_has_owner(lease) ? lease->take.epoch : lease->tenure;
}

void lease_describe_batch(struct lease *lease, struct batch *batch)
{
    const struct service *service = lease->service;
    const struct space_host *host = lease->space_host;
    bool goes_on = lease->fate == LEASE_RENEWED;

    lease->for_guests = lease_is_for_guests(lease);
    batch->lease = (struct lease_terms){
        .epoch = lease->take.epoch,
        /* A tenure that belongs to another node is not this daemon's to end. */
        .fate = lease->fate == LEASE_FORFEITED && !lease->tenure ? LEASE_RETURNED : lease->fate,
        .for_guests = lease->for_guests,
        .tenure = goes_on ? next_tenure(lease) : 0,
        .real_ns = time_add(now_of(lease), lease->is_loaded ? host->real_less_boottime_ns
                                                            : lease->real_less_boottime_ns),
        /*
         * The last commit gives the reserved ids back, or each move would put the ids further
         * ahead.
         */
        .id_ceiling = goes_on ? service->committer.meta.id_ceiling : service->core.next_id,
        .figures = lease->is_loaded ? space_host_figures(host) : lease->take.figures,
    };
    if (buffer_size(&batch->body) == 0)
        batch->number = lease->is_loaded ? host->space->changes.committed : lease->take.last;
}

/* Forgets the space at once, with all that was not committed. */
static void lose(struct lease *lease, const char *why)
{
    struct result refusal = {0};

    result_refuse(&refusal, STATUS_UNAVAILABLE, "no longer serving the space '%s': %s",
                  lease->space, why);
    log_warning("%s", refusal.message);
    lease->service->fleet.has_lost_lease = true;
    lease_refuse_hellos(lease, refusal.message);
    fleet_evict_sessions(lease->space_host, &refusal, false);
    lease_free(lease);
}

/* After the commit that ended the lease. */
static void finish(struct lease *lease)
{
    struct result refusal = {0};

    result_refuse(&refusal, lease->fate == LEASE_FORFEITED ? STATUS_SPACE_LOST : STATUS_UNAVAILABLE,
                  "the space '%s' has been released %s", lease->space, lease->why_ended);
    if (lease->fate == LEASE_FORFEITED || has_stored_space(lease))
        log_info("%s", refusal.message);
    fleet_evict_sessions(lease->space_host, &refusal, true);
    if (lease->fault[0])
        become_barred(lease);
    else
        lease_free(lease);
}

static void note_renewal(struct lease *lease, const struct lease_terms *terms)
{
    extend(lease, lease->service->committer.sent_ns);
    lease->was_renewed = true;
    if (terms->tenure != lease->tenure && lease->state == LEASE_SERVED)
        lease_wake_hellos(lease);
    lease->tenure = terms->tenure;
    if (terms->for_guests)
        yield_watch(lease->service);
    if (lease->state == LEASE_ENDING)
        join_next_commit(lease);
    lease_serve_if_ready(lease);
    space_host_reschedule(lease->space_host);
    lease_note_use(lease);
}

void lease_note_committed(struct lease *lease, struct batch *batch)
{
    const struct lease_terms *terms = &batch->lease;

    lease->retry_ns = TIME_NEVER;
    if (terms->outcome == LEASE_LOCKED) {
        lease->locked_out = *batch;
        batch->body = (struct buffer){0};
        list_remove(&lease->space_host->dirty_link);
        lease->retry_ns = now_of(lease) + LOCKED_RETRY_NS;
        plan_review(lease);
    } else if (terms->outcome == LEASE_LOST) {
        lose(lease, "the store has given it to another daemon, or has lost its latest commits");
    } else if (terms->fate != LEASE_RENEWED) {
        finish(lease);
    } else {
        note_renewal(lease, terms);
    }
}

void lease_review(struct lease *lease, int64_t now_ns)
{
    if (now_ns < lease->until_ns) {
        if (now_ns >= lease->idle_until_ns)
            lease_end(lease, LEASE_RETURNED, "for lack of use");
        if (now_ns >= lease->retry_ns && lease_is_locked_out(lease))
            join_next_commit(lease);
        if (now_ns >= lease->retry_ns)
            lease->retry_ns = TIME_NEVER;
        if (lease->kept_until_ns != 0 && now_ns >= lease->kept_until_ns) {
            lease->kept_until_ns = 0;
            lease_note_use(lease);
        }
        plan_review(lease);
    } else if (lease->state == LEASE_BARRED) {
        lease_free(lease);
    } else {
        lose(lease, "its lease could not be renewed in time");
    }
}
