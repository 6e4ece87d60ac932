/* The bytes that go in and out of a session. */
#ifndef DAEMON_SERVICE_SESSION_IO_H
#define DAEMON_SERVICE_SESSION_IO_H

#include "common/buffer.h"
#include "common/list.h"
#include "proto/timerd.pb-c.h"

struct session;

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
bool session_may_send(const struct session *session);
bool session_wants_input(const struct session *session);
void session_note_input(struct session *session);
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

#endif
