/*
 * A relay passes a session on to another daemon, its target: the one that serves the session's
 * space in a fleet, or the upstream of a daemon that has one. Each relay has a connection of its
 * own, the link, so order and back-pressure hold from end to end.
 *
 * The normal path:
 * 1. The session's Hello passes this daemon's checks. relay_open gives it a target, and relay_greet
 *    puts a rewritten Hello into the link's output.
 * 2. Once it is the relay's turn to dial, the driver finds the session in `changed`, sees that its
 *    relay is RELAY_DIALLING, and dials.
 * 3. The Welcome comes. Only then do the client's requests follow. So a link that was given up
 *    early carries no request, however late its bytes arrive. A link that does carry requests is
 *    known to the target, which ends it when the client greets again. If the client resends, its
 *    requests also wait until it has been sent the Welcome, as it may have greeted again by then.
 * 4. Each of the session's turns moves whole frames in both directions, while the buffer that they
 *    go to has room. Both daemons add heartbeats, which the client never sees (heartbeat.h).
 * 5. The client shuts its socket. A signal follows its last request, and the target closes the link
 *    after its last reply. The session then closes as any other does.
 *
 * The ways in which it fails:
 * - The target refuses the Hello, or sends a Closing. That is passed on, and the session closes.
 * - The link cannot be made, breaks, or falls silent. The client gets a refusal of its Hello or a
 *   Closing, with the cause, and connects again as after a restart.
 * - The session is closed or dropped here (session.h).
 *
 * Whatever the cause, the driver closes the link once the session is `closing`.
 */
#ifndef DAEMON_SERVICE_RELAY_RELAY_H
#define DAEMON_SERVICE_RELAY_RELAY_H

#include "common/digest.h"
#include "common/list.h"
#include "daemon/core/result.h"
#include "daemon/service/relay/heartbeat.h"
#include "proto/timerd.pb-c.h"

#define RELAY_CLOSED_MESSAGE "it has closed the connection"

enum {
    RELAY_BUFFER_BYTES = 64 << 10, /* no frame is added to a buffer that holds this much */
    RELAY_DIALS_MAX = 64,          /* to one target at once */
};

enum relay_state {
    RELAY_OPENED,    /* it has a target, and waits for relay_greet */
    RELAY_QUEUED,    /* it waits for other dials to the same target */
    RELAY_DIALLING,  /* the driver is to make the link */
    RELAY_CONNECTED, /* the target has proved who it is, and owes the answer to the Hello */
    RELAY_WELCOMED,
};

struct relay {
    struct session *session; /* which owns it */
    struct list link;        /* in the service's `relays.all`, unless it is only opened */
    enum relay_state state;
    struct dial_queue *queue; /* NULL unless it is queued or dialling */
    struct list queue_link;

    const char *address; /* "HOST:PORT" of a daemon of the fleet, or NULL for the upstream */
    struct digest pin;   /* of that daemon's key */

    /* The driver appends to `input` and calls session_wake. It sends from `output`. */
    struct buffer input;
    struct buffer output;
    struct heartbeat heartbeat;
    bool awaits_client; /* it resends, and has not been sent the Welcome yet */
    bool input_ended;   /* the target will send no more */
    bool output_ended;  /* nothing more is added to the output */

    char target[]; /* what messages call it. It ends with the address, if there is one */
};

/* The daemon to which this daemon relays all its sessions. The strings must outlast the service. */
struct relay_upstream {
    const char *name; /* for messages, so it has no token in it. NULL if there is no upstream */
    const char *token;
    char fault[MESSAGE_SIZE]; /* why it could not be reached at the last try, or "" */
    bool wants_probe;         /* see health_is_known */
    int64_t known_until_ns;
};

/* This module's part of the service. */
struct relays {
    struct list all;
    uint64_t count;
    struct list dial_queues;
    struct heap beats; /* the heartbeats of relays, and of sessions whose peer is a daemon */
    struct relay_upstream upstream;
};

/* ---- For the handshake ----------------------------------------------------------------------- */

/*
 * Has a session that has not been let in yet relayed to a daemon of the fleet, when its Hello is
 * next handled. Copies its arguments. Returns false without memory.
 */
bool relay_open(struct session *session, const char *name, const char *address,
                const struct digest *pin);

/* As relay_open, for the upstream. */
bool relay_open_upstream(struct session *session);

/* Passes the Hello on, so that the target answers it. Refuses without memory. */
bool relay_greet(struct relay *relay, const Timerd__Hello *hello, struct result *result);

/* ---- For the session ------------------------------------------------------------------------- */

/* Whether the session's frames go to a target. `relay` is its relay, or NULL. */
static inline bool relay_is_running(const struct relay *relay)
{
    return relay && relay->state != RELAY_OPENED;
}

/*
 * The turn of a session whose relay is running. Returns how many frames it moved, and sets
 * `took_a_message` if any came from the client.
 */
int relay_run(struct relay *relay, bool *took_a_message);

/* Gives back the memory of its empty buffers, and returns what the others take. NULL gives 0. */
size_t relay_trim(struct relay *relay);

/* NULL is ignored. */
void relay_free(struct relay *relay);

/* ---- For the driver -------------------------------------------------------------------------- */

/* Whether to read more into the input. */
bool relay_wants_input(const struct relay *relay);

/*
 * The first `size` bytes of the output have been sent, and are taken out of it. Send none before
 * the target has proved who it is.
 */
void relay_note_sent(struct relay *relay, size_t size);

/* Nothing more can be sent. Go on reading, since the target's last message may say why. */
void relay_note_write_closed(struct relay *relay);

/* The link has ended or broken. The replies that have come are still passed on. */
void relay_note_end(struct relay *relay);

/*
 * Ends the session, and tells its client that the target cannot be reached because of `why`. The
 * status is STATUS_UNAVAILABLE unless trying again is of no use.
 */
void relay_fail(struct relay *relay, enum status status, const char *why);

/* Notes why the upstream cannot be reached, or with NULL that it can. Logs only a change. */
void relay_note_upstream(struct service *service, const char *fault);

/* ---- Taking turns to dial (dial_queue.c) ----------------------------------------------------- */

/* Makes a relay whose heartbeat has started queued or dialling. Returns false without memory. */
bool dial_queue_join(struct relay *relay);

/* The relay that has waited longest, or NULL. */
struct relay *dial_queue_first(const struct dial_queue *queue);

/* Takes a relay out of its queue, if it is in one. If it was dialling, the next may dial. */
void dial_queue_leave(struct relay *relay);

#endif
