#include "daemon/service/committer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/service/access.h"
#include "daemon/service/fleet/lease.h"
#include "daemon/service/log.h"
#include "daemon/service/reply/reply.h"
#include "daemon/store/reader.h"

/*
 * Ids never overtake the id clock, which is the date in microseconds plus the store's lead, and
 * every start goes on from that clock. So even a restored store is above all ids given out since
 * its backup.
 *
 * In case the date is set back, ids are also reserved ahead, and again when half are used, so that
 * none waits for the disk. A crash skips the rest. Reserving stops at the clock if it can; for what
 * it must take beyond that, the next start waits.
 */
#define IDS_RESERVED_MAX (INT64_C(1) << 22)
#define IDS_RESERVED_MIN (COMMITTER_ID_WAIT_NS / 1000)
/* As far ahead as space_check_id lets an import be. Wild dates cannot use the ids up. */
#define ID_LEAD_MAX ((int64_t)(ID_CEILING / 16))
#define RETRY_NS (200 * NS_PER_MILLISECOND)
#define NO_ROOM_FOR_BACKUP "the store's disk has no room for a copy"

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

static void fail(struct committer *committer, const char *why)
{
    if (!committer->failure[0])
        snprintf(committer->failure, sizeof committer->failure, "%s", why);
}

/* ---- Loading -------------------------------------------------------------------------------- */

static const char *finish_space(struct space_load *space_load)
{
    struct space_host *space_host = space_load->space_host;

    if (!space_host)
        return NULL;

    struct committer *committer = &space_host->service->committer;

    committer->last_stored_ns =
        time_max(committer->last_stored_ns, replay_mark(space_load->replay)->time.wall_ns);
    space_load_resume_time(space_load, space_load_guess_offset(space_load));

    const char *fault = replay_finish(space_load->replay);

    if (fault)
        return fault;
    journal_resume(&space_host->journal, &space_load->bookmark);
    space_load_end(space_load);
    space_host_serve(space_host);
    space_host_reschedule(space_host);
    return NULL;
}

static const char *load_part(void *context, const struct batch_part *part)
{
    struct service *service = context;
    struct space_load *space_load = &service->committer.space_load;
    const char *fault = NULL;

    if ((!space_load->space_host || strcmp(space_load->space_host->name, part->space) != 0) &&
        ((fault = finish_space(space_load)) ||
         (fault = space_load_start(space_load, service, part->space, part->number))))
        return fault;
    if (part->is_first)
        space_load_count_batch(space_load, part->batch_size);
    bookmark_follow(&space_load->bookmark, &part->run, part->number,
                    space_load->bytes - part->batch_size);
    return replay_run(space_load->replay, &part->run);
}

static int64_t read_id_clock(const struct committer *committer, struct moment now)
{
    return time_max(now.wall_ns / 1000, 0) + (int64_t)committer->meta.id_lead;
}

static void skip_ids(struct core *core, uint64_t next_id)
{
    if (core->next_id < next_id)
        core->next_id = next_id;
}

void committer_adopt_meta(struct service *service, const struct store_meta *stored)
{
    struct committer *committer = &service->committer;
    struct core *core = &service->core;

    /* A backup has none, and keeps the random one that a new store gets. */
    if (stored->store_id)
        committer->meta.store_id = stored->store_id;
    if (committer->meta.id_lead < stored->id_lead) {
        committer->meta.id_lead = stored->id_lead;
        skip_ids(core, (uint64_t)read_id_clock(committer, service_now(service)));
    }
    skip_ids(core, stored->id_ceiling);
    if (core->forgotten_id < stored->forgotten_id)
        core->forgotten_id = stored->forgotten_id;
}

int64_t committer_id_wait(const struct service *service)
{
    int64_t ahead =
        (int64_t)service->core.next_id - read_id_clock(&service->committer, service_now(service));

    return ahead > 0 && ahead <= IDS_RESERVED_MIN ? ahead * 1000 : 0;
}

bool committer_load(struct service *service, struct store *store, const char *name)
{
    struct committer *committer = &service->committer;
    struct store_meta stored;
    bool loaded = store_read(store, &stored, load_part, service);
    const char *fault = loaded ? finish_space(&committer->space_load) : NULL;

    if (!loaded)
        fail(committer, store->message);
    if (fault)
        snprintf(committer->failure, sizeof committer->failure, "%.200s: %s in space '%s': %.400s",
                 name, store_verdict(fault), committer->space_load.space_host->name, fault);
    if (!loaded || fault)
        return false;
    committer_adopt_meta(service, &stored);
    committer->is_new = stored.store_id == 0 && stored.id_ceiling == 0;
    committer->in_use = true;
    committer->name = name;
    return true;
}

/* ---- A full disk ---------------------------------------------------------------------------- */

/* The compactions that it waits for may never fit. */
static void refuse_waiting_backup(struct committer *committer)
{
    struct session *session = committer->backup_session;

    committer_forget_session(session);
    reply_backup(session, &(struct backup_step){.failed = true}, NO_ROOM_FOR_BACKUP);
}

/* After the room's level has changed: tells the operator, and lets each space act on it. */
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
        refuse_waiting_backup(committer);
    list_for_each(space_host, &service->space_hosts, struct space_host, link) {
        jobs_retry_waiting(space_host->space);
        space_host_reschedule(space_host);
    }
}

static void note_room(struct service *service, const struct commit *commit)
{
    struct committer *committer = &service->committer;
    int64_t now_ns = service_now(service).real_ns;

    committer->retry_ns = now_ns + RETRY_NS;
    disk_budget_note_report(&committer->disk_budget, commit);
    /* A compaction that did not fit may do so now, although the level is the same. */
    if (committer->low && now_ns >= committer->review_ns) {
        committer->review_ns = now_ns + RETRY_NS;
        committer->disk_budget.has_changed = true;
    }
}

/* ---- Committing ----------------------------------------------------------------------------- */

void committer_mark_time(struct service *service)
{
    struct moment now = service_now(service);

    list_for_each(space_host, &service->space_hosts, struct space_host, link) {
        space_host_set_time(space_host, now);
        if (space_host_has_store(space_host) && journal_is_stored(&space_host->journal))
            space_host_need_batch(space_host);
        space_host_reschedule(space_host);
    }
}

static bool needs_more_ids(const struct service *service)
{
    return service->committer.stopping ||
           service->core.next_id >= service->committer.reserve_again_id;
}

static void reserve_ids(struct service *service, struct moment now)
{
    struct committer *committer = &service->committer;
    uint64_t next_id = service->core.next_id;
    int64_t behind = read_id_clock(committer, now) - (int64_t)next_id;
    uint64_t count = (uint64_t)time_max(IDS_RESERVED_MIN, time_min(behind, IDS_RESERVED_MAX));

    committer->meta.id_ceiling = next_id + (committer->stopping ? 0 : count);
    committer->reserve_again_id = next_id + count / 2;
}

/* If the date has been set back, or ids were imported from a host whose date was ahead. */
static void raise_id_lead(struct committer *committer, struct moment now)
{
    int64_t ahead =
        (int64_t)committer->meta.id_ceiling - IDS_RESERVED_MIN - read_id_clock(committer, now);

    if (ahead > 0)
        committer->meta.id_lead =
            (uint64_t)time_min((int64_t)committer->meta.id_lead + ahead, ID_LEAD_MAX);
}

static void seal(struct space_host *space_host, struct moment now, struct batch *batch)
{
    struct service *service = space_host->service;

    space_host_set_time(space_host, now);

    struct mark mark = {space_host->space->now, service->time.boot,
                        space_host->real_less_boottime_ns};

    journal_seal(&space_host->journal, &mark, space_host_is_idle(space_host), batch);
    space_host->may_need_heartbeat = !list_is_empty(&space_host->space->clocks.freezing);
    /* Memory is ahead of the log, and nothing can be undone. */
    if (space_host->journal.no_memory)
        fail(&service->committer, "there is no memory to record a change");
}

static void take_batch(struct space_host *space_host, struct moment now, struct batch *batch)
{
    list_remove(&space_host->dirty_link);
    if (lease_is_locked_out(space_host->lease)) {
        *batch = space_host->lease->locked_out;
        space_host->lease->locked_out = (struct batch){0};
        return;
    }
    *batch = (struct batch){.owner = space_host};
    memcpy(batch->space, space_host->name, sizeof batch->space);
    if (!space_host->lease || (space_host->lease->is_loaded && space_host->journal.dirty))
        seal(space_host, now, batch);
    if (space_host->lease)
        lease_describe_batch(space_host->lease, batch);
}

/* A new backup waits for the compactions that rid the logs of what has ended. */
static bool has_backup_step(const struct service *service)
{
    const struct backup_step *step = &service->committer.backup;

    if (!step->restart)
        return step->wanted || step->discard;
    list_for_each(space_host, &service->space_hosts, struct space_host, link) {
        if (journal_owes_compaction(&space_host->journal))
            return false;
    }
    return true;
}

static bool gather(struct service *service, struct moment now)
{
    struct committer *committer = &service->committer;
    struct commit *commit = &committer->commit;
    size_t count = 0;

    if (needs_more_ids(service))
        fleet_renew_all(service);
    list_for_each(space_host, &committer->dirty, struct space_host, dirty_link)
        count++;
    commit->batches = malloc((count + 1) * sizeof *commit->batches);
    committer->no_memory = !commit->batches;
    if (committer->no_memory) {
        committer->retry_ns = now.real_ns + RETRY_NS;
        return false;
    }
    if (needs_more_ids(service))
        reserve_ids(service, now);
    raise_id_lead(committer, now);
    list_for_each(space_host, &committer->dirty, struct space_host, dirty_link)
        take_batch(space_host, now, &commit->batches[commit->count++]);
    committer->meta.forgotten_id = service->core.forgotten_id;
    commit->meta = committer->meta;
    if (has_backup_step(service)) {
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

void committer_forget_space_host(struct space_host *space_host)
{
    struct commit *commit = &space_host->service->committer.commit;

    list_remove(&space_host->dirty_link);
    for (size_t i = 0; i < commit->count; i++) {
        if (commit->batches[i].owner == space_host)
            commit->batches[i].owner = NULL;
    }
}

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
        !list_is_empty(&committer->dirty) || needs_more_ids(service) || has_backup_step(service);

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

static void note_committed(struct space_host *space_host, struct batch *batch)
{
    struct lease *lease = space_host->lease;

    if (buffer_size(&batch->body) > 0 && batch->lease.outcome == LEASE_HELD) {
        journal_note_committed(&space_host->journal, batch);
        list_for_each(session, &space_host->commit_waiting, struct session, reply.waiting_link)
            session_release_replies(session);
        space_host_reschedule(space_host);
    }
    if (lease)
        lease_note_committed(lease, batch, lease->service->committer.sent_ns);
}

static void answer_backup(struct committer *committer, const struct commit *commit)
{
    struct session *session = committer->backup_session;

    /* The session that asked may have gone, and another have begun. */
    if (!commit->backup.wanted || !session || committer->backup.wanted || !session->awaits_store)
        return;
    if (commit->backup.failed || commit->backup.last)
        committer->backup_session = NULL;
    reply_backup(session, &commit->backup, commit->message);
}

static void finish_commit(struct committer *committer, struct commit *commit)
{
    for (size_t i = 0; i < commit->count; i++) {
        if (commit->batches[i].owner)
            note_committed(commit->batches[i].owner, &commit->batches[i]);
    }
    answer_backup(committer, commit);
    clear_commit(commit);
}

void committer_note_outcome(struct service *service, struct commit *commit)
{
    struct committer *committer = &service->committer;

    if (commit->outcome == COMMIT_FAILED) {
        fail(committer, commit->message);
        return;
    }
    committer->state = commit->outcome == COMMIT_DONE ? COMMIT_NONE : COMMIT_TO_REPEAT;
    committer->no_memory = commit->outcome == COMMIT_NO_MEMORY;
    if (committer->no_memory) {
        committer->retry_ns = service_now(service).real_ns + RETRY_NS;
        return;
    }
    note_room(service, commit);
    if (commit->count > 0)
        committer_note_presence(committer, commit->outcome == COMMIT_AWAY ? commit->message : NULL);
    if (commit->outcome == COMMIT_DONE)
        finish_commit(committer, commit);
    review_room(service);
}

/* ---- Backups -------------------------------------------------------------------------------- */

static void compact_all(struct service *service)
{
    list_for_each(space_host, &service->space_hosts, struct space_host, link) {
        journal_demand_compaction(&space_host->journal);
        space_host_reschedule(space_host);
    }
}

bool committer_ask_for_backup(struct session *session, bool restart, uint64_t offset,
                              struct result *result)
{
    struct committer *committer = &session->service->committer;

    if (!access_is_privileged(session))
        return REFUSE(result, STATUS_DENIED, "a backup is for root and the daemon's own user");
    if (!committer->in_use)
        return REFUSE(result, STATUS_UNAVAILABLE, "the daemon has no store to back up");
    if (fleet_is_joined(&session->service->fleet))
        return REFUSE(result, STATUS_UNSUPPORTED,
                      "a store in PostgreSQL is backed up with pg_dump");
    if (committer->backup_session && committer->backup_session != session)
        return REFUSE(result, STATUS_UNAVAILABLE, "another client is making a backup");
    if (!restart && !committer->backup_session)
        return REFUSE(result, STATUS_UNAVAILABLE, "the backup was cut short");
    if (restart && committer->disk_budget.level == DISK_EXHAUSTED)
        return REFUSE(result, STATUS_UNAVAILABLE, NO_ROOM_FOR_BACKUP);
    if (restart)
        compact_all(session->service);
    committer->backup_session = session;
    committer->backup = (struct backup_step){.wanted = true, .restart = restart, .offset = offset};
    return true;
}

void committer_forget_session(struct session *session)
{
    struct committer *committer = &session->service->committer;

    if (committer->backup_session == session) {
        committer->backup_session = NULL;
        committer->backup = (struct backup_step){.discard = true};
    }
}
