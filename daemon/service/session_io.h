/*
 * The bytes that go in and out of a session, and the ways to wake it and to end it.
 *
 * The connection appends to `input` and calls session_wake. It sends from `output` and calls
 * session_note_sent. Whenever there is something new for it to do, the session is in its service's
 * `changed` list.
 *
 * Both buffers are bounded. As the output grows, the core first holds back the client's fires and
 * tasks, then the session's own requests wait, and at last the session is dropped.
 *
 * No function here frees a session or handles a request, and those that send, wake, close or drop
 * may be called from inside the core.
 */
#ifndef DAEMON_SERVICE_SESSION_IO_H
#define DAEMON_SERVICE_SESSION_IO_H

#include "common/buffer.h"
#include "common/list.h"
#include "proto/timerd.pb-c.h"

struct service;
struct session;

enum {
    INPUT_BYTES = 64 << 10,        /* read no further ahead, unless one message is longer */
    REQUESTED_BYTES_MAX = 4 << 20, /* at this many `requested_bytes`, its requests wait */
};

/* The part of struct session that its connection sees. */
struct io_state {
    struct buffer input;
    struct buffer output;
    size_t requested_bytes;    /* of the unsent replies, the bytes that its own requests caused */
    size_t most_timers;        /* that its client has had at once; they raise the output's limit */
    struct list changed_link;  /* in the service's `changed` */
    struct list deadline_link; /* see session_timeout.c */
    int64_t deadline_ns;
    bool input_ended;  /* the client will send no more */
    bool said_goodbye; /* the client has said that it is leaving, or its relay has said so */
    bool write_closed; /* nothing more can be sent */
    bool muted;        /* what is in the output is still sent, but nothing is added to it */
};

/* Whether the connection should read more into the input. */
bool session_wants_input(const struct session *session);

/* The client will send no more. The session closes after the requests that it has. */
void session_note_end_of_input(struct session *session);

/* The first `size` bytes of the output have been sent, and are taken out of it. */
void session_note_sent(struct session *session, size_t size);

/* Nothing more can be sent. The replies are dropped, but the requests still take effect. */
void session_note_write_closed(struct session *session);

/* Whether the session has nothing left to do, so that its connection should free it. */
bool session_is_over(const struct session *session);

/* Has the next turn run the session, as when its input has grown. */
void session_wake(struct session *session);

/*
 * Packs a reply into the output if `batch` is 0, and otherwise holds it until that batch is
 * committed. It drops the session if there is no memory, or if the output has grown too large.
 */
void session_send(struct session *session, const Timerd__Reply *reply, uint64_t batch);

/* After a commit of the session's space: moves the replies that waited for it to the output. */
void session_release_replies(struct session *session);

/* Handles no more requests of the session, and ends it once its output has been sent. */
void session_close(struct session *session);

/* Ends the session without sending its output, and logs `why`. */
void session_drop(struct session *session, const char *why);

/* Whether the input starts with a whole frame, or with the header of a frame that is too long. */
bool session_has_request(const struct session *session);

/* The bytes of its output, and of its replies that wait for the disk. */
size_t session_unsent_bytes(const struct session *session);

/* ---- Timeouts (session_timeout.c) ------------------------------------------------------------ */

#define HANDSHAKE_TIMEOUT_NS (10 * NS_PER_SECOND)
/* Long enough for a game that sent half a message just before it loaded a level. */
#define FRAME_TIMEOUT_NS (60 * NS_PER_SECOND)

/* Gives a new session HANDSHAKE_TIMEOUT_NS for its Hello. */
void session_timeout_start(struct session *session);

/*
 * After a session has had its turn: starts or stops its FRAME_TIMEOUT_NS. That starts afresh if the
 * turn has handled a message.
 */
void session_timeout_update(struct session *session, bool took_a_message);

/* The boot time of the earliest timeout, or TIME_NEVER. */
int64_t session_timeouts_next(const struct service *service);

/* Drops the sessions whose time is up. */
void session_timeouts_enforce(struct service *service);

#endif
