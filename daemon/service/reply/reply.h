/* The core's answers and events, as the protocol's messages. */
#ifndef DAEMON_SERVICE_REPLY_REPLY_H
#define DAEMON_SERVICE_REPLY_REPLY_H

#include "daemon/service/session.h"

/* What an answer may carry besides a result. */
struct attachments {
    Timerd__Page *page;
    Timerd__Welcome *welcome;
    Timerd__DaemonStatus *status;
    Timerd__BackupChunk *backup;
    struct bytes metrics;
};

void reply_answer(struct session *session, uint64_t seq, const struct result *result,
                  struct attachments attachments);

/* Answers the session's open request, after the events that it caused. */
void reply_to_request(struct session *session, const struct result *result,
                      struct attachments attachments);

/* As reply_to_request, for a request that has waited for the store. Its session then goes on. */
void reply_and_resume(struct session *session, const struct result *result,
                      struct attachments attachments);

void reply_closing(struct session *session, enum status status, const char *message);

/* The core's `emit`, for clients whose context is their session. */
void reply_event(struct client *client, const struct event *event);

#endif
