/*
 * The outbox keeps each request, as packed bytes, from the call that makes it until its answer.
 *
 * The normal path:
 * 1. A public call checks its arguments, builds the message, and calls outbox_submit. The request
 *    gets the next number, which is its `seq` and the timerd_request that the call returns.
 * 2. Its frame is appended to the outbox's bytes, and it gets a slot. Nothing is sent yet.
 * 3. The next dispatch, flush or blocking call sends the bytes (link_send_requests). They stay in
 *    the outbox, so that they can be sent again on a new connection, and so that a mirror can read
 *    back what a request was.
 * 4. The answer arrives, and loop/route.c calls outbox_mark_answered. Answers may come out of
 *    order, so bytes and slots are dropped only up to the oldest unanswered request.
 * 5. The next request carries `acknowledged`, which lets the daemon forget the answers so far.
 *
 * The ways in which it fails. A call that fails here has buffered nothing, and gets no answer.
 *   The error of a bad argument, which a check has left in td->rejection (api/arguments.h).
 *   -ENOBUFS: the unanswered requests have reached the limit. Requests that finish work get extra
 *     room, and the library's own have no limit. A once key is kept for the retry (once_key.c).
 *   -ENOTCONN: the handle is closing, or its link is down for good.
 *   -ECHILD: the handle belongs to the parent of this process.
 *   -EINVAL for a bad once key, -EMSGSIZE for a request of over 1 MiB, or -ENOMEM.
 *
 * A link that is down for the moment is no failure. Requests wait here, and loop/restore.c sends
 * them. If the link never comes back, each is completed as TIMERD_UNKNOWN.
 */
#ifndef CLIENT_LIB_LINK_OUTBOX_H
#define CLIENT_LIB_LINK_OUTBOX_H

#include "client/lib/delivery.h"
#include "proto/operation.h"

/* Who is to be told a request's answer. */
struct completion {
    timerd_answer_fn *on_answer;
    void *data;
    bool taken; /* timerd_then was called, perhaps with no callback; so on_error is not told */
};

/* What the outbox knows of one request, besides its bytes. */
struct slot {
    uint64_t offset; /* of its frame, counted from the handle's very first request */
    uint8_t op;      /* a Timerd__Request__OpCase */
    bool answered;
    bool internal;            /* it is the library's own, so nobody is told its answer */
    bool concerns_held_fires; /* it may end, pause, resume or fire one of this handle's timers */
    unsigned flags;           /* of its operation: enum operation_flag */
    struct completion completion;
    union {
        struct subscription *subscription; /* with OP_SUBSCRIBES */
        struct listing *listing; /* with OP_LISTS; NULL if clock_sync.c made the request */
        struct claim *claim;     /* with `concerns_held_fires`; NULL until it has been indexed */
    };
};

/*
 * A pointer to a Request for the operation TIMERD__REQUEST__OP_<OP>, whose `field` points to
 * `message`. It lasts until the end of the enclosing block.
 */
#define REQUEST(OP, field, message) TAGGED_REQUEST(OP, field, message, 0)

/* A Request with a tag, which the daemon repeats in the events about what the request makes. */
#define TAGGED_REQUEST(OP, field, message, its_tag)                                                \
    (&(Timerd__Request){.base = PROTOBUF_C_MESSAGE_INIT(&timerd__request__descriptor),             \
                        .has_tag = (its_tag) != 0,                                                 \
                        .tag = (its_tag),                                                          \
                        .op_case = TIMERD__REQUEST__OP_##OP,                                       \
                        .field = (message)})

/* `limit` is in bytes; 0 means the default. */
void outbox_init(struct outbox *outbox, size_t limit);

/*
 * Buffers a request of the application's, with the once key if one was given. Returns its
 * number, which is td->outbox.next before the call, or a negative errno value. Nothing of `request`
 * is kept.
 */
timerd_request outbox_submit(timerd *td, Timerd__Request *request);

/*
 * Ends a public call that fails before it submits, and returns `error`. It clears td->rejection and
 * drops the once key, which belong to that call and must not go to the next.
 */
timerd_request outbox_reject(timerd *td, int error);

/*
 * Buffers a request of the library's own, whose answer the application is not told. It ignores the
 * limit, and works while the handle is closing. Returns as outbox_submit does.
 */
timerd_request outbox_submit_internal(timerd *td, Timerd__Request *request);

/* The slot of an unanswered request, or NULL. The pointer is good until the next submit. */
struct slot *outbox_find(const struct outbox *outbox, uint64_t seq);

/*
 * Unpacks an unanswered request into td->scratch, where it is good until that arena is next used.
 * Returns NULL without memory.
 */
const Timerd__Request *outbox_unpack(timerd *td, uint64_t seq);

/* Appends the frame of an unanswered request to a buffer. Returns false without memory. */
bool outbox_copy_frame(const struct outbox *outbox, uint64_t seq, struct buffer *to);

/* The number of the last request of which the socket has taken any byte. */
uint64_t outbox_sent_through(const struct outbox *outbox);

/* Makes sending go on at request `seq`, as if all earlier requests had been sent. */
void outbox_send_from(struct outbox *outbox, uint64_t seq);

/* Whether all the unanswered requests, if there are any, are the library's own. */
bool outbox_has_only_internal(const struct outbox *outbox);

/* Ends a request. Its slot must not be used afterwards. */
void outbox_mark_answered(struct outbox *outbox, struct slot *slot);

/*
 * A restoring request has no slot. Its number says what it is about: RESTORE_BIT, then a
 * restore_kind, and in the low bits the id or tag of the thing that it restores.
 */
#define RESTORE_BIT (UINT64_C(1) << 63)
#define RESTORE_KIND_SHIFT 56
#define RESTORE_NUMBER_MASK ((UINT64_C(1) << RESTORE_KIND_SHIFT) - 1)

/* What a restoring request is for, and so which mirror gets its answer. */
enum restore_kind {
    RESTORE_GOODBYE,
    RESTORE_HELLO,
    RESTORE_DURABLE_CLOCK,
    RESTORE_OWN_CLOCK,
    RESTORE_TIMER,
    RESTORE_TASK_IN_HAND,
    RESTORE_PUSH,
    RESTORE_PAUSE,
    RESTORE_SUBSCRIPTION,
};

/*
 * Buffers a request that a new connection is sent ahead of the outbox (see loop/restore.c). Returns
 * false without memory.
 */
bool outbox_submit_restoring(timerd *td, enum restore_kind kind, uint64_t number,
                             Timerd__Request *request);

/* ---- once_key.c: the key that timerd_once gives to a request */

/*
 * Takes the key for a request, which must have no number or tag yet: the key just given, or else
 * one that was kept for it. Returns 1 if it has left it in td->once.key, 0 if there is no key, or
 * fails with -EINVAL or -ENOMEM.
 */
int once_take(timerd *td, const Timerd__Request *request);

/* Keeps td->once.key for a request that found no room in the outbox. Returns false without memory.
 */
bool once_keep_for_retry(timerd *td, const Timerd__Request *request);

/* Frees the keys that are still kept. */
void once_free(timerd *td);

/* ---- answers.c: telling the application what became of a request */

/* A call of timerd_wait that is under way. It lives on the stack of that call. */
struct waiter {
    struct waiter *outer; /* a wait further out on the stack, whose callback made this call */
    timerd_request request;
    bool answered;
    timerd_answer answer;
    char message[TEXT_SIZE];
};

/* Gives delivery->answer to its waiters, and makes an event of it for the right callback. */
void answers_complete(timerd *td, struct completion completion, struct delivery *delivery);

/*
 * Reports a failure that belongs to no request of the application's. It makes an event for
 * on_error, with a refusal of request 0.
 */
__attribute__((format(printf, 4, 5))) void answers_report_failure(timerd *td, timerd_status status,
                                                                  struct delivery *delivery,
                                                                  const char *format, ...);

/*
 * Reports such a failure for something that a new connection refused to take back. The message
 * starts with `what` and `name`, as in "serving mail".
 */
void answers_report_unrestored(timerd *td, const char *what, struct bytes name,
                               const Timerd__Answer *refusal, struct delivery *delivery);

/* Call for an event that has no callback. If it is a refusal, it is counted as unreported. */
void answers_note_unreported(timerd *td, const struct delivery *delivery);

#endif
