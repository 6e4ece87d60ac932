#include "client/lib/delivery.h"

#include "client/lib/link/answers.h"
#include "client/lib/link/link.h"
#include "client/lib/loop/prefetch.h"
#include "client/lib/mirror/clocks.h"
#include "client/lib/mirror/held_fires.h"
#include "client/lib/mirror/lease_renewal.h"
#include "client/lib/mirror/subscription.h"
#include "client/lib/mirror/tasks.h"
#include "client/lib/mirror/timers.h"

enum {
    ANSWER_FIELD_KEY = 1 << 3 | 2 /* the first byte of a Reply that is an Answer */
};

void message_release(struct message *message)
{
    if (message && --message->references == 0) {
        arena_free(&message->arena);
        free(message);
    }
}

void delivery_release(struct delivery *delivery)
{
    message_release(delivery->message);
    free(delivery->owned);
    timer_discard(delivery->ended);
    delivery->ended = NULL;
    delivery->message = NULL;
    delivery->owned = NULL;
}

static bool has_unhandled_reply(const timerd *td)
{
    return td->message && td->message->reply;
}

/* Whether a whole Answer is among the messages after the first, which has `size` bytes. */
static bool answer_follows(const timerd *td, size_t size)
{
    struct buffer rest = td->link.input;
    struct bytes body = {.size = size};

    do
        rest.start += FRAME_HEADER_BYTES + body.size;
    while (frame_peek(&rest, &body) > 0 && (body.size == 0 || body.data[0] != ANSWER_FIELD_KEY));
    return frame_peek(&rest, &body) != 0;
}

/* Returns 1 if td->message now has a reply, 0 if none has come, or -ENOMEM. */
static int take_reply(timerd *td)
{
    struct bytes body;
    int found = frame_peek(&td->link.input, &body);

    if (found < 0)
        link_abandon(td, "the daemon sent a message that is too long");
    if (found <= 0 || td->link.awaits_pair)
        return 0;
    if (!td->message || td->message->references > 1) {
        struct message *message = calloc(1, sizeof *message);

        if (!message)
            return -ENOMEM;
        message_release(td->message);
        message->references = 1;
        td->message = message;
    }
    if (td->link.prefetched-- <= 0)
        td->link.prefetched = prefetch_for_replies(td) - 1;
    td->message->step = 0;
    td->message->listing = NULL;
    td->message->reply = frame_unpack(&timerd__reply__descriptor, &td->message->arena, body);
    if (!td->message->reply && td->message->arena.no_memory)
        return -ENOMEM;
    if (!td->message->reply) {
        link_abandon(td, "the daemon sent a message that cannot be decoded");
        return 0;
    }
    if (td->message->reply->paired && !answer_follows(td, body.size)) {
        td->message->reply = NULL;
        td->link.awaits_pair = true;
        return 0;
    }
    lease_renewal_note_taken(td, FRAME_HEADER_BYTES + body.size, td->message->reply);
    buffer_consume(&td->link.input, FRAME_HEADER_BYTES + body.size);
    return 1;
}

/* The callbacks of all earlier fires have run, so their requests are ahead of this one. */
static enum handling answer_probe(timerd *td, const Timerd__Probe *probe)
{
    Timerd__Ping ping = TIMERD__PING__INIT;

    PUT(ping, probe, probe->id);
    return outbox_submit_internal(td, REQUEST(PING, ping, &ping)) == -ENOMEM ? HANDLE_NO_MEMORY
                                                                             : HANDLED;
}

static enum handling handle_reply(timerd *td, struct message *message, struct delivery *delivery)
{
    const Timerd__Reply *reply = message->reply;

    switch (reply->kind_case) {
    case TIMERD__REPLY__KIND_ANSWER:
        return answers_on_answer(td, message, delivery);
    case TIMERD__REPLY__KIND_FIRE:
        return reply->fire->watched ? watch_on_fire(td, reply->fire, delivery)
                                    : timers_on_fire(td, reply->fire, delivery);
    case TIMERD__REPLY__KIND_GONE:
        return reply->gone->watched ? watch_on_gone(td, reply->gone, delivery)
                                    : timers_on_gone(td, reply->gone);
    case TIMERD__REPLY__KIND_TIMER_STATE:
        return timers_on_state(td, reply->timer_state);
    case TIMERD__REPLY__KIND_CLOCK_STATE:
        return clocks_on_state(td, reply->clock_state);
    case TIMERD__REPLY__KIND_GROUP_STATE:
        return held_fires_on_group_state(td, reply->group_state);
    case TIMERD__REPLY__KIND_START:
        return tasks_on_start(td, reply->start, delivery);
    case TIMERD__REPLY__KIND_REVOKED:
        return tasks_on_revoked(td, reply->revoked, delivery);
    case TIMERD__REPLY__KIND_END:
        return tasks_on_end(td, reply->end, message->step, delivery);
    case TIMERD__REPLY__KIND_DRAINED:
        return watch_on_drained(td, reply->drained, delivery);
    case TIMERD__REPLY__KIND_OVERRUN:
        return watch_on_overrun(td, reply->overrun, message->step, delivery);
    case TIMERD__REPLY__KIND_HAPPENING:
        return watch_on_happening(td, reply->happening, delivery);
    case TIMERD__REPLY__KIND_PROBE:
        return answer_probe(td, reply->probe);
    case TIMERD__REPLY__KIND_CLOSING:
        link_break(td, (timerd_status)reply->closing->status, text_of(reply->closing->message));
        return HANDLED;
    default:
        return HANDLED; /* from a newer daemon */
    }
}

static int step_reply(timerd *td, struct delivery *delivery)
{
    struct message *message = td->message;
    enum handling handling = handle_reply(td, message, delivery);

    if (handling == HANDLE_NO_MEMORY)
        return -ENOMEM;
    message->step++;
    if (handling == HANDLED)
        message->reply = NULL;
    if (delivery->event.type) {
        delivery->message = message;
        message->references++;
    }
    return 1;
}

/* After the link has gone: one of the things that were open. */
static int step_ending(timerd *td, struct delivery *delivery)
{
    if (!answers_end_one(td, delivery) && !timers_end_one(td) && !tasks_end_one(td, delivery))
        td->link.state = LINK_DOWN;
    return 1;
}

static bool must_be_pulled(timerd *td, const Timerd__Reply *reply)
{
    switch (reply->kind_case) {
    case TIMERD__REPLY__KIND_FIRE:
        return !reply->fire->watched && timers_lack_callback(td, reply->fire);
    case TIMERD__REPLY__KIND_START:
        return tasks_lack_start_callback(td, reply->start);
    case TIMERD__REPLY__KIND_END:
        return tasks_lack_end_callback(td, reply->end);
    default:
        return false;
    }
}

int delivery_next(timerd *td, struct delivery *delivery, bool stops_for_pull)
{
    delivery->event = (timerd_event){0};
    delivery->callback = NULL;
    delivery->done_on_return = false;
    delivery->finishing = NULL;
    delivery->ended = NULL;
    delivery->message = NULL;
    delivery->owned = NULL;
    timers_index_newest(td);
    if (timers_report_end(td, delivery))
        return 1;

    int found = held_fires_release_one(td, delivery, stops_for_pull);

    if (found != 0 || tasks_report_locally(td, delivery))
        return found < 0 ? found : 1;
    found = has_unhandled_reply(td) ? 1 : take_reply(td);
    if (found > 0 && stops_for_pull && must_be_pulled(td, td->message->reply))
        return -EAGAIN;
    if (found != 0)
        return found < 0 ? found : step_reply(td, delivery);
    if (td->link.state == LINK_BROKEN) {
        link_report_down(td, delivery);
        return 1;
    }
    return td->link.state == LINK_ENDING ? step_ending(td, delivery) : 0;
}

bool delivery_has_work(const timerd *td)
{
    struct bytes body;

    return !list_is_empty(&td->timers.ended) || !list_is_empty(&td->held_fires.to_review) ||
           !list_is_empty(&td->tasks.ended_pushes) || has_unhandled_reply(td) ||
           !list_is_empty(&td->tasks.revoked) || td->tasks.has_unsent_reports ||
           (!td->link.awaits_pair && frame_peek(&td->link.input, &body) != 0) ||
           td->link.state == LINK_BROKEN || td->link.state == LINK_ENDING;
}

void delivery_skip_replies(timerd *td)
{
    if (td->message)
        td->message->reply = NULL;
    link_abandon(td, "there was no memory for the daemon's answer");
}

#define CALL(TYPE, function_type, member)                                                          \
    case TIMERD_EVENT_##TYPE:                                                                      \
        ((function_type *)delivery->callback)(td, event->as.member, event->data);                  \
        break

void delivery_call(timerd *td, const struct delivery *delivery)
{
    const timerd_event *event = &delivery->event;

    switch (event->type) {
        CALL(ANSWER, timerd_answer_fn, answer);
        CALL(LINK, timerd_link_fn, link);
        CALL(FIRE, timerd_fire_fn, fire);
        CALL(TIMER_END, timerd_timer_end_fn, timer_end);
        CALL(START, timerd_task_fn, start);
        CALL(REVOKED, timerd_revoked_fn, revoked);
        CALL(TASK_END, timerd_task_end_fn, task_end);
        CALL(DRAINED, timerd_drained_fn, drained);
        CALL(OVERRUN, timerd_overrun_fn, overrun);
        CALL(TIMER_ROW, timerd_timer_row_fn, timer_row);
        CALL(CLOCK_ROW, timerd_clock_row_fn, clock_row);
        CALL(QUEUE_ROW, timerd_queue_row_fn, queue_row);
        CALL(TASK_ROW, timerd_task_row_fn, task_row);
        CALL(PAUSE_ROW, timerd_pause_row_fn, pause_row);
        CALL(CLIENT_ROW, timerd_client_row_fn, client_row);
        CALL(STATUS_ROW, timerd_status_row_fn, status_row);
        CALL(SPACE_ROW, timerd_space_row_fn, space_row);
        CALL(CHUNK, timerd_chunk_fn, chunk);
        CALL(HAPPENING, timerd_happening_fn, happening);
        CALL(CAUSE_ROW, timerd_cause_row_fn, cause_row);
        CALL(SETTINGS_ROW, timerd_settings_row_fn, settings_row);
        CALL(FORECAST_ROW, timerd_forecast_row_fn, forecast_row);
    }
}
