#include "daemon/service/committer.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/service/fleet/lease.h"
#include "daemon/service/log.h"
#include "daemon/service/service.h"
#include "daemon/service/session.h"

#define RETRY_NS (200 * NS_PER_MILLISECOND)

void committer_init(struct committer *committer, uint64_t store_id)
{
    *committer = (struct committer){
        .name = "none",
        .limits = {.uncommitted_bytes = 8 << 20,
                   .slack_bytes = 1 << 20,
                   .patience_ns = 3 * NS_PER_SECOND,
                   .compaction_steps = 256},
        .meta.store_id = store_id,
    };
    disk_budget_init(&committer->disk_budget);
    list_init(&committer->dirty);
}

static void clear_commit(struct commit *commit)
{
    for (size_t i = 0; i < commit->count; i++)
        buffer_free(&commit->batches[i].body);
    free(commit->batches);
    buffer_free(&commit->backup.data);
    *commit = (struct commit){0};
}

void committer_free(struct committer *committer)
{
    struct space_host *half_loaded = committer->space_load.space_host;

    space_load_end(&committer->space_load);
    if (half_loaded)
        space_host_free(half_loaded);
    clear_commit(&committer->commit);
}

void committer_fail(struct committer *committer, const char *why)
{
    if (why && !committer->failure[0])
        snprintf(committer->failure, sizeof committer->failure, "%s", why);
}

/* ---- A full disk ---------------------------------------------------------------------------- */

/*
 * If the level of the disk's room has changed: tells the operator, and lets each space act on it.
 */
static void review_room(struct service *service)
{
    struct committer *committer = &service->committer;
    bool low = !committer_has_room(committer, true);
    bool holds_fires = !committer_has_room(committer, false);

    if (!committer->disk_budget.has_changed)
        return;
    committer->disk_budget.has_changed = false;
    if (low && !committer->low)
        log_warning("the store's disk is full: refusing requests that add durable data until "
                    "things have ended, or %" PRId64 " MiB more are free",
                    (disk_budget_shortfall(&committer->disk_budget) >> 20) + 1);
    if (holds_fires && !committer->holds_fires)
        log_warning("the store's disk has no room for a compaction: durable timers wait to fire");
    if (!holds_fires && committer->holds_fires)
        log_info("durable timers fire again");
    if (!low && committer->low)
        log_info("the store's disk has room again");
    committer->low = low;
    committer->holds_fires = holds_fires;
    if (holds_fires && committer->backup.restart)
        backup_refuse_for_room(committer);
    list_for_each(host, &service->space_hosts, struct space_host, link) {
        jobs_retry_waiting(host->space);
        space_host_reschedule(host);
    }
}

/* ---- Committing ----------------------------------------------------------------------------- */

void committer_mark_time(struct service *service)
{
    struct moment now = service_now(service);

    list_for_each(host, &service->space_hosts, struct space_host, link) {
        space_host_set_time(host, now);
        if (space_host_has_store(host) && journal_is_stored(&host->journal))
            space_host_need_batch(host);
        space_host_reschedule(host);
    }
}

static void seal(struct space_host *host, struct moment now, struct batch *batch)
{
    struct service *service = host->service;

    space_host_set_time(host, now);

    struct mark mark = {host->space->now, service->time.boot, host->real_less_boottime_ns};

    journal_seal(&host->journal, &mark, space_host_is_idle(host), batch);
    host->may_need_heartbeat = !list_is_empty(&host->space->clocks.freezing);
    /* The change has been made and cannot be undone, so the log would be wrong from here on. */
    if (host->journal.no_memory)
        committer_fail(&service->committer, "there is no memory to record a change");
}

/*
 * Fills in a dirty space's part of the commit. With a lease, that may be a renewal without records.
 */
static void take_batch(struct space_host *host, struct moment now, struct batch *batch)
{
    list_remove(&host->dirty_link);
    if (lease_is_locked_out(host->lease)) {
        *batch = host->lease->locked_out;
        host->lease->locked_out = (struct batch){0};
        return;
    }
    *batch = (struct batch){.owner = host};
    memcpy(batch->space, host->name, sizeof batch->space);
    if (!host->lease || (host->lease->is_loaded && host->journal.dirty))
        seal(host, now, batch);
    if (host->lease)
        lease_describe_batch(host->lease, batch);
}

/* Builds the next commit. Returns false without memory, having changed nothing that matters. */
static bool gather(struct service *service, struct moment now)
{
    struct committer *committer = &service->committer;
    struct commit *commit = &committer->commit;
    size_t count = 0;

    id_reserve_leap(service, now);
    if (id_reserve_is_due(service))
        leases_renew_all(service);
    list_for_each(host, &committer->dirty, struct space_host, dirty_link)
        count++;
    commit->batches = malloc((count + 1) * sizeof *commit->batches);
    committer->no_memory = !commit->batches;
    if (committer->no_memory) {
        committer->retry_ns = now.real_ns + RETRY_NS;
        return false;
    }
    id_reserve_update(service, now);
    list_for_each(host, &committer->dirty, struct space_host, dirty_link)
        take_batch(host, now, &commit->batches[commit->count++]);
    committer->meta.forgotten_id = service->core.forgotten_id;
    commit->meta = committer->meta;
    if (backup_has_step(service)) {
        commit->backup = committer->backup;
        committer->backup = (struct backup_step){0};
    }
    return true;
}

int64_t committer_next_commit(const struct committer *committer)
{
    bool retries = committer->state == COMMIT_TO_REPEAT ||
                   (committer->state == COMMIT_NONE && (committer->low || committer->no_memory));

    return retries ? committer->retry_ns : TIME_NEVER;
}

void committer_forget_space_host(struct space_host *host)
{
    struct commit *commit = &host->service->committer.commit;

    list_remove(&host->dirty_link);
    for (size_t i = 0; i < commit->count; i++) {
        if (commit->batches[i].owner == host)
            commit->batches[i].owner = NULL;
    }
}

/* Leaves out of a repeated commit the batches of spaces that have been given up since. */
static void drop_forgotten_batches(struct commit *commit)
{
    size_t kept = 0;

    for (size_t i = 0; i < commit->count; i++) {
        if (commit->batches[i].owner)
            commit->batches[kept++] = commit->batches[i];
        else
            buffer_free(&commit->batches[i].body);
    }
    commit->count = kept;
}

struct commit *committer_take_commit(struct service *service)
{
    struct committer *committer = &service->committer;

    review_room(service);

    bool has_news =
        !list_is_empty(&committer->dirty) || id_reserve_is_due(service) || backup_has_step(service);

    if (!committer->in_use || committer->state == COMMIT_UNDER_WAY ||
        (!has_news && committer_next_commit(committer) == TIME_NEVER))
        return NULL;

    struct moment now = service_now(service);

    if ((committer->state == COMMIT_TO_REPEAT || !has_news) && now.real_ns < committer->retry_ns)
        return NULL;
    if ((committer->state == COMMIT_NONE && !gather(service, now)) || committer->failure[0])
        return NULL;
    drop_forgotten_batches(&committer->commit);
    committer->state = COMMIT_UNDER_WAY;
    committer->sent_ns = now.real_ns;
    return &committer->commit;
}

void committer_note_presence(struct committer *committer, const char *cause)
{
    if (cause && !committer->is_away)
        log_warning("%s; trying again", cause);
    if (!cause && committer->is_away)
        log_info("the store answers again");
    committer->is_away = cause != NULL;
}

static void note_committed(struct space_host *host, struct batch *batch)
{
    struct lease *lease = host->lease; /* a host without one may be freed below */

    if (buffer_size(&batch->body) > 0 && batch->lease.outcome == LEASE_HELD) {
        journal_note_committed(&host->journal, batch);
        list_for_each(session, &host->commit_waiting, struct session, reply.waiting_link)
            session_release_replies(session);
        space_host_reschedule(host);
    }
    if (lease)
        lease_note_committed(lease, batch);
}

void committer_note_outcome(struct service *service, struct commit *commit)
{
    struct committer *committer = &service->committer;
    int64_t now_ns = service_now(service).real_ns;

    assert(committer->state == COMMIT_UNDER_WAY && commit == &committer->commit);
    if (commit->outcome == COMMIT_FAILED) {
        committer_fail(committer, commit->message);
        return;
    }
    committer->state = commit->outcome == COMMIT_DONE ? COMMIT_NONE : COMMIT_TO_REPEAT;
    committer->no_memory = commit->outcome == COMMIT_NO_MEMORY;
    committer->retry_ns = now_ns + RETRY_NS;
    if (committer->no_memory)
        return;
    disk_budget_note_report(&committer->disk_budget, commit);
    /* A compaction that did not fit may do so now, although the level is the same. */
    if (committer->low && now_ns >= committer->review_ns) {
        committer->review_ns = now_ns + RETRY_NS;
        committer->disk_budget.has_changed = true;
    }
    if (commit->count > 0)
        committer_note_presence(committer, commit->outcome == COMMIT_AWAY ? commit->message : NULL);
    if (commit->outcome == COMMIT_DONE) {
        for (size_t i = 0; i < commit->count; i++) {
            if (commit->batches[i].owner)
                note_committed(commit->batches[i].owner, &commit->batches[i]);
        }
        backup_note_commit(committer, commit);
        clear_commit(commit);
    }
    review_room(service);
}
