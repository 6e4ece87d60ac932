/* Requests, from the call that makes them until their answer. */
#ifndef CLIENT_LIB_LINK_OUTBOX_H
#define CLIENT_LIB_LINK_OUTBOX_H

#include "client/lib/handle.h"
#include "proto/operation.h"

/* Who is to be told the answer. */
struct completion {
    timerd_answer_fn *on_answer;
    void *data;
    bool taken; /* by timerd_then, even if with no callback */
};

struct slot {
    uint64_t offset; /* of its frame in the whole stream */
    uint8_t op;      /* Timerd__Request__OpCase */
    bool answered;
    bool internal;            /* the library's own: nobody is told its answer */
    bool concerns_held_fires; /* it may end, pause or resume a timer whose fire is on its way */
    unsigned flags;           /* of its operation: enum operation_flag */
    struct completion completion;
    union {
        struct subscription *subscription;
        struct claim *claim;     /* see held_fires.h */
        struct listing *listing; /* of a List or a GetStatus, unless real_time.c sent it */
    };
};

/* A Request whose operation is `message`, as the field `field`. */
#define REQUEST(OP, field, message)                                                                \
    (&(Timerd__Request){.base = PROTOBUF_C_MESSAGE_INIT(&timerd__request__descriptor),             \
                        .op_case = TIMERD__REQUEST__OP_##OP,                                       \
                        .field = (message)})

void outbox_init(struct outbox *outbox, size_t limit);

/* Buffers a request of the application's, with any once key. Its tag, if asked for, is its number.
 */
timerd_request outbox_submit(timerd *td, Timerd__Request *request, bool tagged);

/* Ends a call that fails before it submits. Returns `error`. */
timerd_request outbox_reject(timerd *td, int error);

/* The library's own requests pass the buffer's limit, and are made while closing too. */
timerd_request outbox_submit_internal(timerd *td, Timerd__Request *request);

/* An unanswered request, or NULL. The pointer is good until the next submit. */
struct slot *outbox_find(const struct outbox *outbox, uint64_t seq);

/* An unanswered request as it was sent, until the next call. NULL without memory. */
const Timerd__Request *outbox_unpack(timerd *td, uint64_t seq);

/* The same as bytes, until the next submit or answer. */
struct bytes outbox_frame(const struct outbox *outbox, uint64_t seq);

/* The last request of which anything has been sent. */
uint64_t outbox_sent_through(const struct outbox *outbox);
void outbox_send_from(struct outbox *outbox, uint64_t seq);

/* Whether the application waits for none of the unanswered requests. */
bool outbox_has_only_internal(const struct outbox *outbox);

void outbox_mark_answered(struct outbox *outbox, struct slot *slot);

static inline bool outbox_has_unsent(const struct outbox *outbox)
{
    return outbox->sent < buffer_size(&outbox->bytes);
}

/*
 * A restoring request has no slot. Its number says what it is about: RESTORE_BIT, then a
 * restore_kind, and in the low bits the id or tag of the thing that it restores.
 */
#define RESTORE_BIT (UINT64_C(1) << 63)
#define RESTORE_KIND_SHIFT 56
#define RESTORE_NUMBER_MASK ((UINT64_C(1) << RESTORE_KIND_SHIFT) - 1)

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
 * Buffers a request that a new connection is sent ahead of the outbox (see loop/restore.h). Returns
 * false without memory.
 */
bool outbox_submit_restoring(timerd *td, enum restore_kind kind, uint64_t number,
                             Timerd__Request *request);

#endif
