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

#include "daemon/service/session.h"
#include "proto/operation.h"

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
