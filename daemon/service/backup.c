/*
 * Hands a client a copy of the embedded store, a chunk for each Backup request. One session at a
 * time may make a backup.
 *
 * The store's thread makes and reads the copy, so each step of a backup goes to the store with a
 * commit. A new backup first waits for every space to compact its log, so that the copy holds
 * nothing that has ended.
 */
#include "daemon/service/reply/reply.h"
#include "daemon/service/session.h"

#define NO_ROOM_FOR_BACKUP "the store's disk has no room for a copy"

bool backup_ask(struct session *session, bool restart, uint64_t offset, struct result *result)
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
    if (restart) {
        list_for_each(host, &session->service->space_hosts, struct space_host, link) {
            journal_demand_compaction(&host->journal);
            space_host_reschedule(host);
        }
    }
    committer->backup_session = session;
    committer->backup = (struct backup_step){.wanted = true, .restart = restart, .offset = offset};
    return true;
}

void backup_forget_session(struct session *session)
{
    struct committer *committer = &session->service->committer;

    if (committer->backup_session == session) {
        committer->backup_session = NULL;
        committer->backup = (struct backup_step){.discard = true};
    }
}

bool backup_has_step(const struct service *service)
{
    const struct backup_step *step = &service->committer.backup;

    if (!step->restart)
        return step->wanted || step->discard;
    list_for_each(host, &service->space_hosts, struct space_host, link) {
        if (journal_owes_compaction(&host->journal))
            return false;
    }
    return true;
}

static void send_chunk(struct session *session, const struct backup_step *step, const char *failure)
{
    Timerd__BackupChunk chunk = TIMERD__BACKUP_CHUNK__INIT;
    size_t size = buffer_size(&step->data);
    struct result result = {0};

    if (step->failed)
        result_refuse(&result, STATUS_UNAVAILABLE, "%s", failure);
    if (size > 0)
        PUT_BYTES(chunk, data, ((struct bytes){(const char *)buffer_data(&step->data), size}));
    PUT(chunk, next, step->offset + size);
    PUT_NONZERO(chunk, last, step->last);
    reply_and_resume(session, &result,
                     (struct attachments){.backup = step->failed ? NULL : &chunk});
}

void backup_note_commit(struct committer *committer, const struct commit *commit)
{
    struct session *session = committer->backup_session;

    /* The session that asked may have gone, and another may have begun a backup since. */
    if (!commit->backup.wanted || !session || committer->backup.wanted || !session->awaits_store)
        return;
    if (commit->backup.failed || commit->backup.last)
        committer->backup_session = NULL;
    send_chunk(session, &commit->backup, commit->message);
}

void backup_refuse_for_room(struct committer *committer)
{
    struct session *session = committer->backup_session;

    backup_forget_session(session);
    send_chunk(session, &(struct backup_step){.failed = true}, NO_ROOM_FOR_BACKUP);
}
