/*
 * The way of a request from its frame to its handler, and from there to its answer. request.c
 * describes the steps. This header is also what the handlers are written against: there is one for
 * each row of proto/operations.def, in timers.c, clocks.c, queues.c, inspect.c, spaces.c and
 * transaction.c.
 */
#ifndef DAEMON_SERVICE_REQUEST_REQUEST_H
#define DAEMON_SERVICE_REQUEST_REQUEST_H

#include "daemon/core/durable/once_key.h"
#include "daemon/core/plan.h"
#include "daemon/core/queue/queue_settings.h"
#include "daemon/service/reply/reply.h"
#include "proto/frame.h"
#include "proto/operation.h"

/* What a request changes. This decides what it waits for, and how a resend of it is treated. */
enum request_effect {
    /* It only reads or subscribes. It takes no once key, and a resend simply runs again. */
    EFFECT_READS,
    /*
     * It changes only the caller's ephemeral objects. It never waits for the disk, and a reconnect
     * undoes it.
     */
    EFFECT_OWN,
    /* Any other change. Its answer is remembered, and waits until the changes it saw are stored. */
    EFFECT_SHARED,
    /* As EFFECT_SHARED, and it adds durable data, so a full disk refuses it. */
    EFFECT_ADDS,
    /*
     * As EFFECT_SHARED, but it names one timer that does not exist, so it changes nothing. It is
     * answered as usual on a full disk, because that is how a client resumes a timer whose last
     * fire it has held back.
     */
    EFFECT_NOTHING,
    /*
     * It may move another client's ephemeral timer or clock, or a group with ephemeral timers.
     * Their owner restores what it has been told, so it is told only once the answer is on disk;
     * otherwise a resend would move them twice.
     */
    EFFECT_FOREIGN,
};

/* One request, while it is being handled. */
struct call {
    struct session *session;
    struct client *client;
    const Timerd__Request *request;
    const struct operation *operation;
    const struct handler *handler;
    struct target target; /* the timer, group or clock that the request names, if any */
    enum request_effect effect;
    bool is_unpacked; /* it is one of the things in the payload of a move */
    struct result *result;
    struct attachments attachments; /* for the answer; they live in the service's reply arena */
    bool *tracked_steps; /* of a transaction: the `tracked` of each step's result; or NULL */
};

/*
 * The daemon's code for one operation. It turns the message into a call of the core. An operation
 * whose effect is always EFFECT_READS has `handle`, and any other has `prepare`. If a changing
 * operation has fields with defaults, list them in fingerprint.c too.
 */
struct handler {
    void (*handle)(struct call *call);
    /* Checks the request and reserves what it needs, or refuses it. See daemon/core/plan.h. */
    void (*prepare)(struct call *call, struct plan *plan);

    /* The rest is for changing operations, and each is NULL where there is nothing to do. */

    /*
     * The change was made before, under the same once key or on an earlier connection. Gives this
     * caller the events that it asked for all the same.
     */
    void (*replay)(struct call *call);
    /*
     * The request has been sent again after a reconnect, and `call->result` is its first answer:
     * OK, or UNKNOWN. Prepares the part that the reconnect undid, and refuses in `outcome`.
     */
    void (*redo)(struct call *call, struct plan *plan, struct result *outcome);
};

#define OPERATION(NAME, member, ...) extern const struct handler member##_handler;
#include "proto/operations.def"
#undef OPERATION

/*
 * Handles one frame of a session's input. Returns false if the request has to wait: the frame must
 * then be handled again after EVENT_RETRY.
 */
bool request_handle(struct session *session, struct bytes body);

/*
 * Prefetches what the first requests in `input` will need, and leaves them there. Returns how many
 * it looked at.
 */
int prefetch_requests(const struct client *client, struct buffer input);

/* The rest is for this folder, and for the handlers in daemon/service/move/. */

/*
 * Makes the call for a request that is a part of the call `whole`, such as a step. Its `operation`
 * and `handler` are NULL if the request has no operation.
 */
struct call call_for_part(const struct call *whole, const Timerd__Request *request,
                          struct result *result);

/* Refuses, and returns false for, a request that would keep more memory than the budget allows. */
bool request_check_memory(const struct call *call);

/* Runs the request's handler, unless the memory budget refuses the request. */
void request_apply(struct call *call);

/*
 * Returns whether the request is a resend whose change was made before, or may have been. If so,
 * the call's result is the answer or STATUS_WAIT, and a job may have been started.
 */
bool resend_has_answer(struct call *call);

/*
 * Fills in the fingerprints of `once`. `scratch` is used for packing, and stays empty. Returns
 * false without memory.
 */
bool fingerprint_request(const struct call *call, struct buffer *scratch,
                         struct once_request *once);

/* Takes the place of reply_to_request for a transaction. */
void transaction_reply(const struct call *call);

/* Reads the settings that a message gives to a queue. `given` may be NULL. */
struct queue_set_request read_queue_settings(struct bytes queue,
                                             const Timerd__QueueSettings *given);

/* Works out the column `effect` of operations.def for a call. */
enum request_effect request_effect_of(const struct call *call);

/* Whether a target's `client` and lifetime cover the caller's own ephemeral objects. */
bool target_reaches_own(struct client *caller, struct target target);

enum {
    CLIENT_ID_SIZE = 24
};

/*
 * For a `redo`: narrows a group's target to the caller's own objects, and has it borrow `id`.
 * Returns false if it is no group, or does not cover those.
 */
bool target_narrow_to_own(struct client *caller, struct target *target,
                          char id[static CLIENT_ID_SIZE]);

#endif
