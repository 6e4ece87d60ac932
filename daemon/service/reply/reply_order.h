/*
 * Decides which batch of the store each reply waits for.
 *
 * There are two promises. A client hears of a durable change only once that is on disk. And a
 * client that mirrors its timers and clocks hears about each of them in order. Beyond that, replies
 * may overtake each other, so that an ephemeral timer need not wait for another timer's sync.
 *
 * The normal path:
 * 1. A request begins, and its subject is noted: the timer, group or clock that it names.
 * 2. Each event, and then the answer, gets an `enum order` by what it rests on. That gives its
 *    batch: the open one, the one that is being committed, or 0 to go out at once.
 * 3. A reply also waits for the latest uncommitted change to its clock, and for any waiting reply
 *    whose subject overlaps with its own (subject.h). An answer waits for its request's events.
 * 4. A reply that waits is held in the session (commit_wait.h), and its subject blocks later
 *    replies. Queues have no subjects: a queue is stamped with the batch that its events wait for.
 * 5. The batch is committed, and its replies move to the output in the order in which they came.
 *
 * The ways in which it fails:
 * - The commit is late or is being repeated. The replies go on waiting, and count towards the limit
 *   on the session's output.
 * - The daemon crashes, or loses the space's lease. The replies are never sent, and the client
 *   resends its requests to find out what became of them.
 * - There is no memory to note a subject. Then all later replies wait, which is only slower.
 *
 * Each reply_order_of function returns the batch, or 0 for none, and expects its reply to be sent
 * next. Without a store they all return 0.
 */
#ifndef DAEMON_SERVICE_REPLY_REPLY_ORDER_H
#define DAEMON_SERVICE_REPLY_REPLY_ORDER_H

#include "daemon/core/event.h"
#include "daemon/service/reply/commit_wait.h"
#include "proto/operation.h"
#include "proto/timerd.pb-c.h"

struct session;

/* What a reply rests on, and so what it waits for. */
enum order {
    ORDER_FREE,    /* nothing durable: only its subject and its clock can hold it up */
    ORDER_DURABLE, /* all durable changes so far */
    ORDER_MIXED,   /* as ORDER_DURABLE, and later replies about its subject wait too */
    ORDER_LAST,    /* nothing, but it must not overtake any reply */
};

/* The part of struct session that belongs to its replies. */
struct reply_state {
    struct commit_wait waiting; /* the replies that wait for the disk */
    struct list waiting_link;   /* in its space host's `commit_waiting`, while any reply waits */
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

/* Notes what a request is about. Call it before the request causes any event. */
void reply_order_begin_request(struct session *session, const struct operation *operation,
                               struct bytes name);

/* For the message that tells the session of an event. */
uint64_t reply_order_of_event(struct session *session, const struct event *event);

/* For the answer to the session's open request. */
uint64_t reply_order_of_answer(struct session *session, const struct result *result);

/*
 * For an answer of ORDER_DURABLE that is also about the clock of this name, which need not be
 * valid: keeps later replies about that clock behind the answer. Call it just before the answer.
 */
void reply_order_block_clock(struct session *session, struct bytes name);

/* Keeps all later replies behind the answer to the session's open request. */
void reply_order_block_all(struct session *session);

/* For a reply that is about the session itself, and has no subject. */
uint64_t reply_order_of_notice(struct session *session, enum order order);

/* Whether an event is marked as belonging to the next answer. See Reply.paired in the protocol. */
bool reply_order_is_paired(const struct session *session, const struct event *event);

#endif
