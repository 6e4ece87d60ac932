/*
 * The way of a request from its frame to its answer. What differs between operations comes from
 * their rows in proto/operations.def.
 *
 * The normal path:
 * 1. request_handle() unpacks the frame. A connection's first request goes to handshake.c instead.
 * 2. begin() reads the time, so a delay counts from now, and opens the request in the core.
 * 3. The request is checked: it has nothing unknown in it, it has an operation, and the client may
 *    make it. A request that only reads then skips to step 7.
 * 4. If the request is a resend, resend.c repeats its first answer, and it skips to step 8.
 * 5. A change to the caller's own ephemeral objects, without a once key, skips to step 7, since a
 *    reconnect undoes it. Any other change needs room on the disk, and a place in the client's
 *    reply cache, where its answer is kept for a resend.
 * 6. If the request has a once key that was used before, it gets that key's answer, and skips to
 *    step 8. Otherwise the key is stored with the answer.
 * 7. request_apply() checks the memory budget and runs the handler. A change is first prepared,
 *    which may refuse it, and then applied, which cannot fail: see daemon/core/plan.h.
 * 8. The answer goes to reply.c, which holds it until the changes that it depends on are on disk.
 *    If the request started a job or asked the store something, the answer comes when that ends.
 *
 * The ways in which it fails:
 * - A check or the handler refuses. The refusal is the answer, and nothing has changed.
 * - The request must wait (STATUS_WAIT): the store is far behind, the space is being removed, or a
 *   job is in its way. Nothing has changed. Its frame stays in the input, and is handled again
 *   after EVENT_RETRY.
 * - The frame cannot be decoded. It is answered INVALID under seq 0. Before the Hello, that also
 *   ends the connection.
 * - There is no memory to unpack the frame. The connection is dropped rather than the request
 *   refused, because it may be a resend of a request that was applied.
 */
#include "daemon/service/request/request.h"

#include <assert.h>
#include <inttypes.h>

#include "daemon/core/durable/reply_cache.h"
#include "daemon/core/space_run.h"
#include "daemon/core/timer/timer.h"
#include "daemon/service/reply/reply_order.h"
#include "daemon/service/session.h"
#include "proto/codec.h"
#include "proto/transaction.h"

enum {
    FEW_CACHED_REPLIES = 1024
};

/* The daemon's own columns of operations.def. */
static const struct {
    const struct handler *handler;
    enum order order;
} dispatch_rows[] = {
#define OPERATION(NAME, member, subject, target, action, order, effect, memory, flags)             \
    [TIMERD__REQUEST__OP_##NAME] = {&member##_handler, order},
#include "proto/operations.def"
#undef OPERATION
};

static bool check_known(const ProtobufCMessage *message, struct result *result);

static bool check_known_value(const ProtobufCFieldDescriptor *field, const void *value,
                              struct result *result)
{
    if (field->type == PROTOBUF_C_TYPE_ENUM) {
        const ProtobufCEnumDescriptor *type = field->descriptor;
        int number = *(const int *)value;

        /* A 0 stands for an absent field, also in an enum whose values start at 1. */
        return number == 0 || protobuf_c_enum_descriptor_get_value(type, number) ||
               REFUSE(result, STATUS_UNSUPPORTED, "this daemon does not know value %d of %s",
                      number, type->name);
    }
    /* A client hands a state back as it got it, and it may have got it from a newer daemon. */
    if (field->type != PROTOBUF_C_TYPE_MESSAGE || strcmp(field->name, "restore") == 0)
        return true;

    const ProtobufCMessage *inner = *(ProtobufCMessage *const *)value;

    return !inner || check_known(inner, result);
}

/*
 * Refuses a message that has a field or an enum value from a newer protocol, at any depth, so that
 * no option is silently ignored.
 */
static bool check_known(const ProtobufCMessage *message, struct result *result)
{
    if (message->n_unknown_fields > 0)
        return REFUSE(result, STATUS_UNSUPPORTED,
                      "this daemon does not know field %" PRIu32 " of %s",
                      message->unknown_fields[0].tag, message->descriptor->short_name);
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];

        for (size_t n = 0; n < codec_count(message, field); n++) {
            if (!check_known_value(field, codec_value(message, field, n), result))
                return false;
        }
    }
    return true;
}

/* Whether the request is a set that leaves a timer as it is, or puts one no larger in its place. */
static bool sets_nothing_new(const struct call *call)
{
    if (call->request->op_case != TIMERD__REQUEST__OP_SET || name_check(call->target.name))
        return false;

    const Timerd__Set *set = call->request->set;
    struct client *owner = set->has_queue ? &call->client->space->durable : call->client;
    const struct timer *old = timer_find(owner, call->target.name);

    return old &&
           (set->if_exists == TIMERD__IF_EXISTS__KEEP || set->payload.len <= old->payload_size);
}

struct call call_for_part(const struct call *whole, const Timerd__Request *request,
                          struct result *result)
{
    const struct operation *operation = operation_of(request->op_case);

    return (struct call){
        .session = whole->session,
        .client = whole->client,
        .request = request,
        .operation = operation,
        .handler = operation ? dispatch_rows[request->op_case].handler : NULL,
        .target = operation_target(request),
        .effect = whole->effect,
        .result = result,
    };
}

static bool frees_disk(const struct call *call)
{
    const Timerd__Request *request = call->request;

    if (request->op_case != TIMERD__REQUEST__OP_TRANSACTION)
        return call->operation->flags & OP_FREES_DISK;

    size_t count = transaction_count_steps(request->transaction, OP_FREES_DISK);

    return count > 0 && count == request->transaction->n_steps;
}

bool request_check_memory(const struct call *call)
{
    const struct memory_budget *budget = &call->session->service->core.memory;
    enum memory_class memory = operation_memory_class(call->request);
    unsigned flags = call->operation->flags;
    bool keeps_key = call->request->once != NULL; /* for up to a day, whatever else it does */

    if (memory == MEMORY_GROWS && !memory_allows(budget, MEMORY_FOR_GROWTH) &&
        sets_nothing_new(call))
        memory = MEMORY_KEEPS;
    if (memory == MEMORY_GROWS || (keeps_key && !frees_disk(call)))
        return (budget->fragmented > 0 &&
                low_memory_try_holes(call->session->service,
                                     timerd__request__get_packed_size(call->request))) ||
               memory_check(budget, MEMORY_FOR_GROWTH, call->result);
    return (memory == MEMORY_PASSES && !keeps_key) ||
           memory_check(budget, flags & OP_TAKES_TASKS ? MEMORY_FOR_CLIENTS : MEMORY_FOR_RESTORES,
                        call->result);
}

void request_apply(struct call *call)
{
    struct plan plan;

    if (!request_check_memory(call))
        return;
    /* A dry run only reads, but is planned like the change that it stands for. */
    if (call->effect == EFFECT_READS && call->handler->handle) {
        call->handler->handle(call);
        return;
    }
    plan_init(&plan, call->client);
    call->handler->prepare(call, &plan);
    assert(!plan.apply || call->result->answer.status == STATUS_OK);
    plan_apply(&plan, call->result);
}

/* Step 6: makes the change unless its once key has been used. */
static void change_once(struct call *call)
{
    struct service *service = call->session->service;
    const Timerd__Once *key = call->request->once;
    struct once_request request = {
        .key = GET_BYTES(*key, key),
        .keep_ns = key->has_keep_ns ? key->keep_ns : ONCE_KEEP_MAX_NS,
        .adds = call->effect == EFFECT_ADDS || (call->operation->flags & OP_CREATES),
    };

    if (!fingerprint_request(call, &service->scratch, &request)) {
        (void)REFUSE_NO_MEMORY(call->result);
        return;
    }

    struct once_key *once = once_key_begin(call->client, &request, call->result);
    const struct answer *answer = &call->result->answer;

    if (once) {
        request_apply(call);
        once_key_end(call->client, once, call->result);
    } else if (answer->replayed && answer->status == STATUS_OK && call->handler->replay) {
        call->handler->replay(call);
    }
}

/*
 * The core cannot undo a change that the store fails to take, so the store pushes back beforehand.
 * Returns false, with a refusal if the disk is full, or with STATUS_WAIT if the store is far
 * behind.
 */
static bool check_disk(const struct call *call)
{
    const struct space_host *space_host = call->session->space_host;
    bool behind = space_host_has_store(space_host) && journal_is_behind(&space_host->journal);
    bool needs_no_room = frees_disk(call) || call->effect == EFFECT_NOTHING;
    bool has_room =
        committer_has_room(&space_host->service->committer, call->effect == EFFECT_ADDS);

    if (needs_no_room || (has_room && !behind))
        return true;
    if (!has_room)
        return REFUSE(call->result, STATUS_UNAVAILABLE, "the store's disk is full");
    call->result->answer.status = STATUS_WAIT;
    return false;
}

/* Step 5, for a change that a reconnect does not undo. */
static void change_and_remember(struct call *call)
{
    struct reply_cache *reply_cache = call->client->reply_cache;
    struct request_state *request = &call->session->request;

    /* A reply cache can wait for only one job, and a job from the last connection still runs. */
    if (reply_cache && reply_cache->job) {
        call->result->answer.status = STATUS_WAIT;
        return;
    }
    /* A client that never acknowledges its answers could fill the memory with them. */
    if (reply_cache && reply_cache->end - reply_cache->first > FEW_CACHED_REPLIES &&
        !memory_check(&call->session->service->core.memory, MEMORY_FOR_RESTORES, call->result))
        return;
    if (reply_cache && !reply_cache_reserve(reply_cache, call->result))
        return;
    if (check_disk(call)) {
        /*
         * If an ephemeral change is remembered, no client may hear of it before its answer is on
         * disk. Otherwise a crash could lose the answer while a client restores the change.
         */
        request->orders_all = call->effect == EFFECT_OWN || call->effect == EFFECT_FOREIGN;
        if (request->orders_all) {
            space_host_need_batch(call->session->space_host);
            request->order = ORDER_MIXED;
        }
        if (call->request->once)
            change_once(call);
        else
            request_apply(call);
    }
    if (reply_cache)
        reply_cache_end_request(reply_cache, call->request->seq, call->effect == EFFECT_OWN,
                                call->result);
}

/*
 * A crash may lose a refusal that waits for the disk, and the resend may then be applied. If that
 * would change ephemeral objects, the client must not hear of its later changes before the refusal,
 * or it would restore them ahead of the resend.
 */
static void order_refusal(const struct call *call)
{
    enum status status = call->result->answer.status;

    if (status != STATUS_OK && status != STATUS_WAIT &&
        (call->effect == EFFECT_OWN || call->effect == EFFECT_FOREIGN))
        reply_order_block_all(call->session);
}

/* Steps 4 to 7, for a request that changes something. */
static void change(struct call *call)
{
    struct request_state *request = &call->session->request;
    bool undone_by_reconnect = call->effect == EFFECT_OWN && !call->request->once;

    request->is_own = call->effect == EFFECT_OWN;
    if (undone_by_reconnect)
        request->order = ORDER_FREE;
    if (undone_by_reconnect) {
        if (!resend_has_answer(call))
            request_apply(call);
        return;
    }
    if (!resend_has_answer(call))
        change_and_remember(call);
    order_refusal(call);
}

static void begin(struct call *call)
{
    struct session *session = call->session;
    struct request_state *request = &session->request;

    /* For each request, not each turn: a delay counts from when its request is handled. */
    space_host_set_time(session->space_host, service_now(session->service));
    if (call->client->reply_cache && call->request->has_acknowledged)
        reply_cache_acknowledge(call->client->reply_cache, call->request->acknowledged);
    space_begin_request(call->client);
    request->seq = call->request->seq;
    request->order = ORDER_FREE;
    reply_order_begin_request(session, call->operation, call->target.name);
    request->repeats = false;
    session->service->caller = session;
}

/* Returns whether the request may go ahead now. If not, the result is a refusal or STATUS_WAIT. */
static bool check_allowed(const struct call *call)
{
    if (!call->operation)
        return REFUSE(call->result, STATUS_INVALID, "the request has no operation");

    bool writes = call->effect != EFFECT_READS || (call->operation->flags & OP_TAKES_TASKS);

    if (call->request->once && call->effect == EFFECT_READS)
        return REFUSE(call->result, STATUS_INVALID,
                      "a once key is for a request that changes something");
    if (call->session->only_looks && writes)
        return REFUSE(call->result, STATUS_DENIED, "this client said that it would only look");
    if (call->session->access < ACCESS_WRITE && writes)
        return REFUSE(call->result, STATUS_DENIED, "%s may only look at the space '%s'",
                      identity_user(&call->client->identity).text, call->session->space_host->name);
    if (call->session->space_host->state == SPACE_HOST_STAND_IN &&
        !(call->operation->flags & OP_NEEDS_NO_SPACE))
        return REFUSE(call->result, STATUS_UNAVAILABLE, "this daemon does not serve the space '%s'",
                      call->session->space_host->name);
    if (call->client->space->is_being_removed)
        call->result->answer.status = STATUS_WAIT;
    return !call->client->space->is_being_removed;
}

/*
 * A client that hung up without reading its listings may have left thousands more requests for them
 * in its socket. Nobody would read their answers.
 */
static bool is_pointless(const struct call *call)
{
    return call->session->io.write_closed && (call->operation->flags & OP_ONLY_ANSWERS);
}

/*
 * Steps 2 to 8. `is_known` says that the request is sure to have nothing unknown in it. Returns
 * false if the request has to wait.
 */
static bool handle(struct call *call, bool is_known)
{
    struct session *session = call->session;
    const Timerd__Request *request = call->request;

    call->operation = operation_of(request->op_case);
    call->target = operation_target(request);
    begin(call);
    call->effect = request_effect_of(call);
    if ((is_known || check_known(&request->base, call->result)) && check_allowed(call) &&
        !is_pointless(call)) {
        call->handler = dispatch_rows[request->op_case].handler;
        session->request.order = dispatch_rows[request->op_case].order;
        if (call->effect == EFFECT_READS)
            request_apply(call);
        else
            change(call);
    }
    if (space_conclude(call->client, call->result) && !session->awaits_store) {
        if (request->op_case == TIMERD__REQUEST__OP_TRANSACTION)
            transaction_reply(call);
        else
            reply_to_request(session, call->result, call->attachments);
    }
    step_answers_release(call->result->steps);
    session->request.is_own = false;
    session->request.orders_all = false;
    session->service->caller = NULL;
    return call->result->answer.status != STATUS_WAIT;
}

bool request_handle(struct session *session, struct bytes body)
{
    struct arena *arena = &session->service->request_arena;
    struct result result;

    result_init(&result);
    arena_reset(arena);

    const Timerd__Request *request = codec_unpack(&timerd__request__descriptor, arena, body);
    /* The codec takes nearly all requests, and none with an unknown field or value. */
    bool is_known = request != NULL;

    if (!request && !arena->no_memory)
        request = frame_unpack(&timerd__request__descriptor, arena, body);

    struct call call = {
        .session = session, .client = session->client, .request = request, .result = &result};

    if (request)
        return session->client ? handle(&call, is_known) : handshake_handle(session, request);
    /* It may be a resend of a request that was applied, so it must not be refused unread. */
    if (arena->no_memory) {
        session_drop(session, "there is no memory for its requests");
        return true;
    }
    result_refuse(&result, STATUS_INVALID, "the message cannot be decoded as a Request");
    reply_answer(session, 0, &result, (struct attachments){0});
    if (!session->client)
        session_close(session);
    return true;
}
