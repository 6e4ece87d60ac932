/*
 * Turns the core's answers and events into the protocol's messages, and sends them to a session.
 * reply_order.h decides whether each one must first wait for the disk. Sending cannot fail: a
 * session for which there is no memory is dropped. All arguments are borrowed only for the call.
 */
#ifndef DAEMON_SERVICE_REPLY_REPLY_H
#define DAEMON_SERVICE_REPLY_REPLY_H

#include "daemon/service/session.h"

/* What an answer may carry besides a result. Each is absent if it is zero. */
struct attachments {
    Timerd__Page *page;
    Timerd__Welcome *welcome;
    Timerd__DaemonStatus *status;
    Timerd__BackupChunk *backup;
    struct bytes metrics;
    const struct moment *now;
};

/*
 * Answers a request that never reached a handler: a Hello, one that could not be decoded, or one
 * whose space has gone.
 */
void reply_answer(struct session *session, uint64_t seq, const struct result *result,
                  struct attachments attachments);

/* Answers the session's open request. The answer comes after the events that the request caused. */
void reply_to_request(struct session *session, const struct result *result,
                      struct attachments attachments);

/*
 * As reply_to_request, for a transaction. If it was applied, the reply has the answer to each step.
 * `tracked` says for each step whether it is tracked, or is NULL if none is.
 */
void reply_with_steps(struct session *session, const struct result *result, const bool *tracked);

/*
 * As reply_to_request, for a request that has waited for the store or for a job. Its session then
 * goes on.
 */
void reply_and_resume(struct session *session, const struct result *result,
                      struct attachments attachments);

/* Closes the session, and tells its client why, after all its other replies. */
void reply_and_close(struct session *session, enum status status, const char *message);

/* The core's `emit` callback. A client's `context` is its session. */
void reply_event(struct client *client, const struct event *event);

#endif
