/*
 * Produces the handle's events, one step at a time, from the replies that have been read and from
 * what the mirrors still have to report. It does not read the socket, and runs no callback.
 */
#include "client/lib/loop/loop.h"

#include "client/lib/mirror/tasks.h"
#include "client/lib/mirror/timers.h"
#include "proto/codec.h"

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

/*
 * Whether a whole Answer has been read after the first reply, whose body has `size` bytes. A frame
 * that is too long counts as one, so that it is reached and reported.
 */
static bool answer_follows(const timerd *td, size_t size)
{
    struct buffer rest = td->link.input;
    struct bytes body = {.size = size};

    do
        rest.start += FRAME_HEADER_BYTES + body.size;
    while (frame_peek(&rest, &body) > 0 && (body.size == 0 || body.data[0] != ANSWER_FIELD_KEY));
    return frame_peek(&rest, &body) != 0;
}

/* Reads the tag of a packed Fire or Gone, which is its first field. False for any other reply. */
static bool read_tag(struct bytes reply, uint64_t *tag)
{
    struct codec_field field;

    if (!codec_next_field(&reply, &field) ||
        (field.number != TIMERD__REPLY__KIND_FIRE && field.number != TIMERD__REPLY__KIND_GONE) ||
        !codec_next_field(&(struct bytes){field.bytes.data, field.bytes.size}, &field))
        return false;
    *tag = field.value;
    return true;
}

/*
 * Prefetches the timers that the next few replies are about, since with very many timers each
 * lookup is a cache miss. Returns how many replies that covers.
 */
static int prefetch_for_replies(const timerd *td)
{
    struct buffer rest = td->link.input;
    uint32_t hashes[PREFETCH_BATCH];
    struct bytes reply;
    size_t tags = 0;
    int count = 0;

    if (td->records.count < PREFETCH_OBJECTS_MIN)
        return PREFETCH_BATCH;
    for (uint64_t tag; count < PREFETCH_BATCH && frame_take(&rest, &reply); count++) {
        if (read_tag(reply, &tag))
            hashes[tags++] = hash_id(tag);
    }
    if (tags > 1)
        timers_prefetch(td, hashes, tags);
    return count;
}

/*
 * Unpacks the next reply into td->message. Returns 1 if it has, 0 if no reply is ready, or -ENOMEM.
 * A reply that makes no sense ends the link for good.
 */
static int take_reply(timerd *td)
{
    struct bytes body;
    int found = frame_peek(&td->link.input, &body);

    if (found < 0)
        reconnect_abandon(td, "the daemon sent a message that is too long");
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
        reconnect_abandon(td, "the daemon sent a message that cannot be decoded");
        return 0;
    }
    /*
     * A `paired` event counts only together with its Answer. If the connection ends between the
     * two, the request is sent again, and causes the event again.
     */
    if (td->message->reply->paired && !answer_follows(td, body.size)) {
        td->message->reply = NULL;
        td->link.awaits_pair = true;
        return 0;
    }
    lease_renewal_note_taken(td, FRAME_HEADER_BYTES + body.size, td->message->reply);
    buffer_consume(&td->link.input, FRAME_HEADER_BYTES + body.size);
    return 1;
}

/* Takes one step with the reply in td->message. Returns as replies_next does. */
static int step_reply(timerd *td, struct delivery *delivery)
{
    struct message *message = td->message;
    enum handling handling = route_reply(td, message, delivery);

    if (handling < 0)
        return handling;
    message->step++;
    if (handling == HANDLED)
        message->reply = NULL;
    if (delivery->event.type) {
        delivery->message = message;
        message->references++;
    }
    return 1;
}

int replies_next(timerd *td, struct delivery *delivery)
{
    delivery->event = (timerd_event){0};
    delivery->callback = NULL;
    delivery->done_on_return = false;
    delivery->finishing = NULL;
    timers_index_newest(td);
    if (timers_report_end(td, delivery))
        return 1;

    int found = held_fires_release_one(td, delivery);

    if (found != 0 || tasks_report_locally(td, delivery))
        return found < 0 ? found : 1;
    found = has_unhandled_reply(td) ? 1 : take_reply(td);
    if (found != 0)
        return found < 0 ? found : step_reply(td, delivery);
    if (td->link.state == LINK_BROKEN)
        reconnect_on_break(td, delivery);
    else if (!list_is_empty(&td->transaction.dropped))
        return route_dropped_step(td, delivery) == HANDLED ? 1 : -ENOMEM;
    else if (td->link.state == LINK_ENDING)
        route_end_one(td, delivery);
    else
        return 0;
    return 1;
}

bool replies_have_work(const timerd *td)
{
    struct bytes body;

    return !list_is_empty(&td->timers.ended) || !list_is_empty(&td->held_fires.to_review) ||
           !list_is_empty(&td->tasks.ended_pushes) || has_unhandled_reply(td) ||
           !list_is_empty(&td->tasks.revoked) || td->tasks.has_unsent_reports ||
           !list_is_empty(&td->transaction.dropped) ||
           (!td->link.awaits_pair && frame_peek(&td->link.input, &body) != 0) ||
           td->link.state == LINK_BROKEN || td->link.state == LINK_ENDING;
}

void replies_skip(timerd *td)
{
    if (td->message)
        td->message->reply = NULL;
    reconnect_abandon(td, "there was no memory for the daemon's answer");
}
