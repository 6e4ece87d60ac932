#include "daemon/service/fleet/lease.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

#include "daemon/service/committer.h"
#include "daemon/service/log.h"
#include "daemon/service/reply/reply.h"
#include "daemon/service/session.h"

#define LOCKED_RETRY_NS (50 * NS_PER_MILLISECOND)
#define LOAD_SLICE_STEPS 512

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

struct lease *lease_ask(struct service *service, struct bytes space, uint64_t wanted_tenure)
{
    struct lease *lease = malloc(sizeof *lease);

    if (!lease)
        return NULL;
    *lease = (struct lease){
        .service = service,
        .claim.wanted_tenure = wanted_tenure,
        .until_ns = TIME_NEVER,
        .idle_until_ns = TIME_NEVER,
        .retry_ns = TIME_NEVER,
    };
    bytes_copy(lease->space, space);
    list_init(&lease->busy_link);
    list_init(&lease->pending_query.link);
    list_init(&lease->pending_hellos);
    list_append(&service->fleet.leases, &lease->link);
    service->fleet.lease_count++;
    fleet_queue_query(&service->fleet, &lease->pending_query, FLEET_QUERY_CLAIM);
    return lease;
}

static void stop_loading(struct lease *lease)
{
    list_remove(&lease->busy_link);
    fleet_withdraw_query(&lease->service->fleet, &lease->pending_query);
    space_load_end(&lease->load.space);
    buffer_free(&lease->load.bodies);
    buffer_free(&lease->load.next_bodies);
}

static void give_up_space_host(struct lease *lease)
{
    stop_loading(lease);
    buffer_free(&lease->locked_out.body);
    lease->locked_out.owner = NULL;
    if (!lease->space_host)
        return;
    assert(lease->space_host->sessions == 0);
    space_host_withdraw(lease->space_host);
    committer_forget_space_host(lease->space_host);
    lease->space_host->lease = NULL;
    list_append(&lease->service->fleet.spaces_to_free, &lease->space_host->link);
    lease->space_host = NULL;
}

/* The sessions try their Hello again, and so enter the space or ask for another lease. */
static void wake_hellos(struct lease *lease)
{
    list_for_each(session, &lease->pending_hellos, struct session, fleet.pending_hello_link) {
        session->waiting = false;
        session_wake(session);
    }
}

static void stop_waiting(struct session *session)
{
    list_remove(&session->fleet.pending_hello_link);
    session->fleet.awaited_lease = NULL;
}

void lease_free(struct lease *lease)
{
    give_up_space_host(lease);
    wake_hellos(lease);
    list_for_each(session, &lease->pending_hellos, struct session, fleet.pending_hello_link)
        stop_waiting(session);
    list_remove(&lease->link);
    lease->service->fleet.lease_count--;
    free(lease);
}

/* ---- Hellos --------------------------------------------------------------------------------- */

static bool refuse_as_lost(const struct lease *lease, struct result *result)
{
    return REFUSE(result, STATUS_SPACE_LOST,
                  "the space '%s' has been released, or served by another daemon, since this "
                  "client had it",
                  lease->space);
}

bool lease_admit(struct lease *lease, struct session *session, struct result *result)
{
    if (lease->state == LEASE_BARRED)
        return REFUSE(result, STATUS_UNAVAILABLE, "%s", lease->refusal);
    if (lease->state == LEASE_SERVED)
        return !session->fleet.tenure || session->fleet.tenure == lease->claim.tenure ||
               refuse_as_lost(lease, result);
    list_append_once(&lease->pending_hellos, &session->fleet.pending_hello_link);
    session->fleet.awaited_lease = lease;
    result->answer.status = STATUS_WAIT;
    return false;
}

void lease_forget_hello(struct session *session)
{
    struct lease *lease = session->fleet.awaited_lease;

    stop_waiting(session);
    lease_note_use(lease);
}

/*
 * Refuses all the Hellos that wait, or else only those that want the tenure that was claimed. The
 * rest will make a claim of their own.
 */
static void refuse_hellos(struct lease *lease, const struct result *refusal, bool all)
{
    list_for_each(session, &lease->pending_hellos, struct session, fleet.pending_hello_link) {
        if (all || session->fleet.tenure == lease->claim.wanted_tenure) {
            stop_waiting(session);
            reply_answer(session, session->request.seq, refusal, (struct attachments){0});
            session_close(session);
        }
    }
}

/* ---- Loading -------------------------------------------------------------------------------- */

/*
 * Keeps a lease whose space cannot be loaded. Otherwise clients that keep trying would have the
 * space loaded again and again.
 */
static void bar(struct lease *lease, const struct result *refusal)
{
    log_error("%s", refusal->message);
    memcpy(lease->refusal, refusal->message, MESSAGE_SIZE);
    lease->state = LEASE_BARRED;
    refuse_hellos(lease, refusal, true);
    give_up_space_host(lease);
}

/* Closes the sessions of the space's stand-ins. They connect again, and find the real space. */
static void dismiss_read_only_sessions(const struct lease *lease)
{
    struct service *service = lease->service;
    struct result why = {0};

    result_refuse(&why, STATUS_UNAVAILABLE, "the space '%s' has come to this daemon", lease->space);
    list_for_each(host, &service->stand_ins, struct space_host, link) {
        if (strcmp(host->name, lease->space) == 0) {
            fleet_evict_sessions(host, &why, true);
            list_append(&service->fleet.spaces_to_free, &host->link);
        }
    }
}

static void serve_if_ready(struct lease *lease)
{
    if (lease->state != LEASE_LOADING || !lease->is_loaded || !lease->was_renewed)
        return;
    if (lease->claim.first <= lease->claim.last)
        log_info("serving the space '%s', which was last with %s", lease->space,
                 lease->claim.owner);
    lease->state = LEASE_SERVED;
    space_host_serve(lease->space_host);
    dismiss_read_only_sessions(lease);
    wake_hellos(lease);
    space_host_reschedule(lease->space_host);
    lease_note_use(lease);
}

/* Whether a batch has been fetched, and is not yet replayed to its end. */
static bool has_batch(const struct lease_load *load)
{
    return load->rest.size > 0 || load->space.next < load->unfetched;
}

/* After a step of loading, which ended in `fault` or NULL: arranges the next step. */
static void go_on_loading(struct lease *lease, const char *fault)
{
    struct fleet *fleet = &lease->service->fleet;
    bool has_fetched_all = lease->load.unfetched > lease->claim.last;
    struct result refusal = {0};

    list_remove(&lease->busy_link);
    if (fault) {
        result_refuse(&refusal, STATUS_UNAVAILABLE,
                      "%s: cannot load the space '%s', at batch %" PRIu64 ": %s",
                      lease->service->committer.name, lease->space, lease->load.space.next - 1,
                      fault);
        bar(lease, &refusal);
        return;
    }
    if (!has_fetched_all && buffer_size(&lease->load.next_bodies) == 0)
        fleet_queue_query(fleet, &lease->pending_query, FLEET_QUERY_FETCH);
    if (has_fetched_all || has_batch(&lease->load))
        list_append(&fleet->busy, &lease->busy_link);
}

static void begin_batch(struct lease_load *load)
{
    if (buffer_size(&load->bodies) == 0) {
        buffer_free(&load->bodies);
        load->bodies = load->next_bodies;
        load->next_bodies = (struct buffer){0};
    }
    load->rest = fetch_take_body(&load->bodies);
    space_load_count_batch(&load->space, load->rest.size);
}

void lease_load_slice(struct lease *lease)
{
    struct lease_load *load = &lease->load;
    struct space_load *space = &load->space;
    const char *fault = NULL;
    bool is_alone = lease->service->space_host_index.count == 0;
    int budget = LOAD_SLICE_STEPS;

    while (!fault && budget > 0 && has_batch(load)) {
        if (load->rest.size == 0)
            begin_batch(load);
        fault = replay_batch_slice(space->replay, &load->rest, &budget);
    }
    if (!fault && !has_batch(load) && load->unfetched > lease->claim.last && !load->is_finishing) {
        /* If this daemon had the space last, its own clock knows the downtime best. */
        bool was_here = strcmp(lease->claim.owner, lease->service->fleet.holder.name) == 0;

        space_load_resume_time(space, was_here && space_load_is_of_this_boot(space)
                                          ? space_load_guess_offset(space)
                                          : lease->real_less_boottime_ns);
        load->is_finishing = true;
    }
    if (load->is_finishing)
        fault = replay_finish_slice(space->replay, &budget);
    /* A space that is alone always loads, as a store does. It may not crowd out other spaces. */
    if (!fault && !is_alone && !memory_allows(&lease->service->core.memory, MEMORY_FOR_FIRES))
        fault = "this daemon has too little of its `memory` left";
    if (load->is_finishing && !fault && budget > 0) {
        stop_loading(lease);
        if (is_alone)
            low_memory_place_margin(lease->service);
        lease->is_loaded = true;
        serve_if_ready(lease);
    } else {
        go_on_loading(lease, fault);
    }
}

static void start_loading(struct lease *lease)
{
    struct service *service = lease->service;
    const char *fault =
        space_load_start(&lease->load.space, service, lease->space, lease->claim.first);

    assert(lease->state == LEASE_ASKED);
    lease->state = LEASE_LOADING;
    lease->load.unfetched = lease->claim.first;
    lease->space_host = lease->load.space.space_host;
    lease->real_less_boottime_ns = time_subtract(lease->claim.real_ns, now_of(lease));
    id_reserve_adopt(service, &lease->claim.meta);
    extend(lease, service->fleet.sent_ns);
    service->fleet.review_ns = time_min(service->fleet.review_ns, service->fleet.renew_ns);
    if (lease->space_host) {
        lease->space_host->lease = lease;
        lease_renew(lease);
    }
    go_on_loading(lease, fault);
}

void lease_describe_query(const struct lease *lease, struct fleet_query *query)
{
    memcpy(query->space, lease->space, sizeof query->space);
    query->claim = (struct claim){lease->claim.wanted_tenure, .real_ns = now_of(lease)};
    query->fetch = (struct fetch){.from = lease->load.unfetched, .last = lease->claim.last};
}

void lease_note_query(struct lease *lease, struct fleet_query *query)
{
    struct result refusal = {0};

    if (query->failed) {
        result_refuse(&refusal, STATUS_UNAVAILABLE, "%s", query->message);
        refuse_hellos(lease, &refusal, true);
        if (query->fetch.damaged)
            bar(lease, &refusal);
        else if (query->kind == FLEET_QUERY_FETCH)
            lease_end(lease, LEASE_RETURNED);
        else
            lease_free(lease);
    } else if (query->kind == FLEET_QUERY_FETCH) {
        lease->load.unfetched = query->fetch.from;
        lease->load.next_bodies = query->fetch.bodies;
        query->fetch.bodies = (struct buffer){0};
        go_on_loading(lease, NULL);
    } else if (query->claim.outcome == CLAIM_GRANTED) {
        lease->claim = query->claim;
        start_loading(lease);
    } else {
        if (query->claim.outcome == CLAIM_HELD)
            result_refuse(&refusal, STATUS_UNAVAILABLE, "the space '%s' is served by %s",
                          lease->space, query->claim.owner);
        else
            refuse_as_lost(lease, &refusal);
        refuse_hellos(lease, &refusal, false);
        lease_free(lease);
    }
}

/* ---- Holding and ending --------------------------------------------------------------------- */

static bool is_held(const struct lease *lease)
{
    return lease->state == LEASE_LOADING || lease->state == LEASE_SERVED;
}

static void join_next_commit(const struct lease *lease)
{
    list_append_once(&lease->service->committer.dirty, &lease->space_host->dirty_link);
}

void lease_renew(struct lease *lease)
{
    if (is_held(lease))
        join_next_commit(lease);
}

static bool has_stored_space(const struct lease *lease)
{
    return lease->is_loaded && journal_is_stored(&lease->space_host->journal);
}

void lease_end(struct lease *lease, enum lease_fate fate)
{
    if (!is_held(lease))
        return;
    lease_renew(lease);
    stop_loading(lease);
    space_host_withdraw(lease->space_host);
    if (has_stored_space(lease))
        space_host_need_batch(lease->space_host);
    lease->state = LEASE_ENDING;
    lease->fate = fate;
    lease->idle_until_ns = TIME_NEVER;
}

void lease_note_use(struct lease *lease)
{
    if (!lease || lease->state != LEASE_SERVED)
        return;

    const struct space_host *host = lease->space_host;

    if (host->sessions > host->read_only_sessions || !list_is_empty(&lease->pending_hellos))
        lease->idle_until_ns = TIME_NEVER;
    else if (space_host_is_idle(host))
        lease->idle_until_ns = 0;
    else if (lease->idle_until_ns == TIME_NEVER)
        lease->idle_until_ns = time_add(now_of(lease), lease->service->config->release_after_ns);
    plan_review(lease);
}

void lease_describe_batch(const struct lease *lease, struct batch *batch)
{
    const struct service *service = lease->service;
    const struct space_host *host = lease->space_host;
    bool goes_on = lease->fate == LEASE_RENEWED;

    batch->lease = (struct lease_terms){
        .epoch = lease->claim.epoch,
        .fate = lease->fate,
        .real_ns = time_add(now_of(lease), lease->is_loaded ? host->real_less_boottime_ns
                                                            : lease->real_less_boottime_ns),
        /*
         * The last commit gives the reserved ids back, or each move would put the ids further
         * ahead.
         */
        .id_ceiling = goes_on ? service->committer.meta.id_ceiling : service->core.next_id,
        .figures = lease->is_loaded ? space_host_figures(host) : lease->claim.figures,
    };
    if (buffer_size(&batch->body) == 0)
        batch->number = lease->is_loaded ? host->space->changes.committed : lease->claim.last;
}

/* Forgets the space at once, with all that was not committed. */
static void lose(struct lease *lease, const char *why)
{
    struct result refusal = {0};

    result_refuse(&refusal, STATUS_UNAVAILABLE, "no longer serving the space '%s': %s",
                  lease->space, why);
    log_warning("%s", refusal.message);
    refuse_hellos(lease, &refusal, true);
    fleet_evict_sessions(lease->space_host, &refusal, false);
    lease_free(lease);
}

/* After the commit that ended the lease. */
static void finish(struct lease *lease)
{
    struct result refusal = {0};

    result_refuse(&refusal, lease->fate == LEASE_FORFEITED ? STATUS_SPACE_LOST : STATUS_UNAVAILABLE,
                  "the space '%s' has been released", lease->space);
    if (lease->fate == LEASE_FORFEITED || has_stored_space(lease))
        log_info("%s", refusal.message);
    fleet_evict_sessions(lease->space_host, &refusal, true);
    lease_free(lease);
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
        extend(lease, lease->service->committer.sent_ns);
        lease->was_renewed = true;
        if (lease->state == LEASE_ENDING)
            join_next_commit(lease);
        serve_if_ready(lease);
        space_host_reschedule(lease->space_host);
        lease_note_use(lease);
    }
}

void lease_review(struct lease *lease, int64_t now_ns)
{
    if (now_ns < lease->until_ns) {
        if (now_ns >= lease->idle_until_ns)
            lease_end(lease, LEASE_RETURNED);
        if (now_ns >= lease->retry_ns && lease_is_locked_out(lease))
            join_next_commit(lease);
        if (now_ns >= lease->retry_ns)
            lease->retry_ns = TIME_NEVER;
        plan_review(lease);
    } else if (lease->state == LEASE_BARRED) {
        lease_free(lease);
    } else {
        lose(lease, "its lease could not be renewed in time");
    }
}
