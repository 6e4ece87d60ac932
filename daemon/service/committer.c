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
#define IDS_RESERVED_MIN (STORAGE_ID_WAIT_NS / 1000)
/* As far ahead as space_check_id lets an import be. Wild dates cannot use the ids up. */
#define ID_LEAD_MAX ((int64_t)(ID_CEILING / 16))
#define RETRY_NS (200 * NS_PER_MILLISECOND)
#define NO_ROOM_FOR_BACKUP "the store's disk has no room for a copy"

void storage_init(struct storage *storage, uint64_t store_id)
{
    *storage = (struct storage){
        .name = "none",
        .limits = {.uncommitted_bytes = 8 << 20,
                   .slack_bytes = 1 << 20,
                   .patience_ns = 3 * NS_PER_SECOND,
                   .compaction_steps = 256},
        .meta.store_id = store_id,
    };
    room_init(&storage->room);
    list_init(&storage->dirty);
}

static void clear_commit(struct commit *commit)
{
    for (size_t i = 0; i < commit->count; i++)
        buffer_free(&commit->batches[i].body);
    free(commit->batches);
    buffer_free(&commit->backup.data);
    *commit = (struct commit){0};
}

void storage_free(struct storage *storage)
{
    struct realm *half_loaded = storage->loading.realm;

    loading_end(&storage->loading);
    if (half_loaded)
        realm_free(half_loaded);
    clear_commit(&storage->commit);
}

static void fail(struct storage *storage, const char *why)
{
    if (!storage->failure[0])
        snprintf(storage->failure, sizeof storage->failure, "%s", why);
}

/* ---- Loading -------------------------------------------------------------------------------- */

static const char *finish_space(struct loading *loading)
{
    struct realm *realm = loading->realm;

    if (!realm)
        return NULL;

    struct storage *storage = &realm->service->storage;

    storage->last_stored_ns =
        time_max(storage->last_stored_ns, replay_mark(loading->replay)->time.wall_ns);
    loading_resume_time(loading, loading_guess_offset(loading));

    const char *fault = replay_finish(loading->replay);

    if (fault)
        return fault;
    journal_resume(&realm->journal, &loading->bookmark);
    loading_end(loading);
    realm_serve(realm);
    realm_reschedule(realm);
    return NULL;
}

static const char *load_part(void *context, const struct batch_part *part)
{
    struct service *service = context;
    struct loading *loading = &service->storage.loading;
    const char *fault = NULL;

    if ((!loading->realm || strcmp(loading->realm->name, part->space) != 0) &&
        ((fault = finish_space(loading)) ||
         (fault = loading_start(loading, service, part->space, part->number))))
        return fault;
    if (part->is_first)
        loading_count_batch(loading, part->batch_size);
    bookmark_follow(&loading->bookmark, &part->run, part->number,
                    loading->bytes - part->batch_size);
    return replay_run(loading->replay, &part->run);
}

static int64_t read_id_clock(const struct storage *storage, struct moment now)
{
    return time_max(now.wall_ns / 1000, 0) + (int64_t)storage->meta.id_lead;
}

static void skip_ids(struct core *core, uint64_t next_id)
{
    if (core->next_id < next_id)
        core->next_id = next_id;
}

void storage_adopt_meta(struct service *service, const struct store_meta *stored)
{
    struct storage *storage = &service->storage;
    struct core *core = &service->core;

    /* A backup has none, and keeps the random one that a new store gets. */
    if (stored->store_id)
        storage->meta.store_id = stored->store_id;
    if (storage->meta.id_lead < stored->id_lead) {
        storage->meta.id_lead = stored->id_lead;
        skip_ids(core, (uint64_t)read_id_clock(storage, service_now(service)));
    }
    skip_ids(core, stored->id_ceiling);
    if (core->forgotten_id < stored->forgotten_id)
        core->forgotten_id = stored->forgotten_id;
}

int64_t storage_id_wait(const struct service *service)
{
    int64_t ahead =
        (int64_t)service->core.next_id - read_id_clock(&service->storage, service_now(service));

    return ahead > 0 && ahead <= IDS_RESERVED_MIN ? ahead * 1000 : 0;
}

bool storage_load(struct service *service, struct store *store, const char *name)
{
    struct storage *storage = &service->storage;
    struct store_meta stored;
    bool loaded = store_read(store, &stored, load_part, service);
    const char *fault = loaded ? finish_space(&storage->loading) : NULL;

    if (!loaded)
        fail(storage, store->message);
    if (fault)
        snprintf(storage->failure, sizeof storage->failure, "%.200s: %s in space '%s': %.400s",
                 name, store_verdict(fault), storage->loading.realm->name, fault);
    if (!loaded || fault)
        return false;
    storage_adopt_meta(service, &stored);
    storage->is_new = stored.store_id == 0 && stored.id_ceiling == 0;
    storage->in_use = true;
    storage->name = name;
    return true;
}

/* ---- A full disk ---------------------------------------------------------------------------- */

/* The compactions that it waits for may never fit. */
static void refuse_waiting_backup(struct storage *storage)
{
    struct session *session = storage->backup_session;

    storage_forget_session(session);
    reply_backup(session, &(struct backup_step){.failed = true}, NO_ROOM_FOR_BACKUP);
}

/* After the room's level has changed: tells the operator, and lets each space act on it. */
static void review_room(struct service *service)
{
    struct storage *storage = &service->storage;
    bool low = !storage_has_room(storage, true);
    bool holds_fires = !storage_has_room(storage, false);

    if (!storage->room.has_changed)
        return;
    storage->room.has_changed = false;
    if (low && !storage->low)
        log_warning("the store's disk is full: refusing requests that add durable data until "
                    "things have ended, or %" PRId64 " MiB more are free",
                    (room_shortfall(&storage->room) >> 20) + 1);
    if (holds_fires && !storage->holds_fires)
        log_warning("the store's disk has no room for a compaction: durable timers wait to fire");
    if (!holds_fires && storage->holds_fires)
        log_info("durable timers fire again");
    if (!low && storage->low)
        log_info("the store's disk has room again");
    storage->low = low;
    storage->holds_fires = holds_fires;
    if (holds_fires && storage->backup.restart)
        refuse_waiting_backup(storage);
    list_for_each(realm, &service->realms, struct realm, link) {
        jobs_retry_waiting(realm->space);
        realm_reschedule(realm);
    }
}

static void note_room(struct service *service, const struct commit *commit)
{
    struct storage *storage = &service->storage;
    int64_t now_ns = service_now(service).real_ns;

    storage->retry_ns = now_ns + RETRY_NS;
    room_note_report(&storage->room, commit);
    /* A compaction that did not fit may do so now, although the level is the same. */
    if (storage->low && now_ns >= storage->review_ns) {
        storage->review_ns = now_ns + RETRY_NS;
        storage->room.has_changed = true;
    }
}

/* ---- Committing ----------------------------------------------------------------------------- */

void storage_mark_time(struct service *service)
{
    struct moment now = service_now(service);

    list_for_each(realm, &service->realms, struct realm, link) {
        realm_set_time(realm, now);
        if (realm_has_store(realm) && journal_is_stored(&realm->journal))
            realm_need_batch(realm);
        realm_reschedule(realm);
    }
}

static bool needs_more_ids(const struct service *service)
{
    return service->storage.stopping || service->core.next_id >= service->storage.reserve_again_id;
}

static void reserve_ids(struct service *service, struct moment now)
{
    struct storage *storage = &service->storage;
    uint64_t next_id = service->core.next_id;
    int64_t behind = read_id_clock(storage, now) - (int64_t)next_id;
    uint64_t count = (uint64_t)time_max(IDS_RESERVED_MIN, time_min(behind, IDS_RESERVED_MAX));

    storage->meta.id_ceiling = next_id + (storage->stopping ? 0 : count);
    storage->reserve_again_id = next_id + count / 2;
}

/* If the date has been set back, or ids were imported from a host whose date was ahead. */
static void raise_id_lead(struct storage *storage, struct moment now)
{
    int64_t ahead =
        (int64_t)storage->meta.id_ceiling - IDS_RESERVED_MIN - read_id_clock(storage, now);

    if (ahead > 0)
        storage->meta.id_lead =
            (uint64_t)time_min((int64_t)storage->meta.id_lead + ahead, ID_LEAD_MAX);
}

static void seal(struct realm *realm, struct moment now, struct batch *batch)
{
    struct service *service = realm->service;

    realm_set_time(realm, now);

    struct mark mark = {realm->space->now, service->time.boot, realm->real_less_boottime_ns};

    journal_seal(&realm->journal, &mark, realm_is_idle(realm), batch);
    realm->may_need_heartbeat = !list_is_empty(&realm->space->freezing);
    /* Memory is ahead of the log, and nothing can be undone. */
    if (realm->journal.no_memory)
        fail(&service->storage, "there is no memory to record a change");
}

static void take_batch(struct realm *realm, struct moment now, struct batch *batch)
{
    list_remove(&realm->dirty_link);
    if (lease_is_locked_out(realm->lease)) {
        *batch = realm->lease->locked_out;
        realm->lease->locked_out = (struct batch){0};
        return;
    }
    *batch = (struct batch){.owner = realm};
    memcpy(batch->space, realm->name, sizeof batch->space);
    if (!realm->lease || (realm->lease->is_loaded && realm->journal.dirty))
        seal(realm, now, batch);
    if (realm->lease)
        lease_describe_batch(realm->lease, batch);
}

/* A new backup waits for the compactions that rid the logs of what has ended. */
static bool has_backup_step(const struct service *service)
{
    const struct backup_step *step = &service->storage.backup;

    if (!step->restart)
        return step->wanted || step->discard;
    list_for_each(realm, &service->realms, struct realm, link) {
        if (journal_owes_compaction(&realm->journal))
            return false;
    }
    return true;
}

static bool gather(struct service *service, struct moment now)
{
    struct storage *storage = &service->storage;
    struct commit *commit = &storage->commit;
    size_t count = 0;

    if (needs_more_ids(service))
        fleet_renew_all(service);
    list_for_each(realm, &storage->dirty, struct realm, dirty_link)
        count++;
    commit->batches = headroom_allocate(&service->core.headroom, DEMAND_STORE,
                                        (count + 1) * sizeof *commit->batches);
    storage->starved = !commit->batches;
    if (storage->starved) {
        storage->retry_ns = now.real_ns + RETRY_NS;
        return false;
    }
    if (needs_more_ids(service))
        reserve_ids(service, now);
    raise_id_lead(storage, now);
    list_for_each(realm, &storage->dirty, struct realm, dirty_link)
        take_batch(realm, now, &commit->batches[commit->count++]);
    storage->meta.forgotten_id = service->core.forgotten_id;
    commit->meta = storage->meta;
    if (has_backup_step(service)) {
        commit->backup = storage->backup;
        storage->backup = (struct backup_step){0};
    }
    return true;
}

int64_t storage_next_commit(const struct storage *storage)
{
    bool retries = storage->state == COMMIT_TO_REPEAT ||
                   (storage->state == COMMIT_NONE && (storage->low || storage->starved));

    return retries ? storage->retry_ns : TIME_NEVER;
}

void storage_forget_realm(struct realm *realm)
{
    struct commit *commit = &realm->service->storage.commit;

    list_remove(&realm->dirty_link);
    for (size_t i = 0; i < commit->count; i++) {
        if (commit->batches[i].owner == realm)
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

struct commit *storage_take_commit(struct service *service)
{
    struct storage *storage = &service->storage;

    review_room(service);

    bool has_news =
        !list_is_empty(&storage->dirty) || needs_more_ids(service) || has_backup_step(service);

    if (!storage->in_use || storage->state == COMMIT_UNDER_WAY ||
        (!has_news && storage_next_commit(storage) == TIME_NEVER))
        return NULL;

    struct moment now = service_now(service);

    if ((storage->state == COMMIT_TO_REPEAT || !has_news) && now.real_ns < storage->retry_ns)
        return NULL;
    if ((storage->state == COMMIT_NONE && !gather(service, now)) || storage->failure[0])
        return NULL;
    drop_forgotten_batches(&storage->commit);
    storage->state = COMMIT_UNDER_WAY;
    storage->sent_ns = now.real_ns;
    return &storage->commit;
}

void storage_note_presence(struct storage *storage, const char *cause)
{
    if (cause && !storage->is_away)
        log_warning("%s; trying again", cause);
    if (!cause && storage->is_away)
        log_info("the store answers again");
    storage->is_away = cause != NULL;
}

static void note_committed(struct realm *realm, struct batch *batch)
{
    struct lease *lease = realm->lease;

    if (buffer_size(&batch->body) > 0 && batch->lease.outcome == LEASE_HELD) {
        journal_note_committed(&realm->journal, batch);
        list_for_each(session, &realm->gated, struct session, gated_link)
            session_release_replies(session);
        realm_reschedule(realm);
    }
    if (lease)
        lease_note_committed(lease, batch, lease->service->storage.sent_ns);
}

static void answer_backup(struct storage *storage, const struct commit *commit)
{
    struct session *session = storage->backup_session;

    /* The session that asked may have gone, and another have begun. */
    if (!commit->backup.wanted || !session || storage->backup.wanted || !session->awaits_store)
        return;
    if (commit->backup.failed || commit->backup.last)
        storage->backup_session = NULL;
    reply_backup(session, &commit->backup, commit->message);
}

static void finish_commit(struct storage *storage, struct commit *commit)
{
    for (size_t i = 0; i < commit->count; i++) {
        if (commit->batches[i].owner)
            note_committed(commit->batches[i].owner, &commit->batches[i]);
    }
    answer_backup(storage, commit);
    clear_commit(commit);
}

void storage_note_outcome(struct service *service, struct commit *commit)
{
    struct storage *storage = &service->storage;

    if (commit->outcome == COMMIT_FAILED) {
        fail(storage, commit->message);
        return;
    }
    storage->state = commit->outcome == COMMIT_DONE ? COMMIT_NONE : COMMIT_TO_REPEAT;
    storage->starved = commit->outcome == COMMIT_NO_MEMORY;
    if (storage->starved) {
        bool freed = headroom_draw(&service->core.headroom, DEMAND_STORE);

        storage->retry_ns = service_now(service).real_ns + (freed ? 0 : RETRY_NS);
        return;
    }
    note_room(service, commit);
    if (commit->count > 0)
        storage_note_presence(storage, commit->outcome == COMMIT_AWAY ? commit->message : NULL);
    if (commit->outcome == COMMIT_DONE)
        finish_commit(storage, commit);
    review_room(service);
}

/* ---- Backups -------------------------------------------------------------------------------- */

static void compact_all(struct service *service)
{
    list_for_each(realm, &service->realms, struct realm, link) {
        journal_demand_compaction(&realm->journal);
        realm_reschedule(realm);
    }
}

bool storage_ask_for_backup(struct session *session, bool restart, uint64_t offset,
                            struct result *result)
{
    struct storage *storage = &session->service->storage;

    if (!admission_is_privileged(session))
        return REFUSE(result, STATUS_DENIED, "a backup is for root and the daemon's own user");
    if (!storage->in_use)
        return REFUSE(result, STATUS_UNAVAILABLE, "the daemon has no store to back up");
    if (fleet_is_joined(&session->service->fleet))
        return REFUSE(result, STATUS_UNSUPPORTED,
                      "a store in PostgreSQL is backed up with pg_dump");
    if (storage->backup_session && storage->backup_session != session)
        return REFUSE(result, STATUS_UNAVAILABLE, "another client is making a backup");
    if (!restart && !storage->backup_session)
        return REFUSE(result, STATUS_UNAVAILABLE, "the backup was cut short");
    if (restart && storage->room.level == ROOM_EXHAUSTED)
        return REFUSE(result, STATUS_UNAVAILABLE, NO_ROOM_FOR_BACKUP);
    if (restart)
        compact_all(session->service);
    storage->backup_session = session;
    storage->backup = (struct backup_step){.wanted = true, .restart = restart, .offset = offset};
    return true;
}

void storage_forget_session(struct session *session)
{
    struct storage *storage = &session->service->storage;

    if (storage->backup_session == session) {
        storage->backup_session = NULL;
        storage->backup = (struct backup_step){.discard = true};
    }
}
