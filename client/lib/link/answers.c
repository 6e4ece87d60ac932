#include "client/lib/link/answers.h"

#include <stdarg.h>
#include <stdio.h>

#include "client/lib/link/link.h"
#include "client/lib/loop/restore.h"
#include "client/lib/mirror/following.h"
#include "client/lib/mirror/held_fires.h"
#include "client/lib/mirror/listing.h"
#include "client/lib/mirror/real_time.h"
#include "client/lib/mirror/subscription.h"
#include "client/lib/mirror/tasks.h"
#include "client/lib/mirror/timers.h"

const char *timerd_status_name(timerd_status status)
{
    static const char names[][12] = {"ok",          "not_found",   "conflict", "too_late",
                                     "lease_lost",  "invalid",     "limit",    "denied",
                                     "unavailable", "unsupported", "unknown",  "space_lost"};

    return (size_t)status < sizeof names / sizeof *names ? names[status] : "unrecognized";
}

static bool is_listing(const struct slot *slot)
{
    return slot->op == TIMERD__REQUEST__OP_LIST || slot->op == TIMERD__REQUEST__OP_GET_STATUS ||
           slot->op == TIMERD__REQUEST__OP_BACKUP || slot->op == TIMERD__REQUEST__OP_GET_METRICS ||
           slot->op == TIMERD__REQUEST__OP_LIST_SPACES;
}

struct completion *answers_find(timerd *td, timerd_request request)
{
    struct slot *slot = outbox_find(&td->outbox, (uint64_t)request);

    if (slot && !is_listing(slot))
        return slot->internal ? NULL : &slot->completion;
    return listing_completion(td, request);
}

bool answers_all_in(const timerd *td, timerd_request request)
{
    return td->outbox.first > (uint64_t)request && listing_oldest(td) > request;
}

timerd_request timerd_then(timerd *td, timerd_request request, timerd_answer_fn *on_answer,
                           void *data)
{
    if (request < 0)
        return request;
    if (check_process(td) < 0)
        return -ECHILD;

    struct completion *completion = answers_find(td, request);

    if (!completion)
        return FAIL(td, ENOENT, "the request has completed");
    *completion = (struct completion){on_answer, data, true};
    return request;
}

static bool wake_waiters(timerd *td, const timerd_answer *answer)
{
    bool found = false;

    for (struct waiter *waiter = td->answers.waiters; waiter; waiter = waiter->outer) {
        if (waiter->request != answer->request)
            continue;
        waiter->answered = true;
        waiter->answer = *answer;
        snprintf(waiter->message, sizeof waiter->message, "%s", answer->message);
        found = true;
    }
    return found;
}

static void ignore_answer(timerd *td, const timerd_answer *answer, void *data)
{
    (void)td;
    (void)answer;
    (void)data;
}

void answers_complete(timerd *td, struct completion completion, struct delivery *delivery)
{
    bool refused = delivery->answer.status != TIMERD_OK;
    bool waited_for = wake_waiters(td, &delivery->answer);

    if (!completion.taken)
        completion =
            (struct completion){refused && !waited_for ? td->on_error : NULL, td->data, waited_for};
    /* From here on, a refusal without a callback is one that nobody knows of. */
    if (refused && completion.taken && !completion.on_answer)
        completion.on_answer = ignore_answer;
    if (td->closing && delivery->answer.status == TIMERD_UNKNOWN && completion.on_answer)
        td->answers.unreported++;
    DELIVER(delivery, ANSWER, answer, completion.on_answer, completion.data);
}

void answers_report_failure(timerd *td, timerd_status status, struct delivery *delivery,
                            const char *format, ...)
{
    char *message = td->answers.failure_message;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, TEXT_SIZE, format, arguments);
    va_end(arguments);
    delivery->answer = (timerd_answer){.status = status, .message = message};
    DELIVER(delivery, ANSWER, answer, td->on_error, td->data);
}

void answers_report_unrestored(timerd *td, const char *what, struct bytes name,
                               const Timerd__Answer *refusal, struct delivery *delivery)
{
    answers_report_failure(td, answers_read_status(refusal), delivery,
                           "%s%.*s was refused after reconnecting: %s", what, (int)name.size,
                           name.data, text_of(refusal->message));
}

void answers_note_unreported(timerd *td, const struct delivery *delivery)
{
    struct answers *answers = &td->answers;

    if (delivery->event.type != TIMERD_EVENT_ANSWER || delivery->answer.status == TIMERD_OK ||
        answers->unreported++ > 0)
        return;
    answers->first_unreported = delivery->answer.status;
    snprintf(answers->first_unreported_message, TEXT_SIZE, "%s", delivery->answer.message);
}

static timerd_answer read_answer(const Timerd__Answer *from)
{
    return (timerd_answer){
        .request = (timerd_request)from->seq,
        .status = answers_read_status(from),
        .message = text_of(from->message),
        .id = from->id,
        .state = from->has_phase ? (timerd_timer_state)from->phase : 0,
        .created = from->created,
        .replayed = from->replayed,
        .frames = from->frames,
        .in_flight = from->in_flight,
        .withdrawn = from->withdrawn,
        .count = from->count,
        .moved = from->moved,
        .left = from->left,
    };
}

/* Brings the library's own records into line with an answer, and completes its request. */
static enum handling complete_request(timerd *td, struct slot *slot, const Timerd__Answer *from,
                                      struct delivery *delivery)
{
    struct slot request = *slot;
    bool is_about_following = slot->op == TIMERD__REQUEST__OP_CLOCK_CREATE ||
                              slot->op == TIMERD__REQUEST__OP_CLOCK_FOLLOW;

    if (is_about_following && !following_on_answer(td, from, slot->internal))
        return HANDLE_NO_MEMORY;
    slot = outbox_find(&td->outbox, from->seq); /* that may have made a request, and moved it */
    delivery->answer = read_answer(from);
    if (slot->concerns_held_fires && !held_fires_on_answer(td, slot, &delivery->answer))
        return HANDLE_NO_MEMORY;
    if (request.op == TIMERD__REQUEST__OP_SET)
        timers_on_answer(td, from);
    else if (request.op == TIMERD__REQUEST__OP_PUSH)
        tasks_on_answer(td, from);
    else if (request.op == TIMERD__REQUEST__OP_SERVE || request.op == TIMERD__REQUEST__OP_WATCH)
        subscription_on_answer(td, request.subscription, from->status == TIMERD__STATUS__OK);
    outbox_mark_answered(&td->outbox, slot);
    if (!request.internal)
        answers_complete(td, request.completion, delivery);
    return HANDLED;
}

static enum handling take_page(timerd *td, struct slot *slot, struct message *message,
                               struct delivery *delivery)
{
    const Timerd__Answer *answer = message->reply->answer;
    struct listing *listing = slot->listing;
    bool waits =
        listing && slot->op == TIMERD__REQUEST__OP_LIST && listing_must_wait(td, listing, answer);

    if (waits && !listing_wait(td, listing, answer->seq))
        return HANDLE_NO_MEMORY;
    outbox_mark_answered(&td->outbox, slot);
    if (!listing)
        real_time_on_measurement(td, answer);
    if (!listing || waits)
        return HANDLED;
    message->listing = listing;
    return listing_on_page(td, message, delivery);
}

static enum handling take_answer(timerd *td, struct message *message, struct delivery *delivery)
{
    const Timerd__Answer *answer = message->reply->answer;
    struct slot *slot = outbox_find(&td->outbox, answer->seq);

    if (restore_owns_seq(answer->seq)) {
        reconnect_on_answer(td, answer, delivery);
        return HANDLED;
    }
    if (!slot) {
        link_abandon(td, answer->message ? answer->message : "the daemon answered no request");
        return HANDLED;
    }
    if (is_listing(slot))
        return take_page(td, slot, message, delivery);
    if (slot->op == TIMERD__REQUEST__OP_HELLO) {
        if (td->link.state == LINK_ENDING)
            outbox_mark_answered(&td->outbox, slot);
        else
            link_on_welcome(td, answer, delivery);
        return HANDLED;
    }
    return complete_request(td, slot, answer, delivery);
}

enum handling answers_on_answer(timerd *td, struct message *message, struct delivery *delivery)
{
    return message->listing ? listing_on_page(td, message, delivery)
                            : take_answer(td, message, delivery);
}

bool answers_end_one(timerd *td, struct delivery *delivery)
{
    Timerd__Answer answer = TIMERD__ANSWER__INIT;
    Timerd__Reply reply = {.answer = &answer};

    answer.seq = td->outbox.first;
    answer.status = TIMERD__STATUS__UNKNOWN;
    answer.message = td->link.message;
    if (td->outbox.first == td->outbox.next)
        return listing_end_one(td, &answer, delivery);
    take_answer(td, &(struct message){.reply = &reply}, delivery);
    return true;
}
