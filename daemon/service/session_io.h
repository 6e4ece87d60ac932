/* The bytes that go in and out of a session. */
#ifndef DAEMON_SERVICE_SESSION_IO_H
#define DAEMON_SERVICE_SESSION_IO_H

#include "common/buffer.h"
#include "common/list.h"
#include "proto/timerd.pb-c.h"

struct session;

enum {
    INPUT_BYTES = 64 << 10,        /* read no more than this ahead, unless one message is longer */
    REQUESTED_BYTES_MAX = 4 << 20, /* then its requests wait */
};

/* The part of struct session that its connection sees. */
struct io_state {
    struct buffer input;
    struct buffer output;
    size_t requested_bytes;    /* of the unsent replies, the bytes that its own requests caused */
    size_t most_timers;        /* that its client has had at once; they raise the output's limit */
    struct list changed_link;  /* in the service's `changed` */
    struct list deadline_link; /* see session_timeout.h */
    int64_t deadline_ns;
    bool input_ended;  /* the client will send no more */
    bool write_closed; /* nothing more can be sent */
    bool muted;        /* what is in the output is still sent, but nothing is added to it */
};

/* For its connection. */
bool session_wants_input(const struct session *session);
void session_note_end_of_input(struct session *session);
void session_note_sent(struct session *session, size_t size);
void session_note_write_closed(struct session *session);
bool session_is_over(const struct session *session);

/*
 * Whether its client is unresponsive, and has been sent all that says so. Its connection then
 * checks from time to time whether the client has read the socket empty, and says when it has.
 */
bool session_awaits_reading(const struct session *session);
void session_note_all_read(struct session *session);

/* Has the next turn go on with its requests. */
void session_wake(struct session *session);

/* Appends to its output, or has it wait for a batch that is not 0. It is safe to call from inside
 * the core. */
void session_send(struct session *session, const Timerd__Reply *reply, uint64_t batch);

/* A batch of its space is on disk. */
void session_release_replies(struct session *session);

/* Ends it, once its output has been sent. */
void session_close(struct session *session);

/* Ends it without that, and logs why. */
void session_drop(struct session *session, const char *why);

/* Whether the input starts with a whole frame, or with one that is too long. */
bool session_has_request(const struct session *session);

/* The bytes of its output, and of its replies that wait for the disk. */
size_t session_unsent_bytes(const struct session *session);

/* Has its connection look at it after this turn. */
void session_note_change(struct session *session);

#endif
