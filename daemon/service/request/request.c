#include "daemon/service/request/request.h"

#include <inttypes.h>

#include "daemon/core/durable/once_key.h"
#include "daemon/core/durable/reply_cache.h"
#include "daemon/service/handshake.h"
#include "daemon/service/low_memory.h"
#include "daemon/service/reply/reply_order.h"
#include "daemon/service/request/fingerprint.h"
#include "daemon/service/request/resend.h"

static const struct operation *find_operation(const Timerd__Request *request, struct result *result)
{
    if (!check_known_fields(&request->base, result))
        return NULL;

    const struct operation *operation = operation_of(request->op_case);

    if (!operation) {
        result_refuse(result, STATUS_INVALID, "the request has no operation");
        return NULL;
    }
    if (request->once && !operation->changes) {
        result_refuse(result, STATUS_INVALID, "a once key is for a request that changes something");
        return NULL;
    }
    if (!check_known_fields(operation_message(request), result) ||
        (request->once && !check_known_fields(&request->once->base, result)))
        return NULL;
    return operation;
}

/* Ephemeral things count too, unlike for the disk. */
static bool adds_something(const struct call *call)
{
    Timerd__Request__OpCase op = call->request->op_case;

    return call->effect == EFFECT_ADDS || op == TIMERD__REQUEST__OP_SET ||
           op == TIMERD__REQUEST__OP_PUSH || op == TIMERD__REQUEST__OP_CLOCK_CREATE;
}

static void apply_once(const struct operation *operation, struct call *call)
{
    struct service *service = call->session->service;
    const Timerd__Once *key = call->request->once;
    struct once_request request = {
        .key = GET_BYTES(*key, key),
        .keep_ns = key->has_keep_ns ? key->keep_ns : ONCE_KEEP_MAX_NS,
        .adds = adds_something(call),
    };

    while (!fingerprint_request(call->client, call->request, &service->scratch, &request)) {
        if (!headroom_draw(&service->core.headroom, DEMAND_TRAFFIC)) {
            (void)REFUSE_NO_MEMORY(call->result);
            return;
        }
    }

    struct once_key *once = once_key_begin(call->client, &request, call->result);
    const struct answer *answer = &call->result->answer;

    if (once) {
        shortage_apply(operation, call);
        once_key_end(call->client, once, call->result);
    } else if (answer->replayed && answer->status == STATUS_OK && operation->replay) {
        operation->replay(call);
    }
}

/*
 * Whether it is about one timer that is not there, and so stores nothing. That must be answered as
 * usual on a full disk: it is how a client resumes a timer whose last fire it has kept back.
 */
static bool finds_no_timer(const struct call *call)
{
    struct target target = target_of(call->request);

    return call->effect == EFFECT_SHARED && !call->request->once &&
           !is_about_a_clock(call->request) && !target.client.data && !name_check(target.name) &&
           !name_tree_find(&call->client->space->durable.timers, target.name);
}

/* Memory is ahead of the disk, and there is no undo, so this is where the store pushes back. */
static bool admit(const struct call *call)
{
    const struct space_host *space_host = call->session->space_host;
    Timerd__Request__OpCase op = call->request->op_case;
    bool behind = space_host_has_store(space_host) && journal_is_behind(&space_host->journal);
    bool relieves =
        op == TIMERD__REQUEST__OP_CANCEL || op == TIMERD__REQUEST__OP_REPORT ||
        op == TIMERD__REQUEST__OP_TASK_CANCEL || op == TIMERD__REQUEST__OP_QUEUE_CLEAR ||
        op == TIMERD__REQUEST__OP_CLOCK_REMOVE || op == TIMERD__REQUEST__OP_REMOVE_SPACE;
    bool has_room =
        committer_has_room(&space_host->service->committer, call->effect == EFFECT_ADDS);

    if (relieves || (has_room && !behind) || finds_no_timer(call))
        return true;
    if (!has_room)
        return REFUSE(call->result, STATUS_UNAVAILABLE, "the store's disk is full");
    call->result->answer.status = STATUS_WAIT;
    return false;
}

/* For what a reconnect does not undo. */
static void apply_remembered(const struct operation *operation, struct call *call)
{
    struct reply_cache *reply_cache = call->client->reply_cache;
    struct open_request *request = &call->session->request;

    /* A reply cache follows one job, and this one is from the client's last connection. */
    if (reply_cache && reply_cache->job) {
        call->result->answer.status = STATUS_WAIT;
        return;
    }
    if (reply_cache && !reply_cache_reserve(reply_cache, call->result))
        return;
    if (admit(call)) {
        request->orders_all = call->effect == EFFECT_OWN || call->effect == EFFECT_FOREIGN;
        if (request->orders_all) {
            space_host_need_batch(call->session->space_host);
            request->order = ORDER_MIXED;
        }
        if (call->request->once)
            apply_once(operation, call);
        else
            shortage_apply(operation, call);
    }
    if (reply_cache)
        reply_cache_end_request(reply_cache, call->request->seq, call->effect == EFFECT_OWN,
                                call->result);
}

static void apply_change(const struct operation *operation, struct call *call)
{
    struct open_request *request = &call->session->request;

    call->effect = request_effect_of(call->client, call->request);
    request->is_own = call->effect == EFFECT_OWN;

    bool undone_by_reconnect = request->is_own && !call->request->once;

    if (undone_by_reconnect)
        request->order = ORDER_FREE;
    if (resend_has_answer(operation, call))
        return;
    if (undone_by_reconnect)
        shortage_apply(operation, call);
    else
        apply_remembered(operation, call);
}

static void begin(struct call *call)
{
    struct session *session = call->session;
    struct open_request *request = &session->request;

    /* For each request, not each turn: a delay counts from when its request is handled. */
    space_host_set_time(session->space_host, service_now(session->service));
    if (call->client->reply_cache && call->request->has_acknowledged)
        reply_cache_acknowledge(call->client->reply_cache, call->request->acknowledged);
    session->space_host->space->actor = call->client;
    call->client->requests++;
    client_note_responsive(call->client);
    call->client->moved_clock = NULL;
    call->client->moved = 0;
    request->seq = call->request->seq;
    request->order = ORDER_FREE;
    reply_order_begin_request(session, call->request);
    request->repeats = false;
    session->service->caller = session;
}

static bool is_about_the_daemon(Timerd__Request__OpCase op)
{
    return op == TIMERD__REQUEST__OP_PING || op == TIMERD__REQUEST__OP_GET_STATUS ||
           op == TIMERD__REQUEST__OP_GET_METRICS || op == TIMERD__REQUEST__OP_BACKUP ||
           op == TIMERD__REQUEST__OP_LIST_SPACES || op == TIMERD__REQUEST__OP_RELEASE_SPACE;
}

/* Returns whether to go ahead now. */
static bool check_allowed(const struct operation *operation, const struct call *call)
{
    Timerd__Request__OpCase op = call->request->op_case;
    bool takes_tasks = op == TIMERD__REQUEST__OP_SERVE || op == TIMERD__REQUEST__OP_RECLAIM;

    if (call->session->only_looks && (operation->changes || takes_tasks))
        return REFUSE(call->result, STATUS_DENIED, "this client said that it would only look");
    if (call->session->access < ACCESS_WRITE && (operation->changes || takes_tasks))
        return REFUSE(call->result, STATUS_DENIED,
                      "uid %" PRIu32 " may only look at the space '%s'", call->session->peer.uid,
                      call->session->space_host->name);
    if (call->session->space_host->state == SPACE_HOST_STAND_IN && !is_about_the_daemon(op))
        return REFUSE(call->result, STATUS_UNAVAILABLE, "this daemon does not serve the space '%s'",
                      call->session->space_host->name);
    if (call->client->space->is_being_removed)
        call->result->answer.status = STATUS_WAIT;
    return !call->client->space->is_being_removed;
}

/* A client that hung up on unread listings may have left thousands more in its socket. */
static bool is_in_vain(const struct call *call)
{
    Timerd__Request__OpCase op = call->request->op_case;

    return call->session->write_closed &&
           (op == TIMERD__REQUEST__OP_LIST || op == TIMERD__REQUEST__OP_LIST_SPACES ||
            op == TIMERD__REQUEST__OP_GET_STATUS || op == TIMERD__REQUEST__OP_GET_METRICS);
}

static bool apply(struct call *call)
{
    struct session *session = call->session;
    const struct operation *operation = find_operation(call->request, call->result);

    begin(call);
    if (operation && (!check_allowed(operation, call) || is_in_vain(call)))
        operation = NULL;
    if (operation)
        session->request.order = operation->order;
    if (operation && operation->changes)
        apply_change(operation, call);
    else if (operation)
        shortage_apply(operation, call);
    if (space_conclude(call->client, call->result) && !session->awaits_store)
        reply_to_request(session, call->result, call->attachments);
    session->request.is_own = false;
    session->request.orders_all = false;
    session->service->caller = NULL;
    return call->result->answer.status != STATUS_WAIT;
}

static const Timerd__Request *unpack(struct service *service, struct bytes body)
{
    struct arena *arena = &service->request_arena;
    const Timerd__Request *request;

    do
        request = frame_unpack(&timerd__request__descriptor, arena, body);
    while (!request && arena->no_memory && headroom_draw(&service->core.headroom, DEMAND_TRAFFIC));
    return request;
}

bool request_handle(struct session *session, struct bytes body)
{
    const Timerd__Request *request = unpack(session->service, body);
    struct result result;

    result_init(&result);
    if (request && session->client)
        return apply(&(struct call){
            .session = session, .client = session->client, .request = request, .result = &result});
    if (request)
        return handshake_handle(session, request);
    /* It cannot be refused unread: it may be a resend of one that was applied. */
    if (session->service->request_arena.no_memory) {
        session_drop(session, "there is no memory for its requests");
        return true;
    }
    result_refuse(&result, STATUS_INVALID, "the message cannot be decoded as a Request");
    reply_answer(session, 0, &result, (struct attachments){0}, ORDER_FREE);
    if (!session->client)
        session_close(session);
    return true;
}
