#include "daemon/service/fleet/lease.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/service/fleet/eviction.h"
#include "daemon/service/log.h"
#include "daemon/service/session.h"

#define LOCKED_RETRY_NS (50 * NS_PER_MILLISECOND)

static int64_t now_of(const struct lease *lease)
{
    return service_now(lease->service).real_ns;
}

static void plan_review(const struct lease *lease)
{
    struct fleet *fleet = &lease->service->fleet;

    fleet->review_ns =
        time_min(fleet->review_ns,
                 time_min(lease->until_ns, time_min(lease->idle_until_ns, lease->retry_ns)));
}

/* The store began to count no earlier than `sent_ns`. A tenth is for clocks that differ in rate. */
static void extend(struct lease *lease, int64_t sent_ns)
{
    lease->until_ns = sent_ns + lease->service->fleet.tenant.lease_ns / 10 * 9;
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
    list_init(&lease->wish.link);
    list_init(&lease->greeters);
    list_append(&service->fleet.leases, &lease->link);
    service->fleet.lease_count++;
    fleet_add_wish(&service->fleet, &lease->wish, ERRAND_CLAIM);
    return lease;
}

static void stop_loading(struct lease *lease)
{
    list_remove(&lease->busy_link);
    fleet_withdraw_wish(&lease->service->fleet, &lease->wish);
    intake_end(&lease->intake);
}

static void give_up_realm(struct lease *lease)
{
    stop_loading(lease);
    buffer_free(&lease->locked_out.body);
    lease->locked_out.owner = NULL;
    if (!lease->realm)
        return;
    realm_withdraw(lease->realm);
    storage_forget_realm(lease->realm);
    lease->realm->lease = NULL;
    list_append(&lease->service->fleet.ruins, &lease->realm->link);
    lease->realm = NULL;
}

/* They greet again, and so enter the realm or ask for another lease. */
static void wake_greeters(struct lease *lease)
{
    list_for_each(session, &lease->greeters, struct session, greeter_link) {
        session->waiting = false;
        session_wake(session);
    }
}

static void part_from(struct session *greeter)
{
    list_remove(&greeter->greeter_link);
    greeter->awaited_lease = NULL;
}

void lease_free(struct lease *lease)
{
    give_up_realm(lease);
    wake_greeters(lease);
    list_for_each(session, &lease->greeters, struct session, greeter_link)
        part_from(session);
    list_remove(&lease->link);
    lease->service->fleet.lease_count--;
    free(lease);
}

/* ---- Greetings ------------------------------------------------------------------------------ */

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
        return !session->tenure || session->tenure == lease->claim.tenure ||
               refuse_as_lost(lease, result);
    list_append_once(&lease->greeters, &session->greeter_link);
    session->awaited_lease = lease;
    result->answer.status = STATUS_WAIT;
    return false;
}

void lease_forget_greeter(struct session *session)
{
    struct lease *lease = session->awaited_lease;

    part_from(session);
    if (lease)
        lease_note_use(lease);
}

/* The others are left to ask for themselves. */
static void refuse_greeters(struct lease *lease, const struct result *refusal, bool all)
{
    list_for_each(session, &lease->greeters, struct session, greeter_link) {
        if (all || session->tenure == lease->claim.wanted_tenure) {
            part_from(session);
            eviction_of_greeter(session, refusal);
        }
    }
}

/* ---- Loading -------------------------------------------------------------------------------- */

/* Clients that keep trying would have it loaded again and again. */
static void bar(struct lease *lease, const struct result *refusal)
{
    log_error("%s", refusal->message);
    memcpy(lease->refusal, refusal->message, MESSAGE_SIZE);
    lease->state = LEASE_BARRED;
    refuse_greeters(lease, refusal, true);
    give_up_realm(lease);
}

/* They connect again, and find the real thing. */
static void dismiss_onlookers(const struct lease *lease)
{
    struct service *service = lease->service;
    struct result why;

    result_init(&why);
    result_refuse(&why, STATUS_UNAVAILABLE, "the space '%s' has come to this daemon", lease->space);
    list_for_each(realm, &service->stand_ins, struct realm, link) {
        if (strcmp(realm->name, lease->space) == 0) {
            eviction_in_order(realm, &why);
            list_append(&service->fleet.ruins, &realm->link);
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
    realm_serve(lease->realm);
    dismiss_onlookers(lease);
    wake_greeters(lease);
    realm_reschedule(lease->realm);
}

static void go_on_loading(struct lease *lease, const char *fault)
{
    struct fleet *fleet = &lease->service->fleet;
    struct result refusal;

    list_remove(&lease->busy_link);
    if (fault) {
        result_init(&refusal);
        result_refuse(&refusal, STATUS_UNAVAILABLE,
                      "%s: cannot load the space '%s', at batch %" PRIu64 ": %s",
                      lease->service->storage.name, lease->space, lease->intake.loading.next - 1,
                      fault);
        bar(lease, &refusal);
    } else if (lease->intake.is_done) {
        stop_loading(lease);
        lease->is_loaded = true;
        serve_if_ready(lease);
    } else {
        if (intake_wants_batches(&lease->intake))
            fleet_add_wish(fleet, &lease->wish, ERRAND_FETCH);
        if (intake_has_work(&lease->intake))
            list_append(&fleet->busy, &lease->busy_link);
    }
}

void lease_load_slice(struct lease *lease)
{
    go_on_loading(lease, intake_run_slice(&lease->intake, lease->real_less_boottime_ns));
}

static void start_loading(struct lease *lease)
{
    struct service *service = lease->service;
    const char *fault = intake_start(&lease->intake, service, lease->space, &lease->claim);

    lease->state = LEASE_LOADING;
    lease->realm = lease->intake.loading.realm;
    lease->real_less_boottime_ns = time_subtract(lease->claim.real_ns, now_of(lease));
    if (lease->realm)
        lease->realm->lease = lease;
    storage_adopt_meta(service, &lease->claim.meta);
    extend(lease, service->fleet.sent_ns);
    service->fleet.review_ns = time_min(service->fleet.review_ns, service->fleet.renew_ns);
    if (lease->realm)
        lease_renew(lease);
    go_on_loading(lease, fault);
}

void lease_describe_errand(const struct lease *lease, struct errand *errand)
{
    memcpy(errand->space, lease->space, sizeof errand->space);
    errand->claim = (struct claim){lease->claim.wanted_tenure, .real_ns = now_of(lease)};
    errand->fetch = (struct fetch){.from = lease->intake.unfetched, .last = lease->intake.last};
}

/* Returns false with what its greeters are to be told. */
static bool check_errand(const struct lease *lease, const struct errand *errand,
                         struct result *refusal)
{
    if (errand->failed)
        return REFUSE(refusal, STATUS_UNAVAILABLE, "%s", errand->message);
    if (errand->kind == ERRAND_CLAIM && errand->claim.outcome == CLAIM_HELD)
        return REFUSE(refusal, STATUS_UNAVAILABLE, "the space '%s' is served by %s", lease->space,
                      errand->claim.owner);
    return errand->kind != ERRAND_CLAIM || errand->claim.outcome == CLAIM_GRANTED ||
           refuse_as_lost(lease, refusal);
}

void lease_note_errand(struct lease *lease, struct errand *errand)
{
    struct result refusal;

    result_init(&refusal);
    if (!check_errand(lease, errand, &refusal)) {
        refuse_greeters(lease, &refusal, errand->failed);
        if (errand->fetch.damaged)
            bar(lease, &refusal);
        else if (errand->kind == ERRAND_FETCH)
            lease_end(lease, LEASE_RETURNED);
        else
            lease_free(lease);
    } else if (errand->kind == ERRAND_CLAIM) {
        lease->claim = errand->claim;
        start_loading(lease);
    } else {
        intake_add(&lease->intake, &errand->fetch);
        go_on_loading(lease, NULL);
    }
}

/* ---- Holding and ending --------------------------------------------------------------------- */

static bool is_held(const struct lease *lease)
{
    return lease->state == LEASE_LOADING || lease->state == LEASE_SERVED;
}

static void join_next_commit(const struct lease *lease)
{
    list_append_once(&lease->service->storage.dirty, &lease->realm->dirty_link);
}

void lease_renew(struct lease *lease)
{
    if (is_held(lease))
        join_next_commit(lease);
}

static bool has_stored_space(const struct lease *lease)
{
    return lease->is_loaded && journal_is_stored(&lease->realm->journal);
}

void lease_end(struct lease *lease, enum lease_fate fate)
{
    if (!is_held(lease))
        return;
    lease_renew(lease);
    stop_loading(lease);
    realm_withdraw(lease->realm);
    if (has_stored_space(lease))
        realm_need_batch(lease->realm);
    lease->state = LEASE_ENDING;
    lease->fate = fate;
    lease->idle_until_ns = TIME_NEVER;
}

void lease_note_use(struct lease *lease)
{
    const struct realm *realm = lease->realm;

    if (lease->state != LEASE_SERVED)
        return;
    if (realm->sessions > realm->onlookers || !list_is_empty(&lease->greeters))
        lease->idle_until_ns = TIME_NEVER;
    else if (realm_is_idle(realm))
        lease->idle_until_ns = 0;
    else if (lease->idle_until_ns == TIME_NEVER)
        lease->idle_until_ns = time_add(now_of(lease), lease->service->config->release_after_ns);
    plan_review(lease);
}

void lease_describe_batch(const struct lease *lease, struct batch *batch)
{
    const struct service *service = lease->service;
    const struct realm *realm = lease->realm;
    bool goes_on = lease->fate == LEASE_RENEWED;

    batch->lease = (struct lease_terms){
        .epoch = lease->claim.epoch,
        .fate = lease->fate,
        .real_ns = time_add(now_of(lease), lease->is_loaded ? realm->real_less_boottime_ns
                                                            : lease->real_less_boottime_ns),
        /* What was reserved is given back, or each move would put the ids further ahead. */
        .id_ceiling = goes_on ? service->storage.meta.id_ceiling : service->core.next_id,
        .figures = lease->is_loaded ? realm_figures(realm) : lease->claim.figures,
    };
    if (buffer_size(&batch->body) == 0)
        batch->number = lease->is_loaded ? realm->space->changes.committed : lease->claim.last;
}

static void lose(struct lease *lease, const char *why)
{
    struct result refusal;

    result_init(&refusal);
    result_refuse(&refusal, STATUS_UNAVAILABLE, "no longer serving the space '%s': %s",
                  lease->space, why);
    log_warning("%s", refusal.message);
    refuse_greeters(lease, &refusal, true);
    eviction_at_once(lease->realm, &refusal);
    lease_free(lease);
}

static void finish(struct lease *lease)
{
    struct result refusal;

    result_init(&refusal);
    result_refuse(&refusal, lease->fate == LEASE_FORFEITED ? STATUS_SPACE_LOST : STATUS_UNAVAILABLE,
                  "the space '%s' has been released", lease->space);
    if (lease->fate == LEASE_FORFEITED || has_stored_space(lease))
        log_info("%s", refusal.message);
    eviction_in_order(lease->realm, &refusal);
    lease_free(lease);
}

void lease_note_committed(struct lease *lease, struct batch *batch, int64_t sent_ns)
{
    const struct lease_terms *terms = &batch->lease;

    lease->retry_ns = TIME_NEVER;
    if (terms->outcome == LEASE_LOCKED) {
        lease->locked_out = *batch;
        batch->body = (struct buffer){0};
        list_remove(&lease->realm->dirty_link);
        lease->retry_ns = now_of(lease) + LOCKED_RETRY_NS;
        plan_review(lease);
    } else if (terms->outcome == LEASE_LOST) {
        lose(lease, "the store has given it to another daemon, or has lost its latest commits");
    } else if (terms->fate != LEASE_RENEWED) {
        finish(lease);
    } else {
        extend(lease, sent_ns);
        lease->was_renewed = true;
        if (lease->state == LEASE_ENDING)
            join_next_commit(lease);
        serve_if_ready(lease);
        realm_reschedule(lease->realm);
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
