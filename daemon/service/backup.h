/* Hands a client a copy of the embedded store, a chunk for each request. */
#ifndef DAEMON_SERVICE_BACKUP_H
#define DAEMON_SERVICE_BACKUP_H

#include "daemon/service/session.h"

/* Refuses, or has the next commit bring a chunk, with which the request is answered. */
bool backup_ask(struct session *session, bool restart, uint64_t offset, struct result *result);
void backup_forget_session(struct session *session);

/* Whether the next commit is to take the committer's `backup` step along. */
bool backup_has_step(const struct service *service);

/* After a commit: answers the request that its backup step was for, if there is one. */
void backup_note_commit(struct committer *committer, const struct commit *commit);

/* The disk has no room for the compactions that a new backup waits for. */
void backup_refuse_for_room(struct committer *committer);

#endif
