/*
 * Decides which batch each reply waits for.
 *
 * A reply that rests on a durable change waits until that change is on disk. Replies about
 * ephemeral things need not wait with it, but a client that mirrors its timers and clocks must hear
 * about each of them in order. So a reply that waits also holds up later ones whose subject
 * overlaps with its own (subject.h), and no others. Events of queues are kept in order by stamping
 * the queue.
 *
 * Each function returns the batch, or 0 for none, and expects the reply to be sent next.
 */
#ifndef DAEMON_SERVICE_REPLY_REPLY_ORDER_H
#define DAEMON_SERVICE_REPLY_REPLY_ORDER_H

#include "daemon/core/event.h"
#include "daemon/service/reply/commit_wait.h"
#include "proto/operation.h"
#include "proto/timerd.pb-c.h"

struct session;

/* What a reply waits for. See reply_order.h. */
enum order {
    ORDER_FREE,    /* it rests on nothing durable */
    ORDER_DURABLE, /* on all durable changes so far */
    ORDER_MIXED,   /* the same, and the client's own things may have changed with them */
    ORDER_LAST,    /* on nothing, but it must not overtake any reply */
};

/* The part of struct session that belongs to its replies. */
struct reply_state {
    struct commit_wait waiting; /* the replies that wait for the disk */
    struct list waiting_link;   /* in its space host's `commit_waiting`, while any reply waits */
    uint64_t revoked_in;        /* the batch that the latest Revoked may have to wait for */
    uint64_t own_move_batch;    /* the batch for the answer to the latest move of an own clock */
    struct list cursors;        /* of its listings, the least recently used first */
    bool finishes_listings;     /* the client said so, and no cursor may be closed to make room */

    /* About the open request. They are kept only while replies can wait. */
    enum subject_kind subject_kind;
    char subject_name[NAME_SIZE];
    size_t subject_size;         /* 0 if the request names nothing */
    uint64_t first_paired_batch; /* the earliest that a paired event waits for, or UINT64_MAX */
    uint64_t last_event_batch;   /* the latest that any of its events waits for */
    bool moved_own_clock;        /* a ClockState has said so, in its `move_seq` */
};

/* Notes what a request is about, before any of its events. `operation` is NULL if it has none. */
void reply_order_begin_request(struct session *session, const struct operation *operation,
                               struct bytes name);

uint64_t reply_order_of_event(struct session *session, const struct event *event);

/* For the answer to the session's open request. */
uint64_t reply_order_of_answer(struct session *session, const struct result *result);

/* For a reply about the connection itself. */
uint64_t reply_order_of_notice(struct session *session, enum order order);

/* See Reply.paired in the protocol. */
bool reply_order_is_paired(const struct session *session, const struct event *event);

#endif
