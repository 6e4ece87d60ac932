#include "daemon/service/request/resend.h"

#include <inttypes.h>
#include <stdio.h>

#include "daemon/core/clock/clock_advance.h"
#include "daemon/core/durable/reply_cache.h"
#include "daemon/core/timer/pause.h"
#include "daemon/core/timer/timer_change.h"
#include "daemon/service/low_memory.h"
#include "daemon/service/request/request_effect.h"

enum {
    ID_SIZE = 24
};

/* Narrows a group operation to the caller's own timers. Returns false if it does not cover those.
 */
static bool narrow_to_own(struct client *caller, struct target *target, char id[static ID_SIZE])
{
    if (!name_is_group(target->name) || !target_reaches_own(caller, *target))
        return false;
    snprintf(id, ID_SIZE, "%" PRIu64, caller->id);
    target->client = bytes_of(id);
    return true;
}

static void redo_on_own_timers(const struct call *call, struct result *outcome)
{
    const Timerd__Request *request = call->request;
    char id[ID_SIZE];

    if (request->op_case == TIMERD__REQUEST__OP_CANCEL) {
        struct cancel_request cancel = read_cancel(request->cancel);

        if (narrow_to_own(call->client, &cancel.target, id))
            timer_cancel(call->client, &cancel, outcome);
    } else if (request->op_case == TIMERD__REQUEST__OP_RESUME) {
        struct target target = TARGET_WITH_LIFETIME(request->resume);

        if (target.client.data && narrow_to_own(call->client, &target, id))
            timer_resume(call->client, target, outcome);
    } else if (request->op_case == TIMERD__REQUEST__OP_PAUSE) {
        struct pause_request pause = read_pause(request->pause);
        struct bytes whose = pause.target.client;
        bool durable = !pause.ephemeral && (!whose.data || bytes_equal(whose, bytes_of("all")) ||
                                            bytes_equal(whose, bytes_of("own")));

        if (!durable && narrow_to_own(call->client, &pause.target, id))
            timer_pause(call->client, &pause, outcome);
    }
}

static void fire_what_is_due(const struct call *call, struct result *outcome)
{
    const Timerd__Request *request = call->request;

    if (request->op_case == TIMERD__REQUEST__OP_CLOCK_TICK)
        clock_fire_own_due(call->client, TARGET(request->clock_tick), outcome);
    else if (request->op_case == TIMERD__REQUEST__OP_CLOCK_ADVANCE)
        clock_fire_own_due(call->client, TARGET(request->clock_advance), outcome);
}

static void repeat(const struct operation *operation, struct call *call)
{
    const struct answer *answer = &call->result->answer;
    bool applied = answer->status == STATUS_OK && !answer->replayed;
    struct result outcome;

    result_init(&outcome);
    if (answer->status == STATUS_OK && operation->replay)
        operation->replay(call);
    do {
        if (applied)
            fire_what_is_due(call, &outcome);
        if (applied || answer->status == STATUS_UNKNOWN)
            redo_on_own_timers(call, &outcome);
    } while (headroom_retry(&call->session->service->core.headroom, DEMAND_TRAFFIC, &outcome));
    /* The answer would be only half true. The client will ask again. */
    if (outcome.no_memory)
        session_drop(call->session, "there is no memory for its requests");
    if (outcome.answer.status == STATUS_WAIT)
        call->result->answer.status = STATUS_WAIT;
    call->session->request.repeated = *call->result;
    call->session->request.repeats = true;
}

bool resend_has_answer(const struct operation *operation, struct call *call)
{
    const struct reply_cache *reply_cache = call->client->reply_cache;
    uint64_t seq = call->request->seq;
    const struct cached_reply *cached_reply =
        reply_cache ? reply_cache_lookup(reply_cache, seq) : NULL;
    struct result *result = call->result;

    if (reply_cache && reply_cache->job && reply_cache->job_seq == seq) {
        result->answer.status = STATUS_WAIT;
        return true;
    }
    /* Only its once key made it durable work, and the key has been used. */
    if (cached_reply && cached_reply->ephemeral && cached_reply->answer.status == STATUS_OK &&
        !cached_reply->answer.replayed) {
        shortage_apply(operation, call);
        return true;
    }
    if (cached_reply) {
        result->answer = cached_reply->answer;
        snprintf(result->message, sizeof result->message, "%s",
                 cached_reply->message ? cached_reply->message : "it was refused the first time");
    } else if (seq < call->session->unknown_before && call->effect != EFFECT_OWN) {
        result_refuse(
            result, STATUS_UNKNOWN,
            "it was sent before the link went down, and the daemon cannot tell whether it "
            "was applied: it has another store, or the client was away too long");
    } else {
        return false;
    }
    repeat(operation, call);
    return true;
}
