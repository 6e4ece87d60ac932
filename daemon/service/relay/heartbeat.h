/*
 * Heartbeats let a daemon notice that the daemon at the other end of a relay is frozen or cut off.
 * Each end of the connection has a struct heartbeat, and both use the interval that the Hello
 * names.
 *
 * At each beat, an end sends a heartbeat unless it has other bytes to send, and checks whether
 * anything has come since the beat before. It gives up after SILENT_BEATS_MAX silent beats in a
 * row. A beat is not silent while this end is not reading. And since beats that were missed are not
 * made up for, a stall of this daemon counts as one beat at most.
 *
 * A heartbeat is one of three signals: frames that are too short to hold a message.
 */
#ifndef DAEMON_SERVICE_RELAY_HEARTBEAT_H
#define DAEMON_SERVICE_RELAY_HEARTBEAT_H

#include "common/buffer.h"
#include "daemon/core/sched/heap.h"

struct service;
struct session;

#define HEARTBEAT_MIN_NS (200 * NS_PER_MILLISECOND)
#define HEARTBEAT_MAX_NS (2 * NS_PER_SECOND)

enum {
    SILENT_BEATS_MAX = 4,
    SIGNAL_BYTES_MAX = 1, /* in the body of its frame */
};

/* The values that are not negative are the one byte of the frame's body. */
enum signal {
    SIGNAL_HEARTBEAT = -1, /* has an empty body */
    SIGNAL_CLIENT_DONE,    /* the client will send no more, and waits for its answers */
    SIGNAL_CLIENT_GONE,    /* the client will send no more, and read no more */
};

/* Zeroed, it is stopped. */
struct heartbeat {
    struct alarm alarm; /* in the service's `relays.beats` */
    struct session *session;
    int64_t interval_ns; /* 0 while it is stopped */
    bool is_due;         /* the session has been woken to call heartbeat_beat */
    bool took_frames;    /* its owner sets this whenever it takes a frame out of the input */
    size_t input_size;   /* at the last beat */
    int silent_beats;
};

/*
 * Starts beating, unless it has started, with the nearest interval that is allowed. Returns false
 * without memory.
 */
bool heartbeat_start(struct heartbeat *heartbeat, struct session *session, int64_t interval_ns);

/* Forgets any silence so far, and has the next beat come after a whole interval. */
void heartbeat_restart(struct heartbeat *heartbeat);

/* Does nothing if it is stopped. */
void heartbeat_stop(struct heartbeat *heartbeat);

/*
 * Does a beat that is due, and updates `silent_beats`. `input` is NULL while this end is not
 * reading, and `output` is NULL if it may send nothing.
 */
void heartbeat_beat(struct heartbeat *heartbeat, const struct buffer *input, struct buffer *output);

/* Appends a signal's frame. Returns false without memory. */
bool heartbeat_write_signal(struct buffer *output, enum signal signal);

/* For a turn: wakes a bounded number of the sessions whose beat is due. */
void heartbeats_wake_due(struct service *service);

/* ---- For a session's turn. These do nothing unless its peer is a daemon ---------------------- */

/* Takes the signals off the front of the session's input, and acts on them. */
void heartbeat_take_signals(struct session *session);

/* At the turn's end: does the beat if it is due, and drops the session if its peer is silent. */
void heartbeat_tend_session(struct session *session, bool took_a_message);

#endif
