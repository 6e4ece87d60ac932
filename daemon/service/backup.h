/*
 * Hands a client a copy of the embedded store, a chunk for each Backup request. One session at a
 * time may make a backup.
 *
 * The store's thread makes and reads the copy, so each step of a backup goes to the store with a
 * commit. A new backup first waits for every space to compact its log, so that the copy holds
 * nothing that has ended.
 */
#ifndef DAEMON_SERVICE_BACKUP_H
#define DAEMON_SERVICE_BACKUP_H

#include "daemon/service/session.h"

/*
 * Asks for the chunk at `offset`, or with `restart` for the first chunk of a new copy. Returns true
 * if a commit will answer the session's open request. Otherwise it refuses.
 */
bool backup_ask(struct session *session, bool restart, uint64_t offset, struct result *result);

/* If the session was making a backup, has the next commit discard the copy. */
void backup_forget_session(struct session *session);

/* Whether the next commit is to take the committer's `backup` step along. */
bool backup_has_step(const struct service *service);

/* After a commit: answers the request that its backup step was for, if there is one. */
void backup_note_commit(struct committer *committer, const struct commit *commit);

/* Refuses the new backup that is waiting, since the disk has no room for its compactions. */
void backup_refuse_for_room(struct committer *committer);

#endif
