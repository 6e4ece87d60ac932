#include "daemon/server/storage.h"

#include <stdio.h>
#include <stdlib.h>

#include "daemon/server/admission.h"
#include "daemon/server/log.h"
#include "daemon/server/replies.h"
#include "daemon/store/replay.h"

/*
 * Ids are reserved this far ahead, and again when half are used, so none waits for the disk. A
 * crash skips the rest. It is few enough that ids stay close to the date in microseconds, from
 * which a new or restored store goes on.
 */
#define IDS_RESERVED (UINT64_C(1) << 22)
#define RETRY_NS (200 * NS_PER_MILLISECOND)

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
    replay_free(storage->loading.replay);
    clear_commit(&storage->commit);
}

static void fail(struct storage *storage, const char *why)
{
    if (!storage->failure[0])
        snprintf(storage->failure, sizeof storage->failure, "%s", why);
}

/* ---- Loading -------------------------------------------------------------------------------- */

/* Across a reboot, only the dates can tell how long the daemon was down. */
static int64_t real_less_boottime(const struct mark *last, uint64_t boot, struct moment now)
{
    if (last->boot == boot && boot != 0 &&
        time_add(now.real_ns, last->real_less_boottime_ns) >= last->time.real_ns)
        return last->real_less_boottime_ns;

    int64_t down_ns = time_max(0, time_subtract(now.wall_ns, last->time.wall_ns));

    return time_subtract(time_add(last->time.real_ns, down_ns), now.real_ns);
}

static const char *finish_space(struct service *service)
{
    struct loading *loading = &service->storage.loading;
    struct realm *realm = loading->realm;
    struct moment now = service_now(service);

    if (!realm)
        return NULL;
    realm->real_less_boottime_ns =
        real_less_boottime(replay_mark(loading->replay), service->time.boot, now);
    realm_set_time(realm, now);
    journal_open(&realm->journal, realm->space, &service->storage.limits, loading->first,
                 loading->next, loading->bytes);

    const char *fault = replay_finish(loading->replay);

    if (fault)
        return fault;
    replay_free(loading->replay);
    *loading = (struct loading){0};
    realm_need_batch(realm);
    realm_release(realm);
    return NULL;
}

static const char *load_batch(void *context, const char *space, uint64_t number, struct bytes body)
{
    struct service *service = context;
    struct loading *loading = &service->storage.loading;

    if (!loading->realm || strcmp(loading->realm->name, space) != 0) {
        const char *fault = finish_space(service);

        if (fault)
            return fault;
        loading->realm = realm_acquire(service, bytes_of(space));
        loading->replay = loading->realm ? replay_new(loading->realm->space) : NULL;
        loading->first = number;
    }
    if (!loading->replay)
        return NO_MEMORY_MESSAGE;
    loading->next = number + 1;
    loading->bytes += body.size;
    return replay_batch(loading->replay, body);
}

bool storage_load(struct service *service, struct store *store, const char *name)
{
    struct storage *storage = &service->storage;
    struct store_meta stored;
    bool loaded = store->load(store, &stored, load_batch, service);
    const char *fault = loaded ? finish_space(service) : NULL;

    if (!loaded)
        fail(storage, store->message);
    if (fault)
        snprintf(storage->failure, sizeof storage->failure, "%.200s: %s in space '%s': %.400s",
                 name, store_verdict(fault), storage->loading.realm->name, fault);
    if (!loaded || fault)
        return false;
    if (stored.store_id)
        storage->meta = stored;
    storage->is_new = stored.store_id == 0;
    if (service->core.next_id < stored.id_ceiling)
        service->core.next_id = stored.id_ceiling;
    service->core.forgotten_id = stored.forgotten_id;
    storage->in_use = true;
    storage->name = name;
    return true;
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
    return service->storage.stopping ||
           service->core.next_id + IDS_RESERVED / 2 > service->storage.meta.id_ceiling;
}

static void seal(struct realm *realm, struct moment now, struct batch *batch)
{
    struct service *service = realm->service;

    realm_set_time(realm, now);

    struct mark mark = {realm->space->now, service->time.boot, realm->real_less_boottime_ns};

    *batch = (struct batch){.owner = realm};
    memcpy(batch->space, realm->name, sizeof batch->space);
    journal_seal(&realm->journal, &mark, realm_is_idle(realm), batch);
    list_remove(&realm->dirty_link);
    realm->may_need_heartbeat = !list_is_empty(&realm->space->freezing);
    /* Memory is ahead of the log, and nothing can be undone. */
    if (realm->journal.no_memory)
        fail(&service->storage, "there is no memory to record a change");
}

static bool gather(struct service *service, struct moment now)
{
    struct storage *storage = &service->storage;
    struct commit *commit = &storage->commit;
    size_t count = 0;

    list_for_each(realm, &storage->dirty, struct realm, dirty_link)
        count++;
    commit->batches = headroom_allocate(&service->core.headroom, DEMAND_STORE,
                                        (count + 1) * sizeof *commit->batches);
    storage->starved = !commit->batches;
    if (storage->starved) {
        storage->retry_ns = now.real_ns + RETRY_NS;
        return false;
    }
    list_for_each(realm, &storage->dirty, struct realm, dirty_link)
        seal(realm, now, &commit->batches[commit->count++]);
    if (needs_more_ids(service))
        storage->meta.id_ceiling = service->core.next_id + (storage->stopping ? 0 : IDS_RESERVED);
    storage->meta.forgotten_id = service->core.forgotten_id;
    commit->meta = storage->meta;
    commit->backup = storage->backup;
    storage->backup = (struct backup_step){0};
    return true;
}

int64_t storage_next_commit(const struct storage *storage)
{
    return (storage->low || storage->starved) && storage->state != COMMIT_UNDER_WAY
               ? storage->retry_ns
               : TIME_NEVER;
}

struct commit *storage_take_commit(struct service *service)
{
    struct storage *storage = &service->storage;
    bool has_news = !list_is_empty(&storage->dirty) || needs_more_ids(service) ||
                    storage->backup.wanted || storage->backup.discard;

    if (!storage->in_use || storage->state == COMMIT_UNDER_WAY ||
        (!has_news && !storage->low && !storage->starved))
        return NULL;

    struct moment now = service_now(service);

    if ((storage->state == COMMIT_TO_REPEAT || !has_news) && now.real_ns < storage->retry_ns)
        return NULL;
    if ((storage->state == COMMIT_NONE && !gather(service, now)) || storage->failure[0])
        return NULL;
    storage->state = COMMIT_UNDER_WAY;
    return &storage->commit;
}

static void note_room(struct service *service, bool low)
{
    struct storage *storage = &service->storage;

    storage->retry_ns = service_now(service).real_ns + RETRY_NS;
    if (low == storage->low)
        return;
    storage->low = low;
    if (low)
        log_warning("the store's disk is full: refusing requests that add durable data");
    else
        log_info("the store's disk has room again");
    list_for_each(realm, &service->realms, struct realm, link) {
        jobs_retry_waiting(realm->space);
        realm_reschedule(realm);
    }
}

static void answer_backup(struct storage *storage, const struct commit *commit)
{
    struct session *session = storage->backup_session;

    /* The session that asked may have gone, and another have begun. */
    if (!commit->backup.wanted || !session || storage->backup.wanted || !session->awaits_backup)
        return;
    if (commit->backup.failed || commit->backup.last)
        storage->backup_session = NULL;
    reply_backup(session, &commit->backup, commit->message);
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
    note_room(service, commit->low || commit->outcome == COMMIT_NO_ROOM);
    if (commit->outcome != COMMIT_DONE)
        return;
    for (size_t i = 0; i < commit->count; i++) {
        struct realm *realm = commit->batches[i].owner;

        journal_note_committed(&realm->journal, &commit->batches[i]);
        list_for_each(session, &realm->gated, struct session, gated_link)
            session_release_replies(session);
        realm_reschedule(realm);
    }
    answer_backup(storage, commit);
    clear_commit(commit);
}

/* ---- Backups -------------------------------------------------------------------------------- */

bool storage_ask_for_backup(struct session *session, bool restart, uint64_t offset,
                            struct result *result)
{
    struct storage *storage = &session->service->storage;

    if (!admission_is_privileged(session))
        return REFUSE(result, STATUS_DENIED, "a backup is for root and the daemon's own user");
    if (!storage->in_use)
        return REFUSE(result, STATUS_UNAVAILABLE, "the daemon has no store to back up");
    if (storage->backup_session && storage->backup_session != session)
        return REFUSE(result, STATUS_UNAVAILABLE, "another client is making a backup");
    if (!restart && !storage->backup_session)
        return REFUSE(result, STATUS_UNAVAILABLE, "the backup was cut short");
    if (restart && storage->low)
        return REFUSE(result, STATUS_UNAVAILABLE, "the store's disk has no room for a copy");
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
