#include "daemon/service/relay/relay.h"

#include <assert.h>
#include <stdlib.h>

#include "daemon/service/log.h"
#include "daemon/service/reply/reply.h"
#include "daemon/service/session.h"

/*
 * A daemon of the fleet that takes longer than this to connect, and longer than a beat, is given
 * up. It may be frozen, and the client's next try may find that its space has moved.
 */
#define FLEET_DIAL_NS NS_PER_SECOND

/* How long a relay waits for its turn to dial. */
#define QUEUED_NS (10 * NS_PER_SECOND)

/* More than the timeouts let a Hello take on its way: in the queue, the dial and the link. */
#define HELLO_DELAY_MAX_NS (30 * NS_PER_SECOND)

enum {
    BEATS_PER_LEASE = SILENT_BEATS_MAX + 1, /* so a silent holder is given up as its lease ends */
    CLOSING_FIELD_KEY = 12 << 3 | 2,        /* the first byte of a Reply that is a Closing */
    IDLE_BUFFER_BYTES = 16 << 10,           /* an empty output keeps a block of up to this size */
};

bool relay_open(struct session *session, const char *name, const char *address,
                const struct digest *pin)
{
    size_t size = strlen(name) + sizeof " at " + (address ? strlen(address) : 0);
    struct relay *relay = calloc(1, sizeof *relay + size);

    assert(!session->relay && !session->client);
    if (!relay)
        return false;
    relay->session = session;
    list_init(&relay->link);
    list_init(&relay->queue_link);

    char *end = stpcpy(relay->target, name);

    if (address) {
        relay->address = memcpy(stpcpy(end, " at "), address, strlen(address) + 1);
        relay->pin = *pin;
    }
    session->relay = relay;
    return true;
}

bool relay_open_upstream(struct session *session)
{
    return relay_open(session, session->service->relays.upstream.name, NULL, NULL);
}

size_t relay_trim(struct relay *relay)
{
    if (!relay)
        return 0;
    buffer_trim(&relay->input, 0);
    buffer_trim(&relay->output, 0);
    return relay->input.capacity + relay->output.capacity;
}

void relay_free(struct relay *relay)
{
    if (!relay)
        return;
    if (relay_is_running(relay)) {
        relay->session->service->relays.count--;
        relay->session->service->client_count--;
    }
    relay->session->relay = NULL;
    list_remove(&relay->link);
    dial_queue_leave(relay);
    heartbeat_stop(&relay->heartbeat);
    buffer_free(&relay->input);
    buffer_free(&relay->output);
    free(relay);
}

/* ---- The Hello ------------------------------------------------------------------------------- */

/* Puts the client's Hello into the output, with this daemon's word on who the client is. */
static bool write_hello(struct relay *relay, Timerd__Hello hello)
{
    const struct session *session = relay->session;
    Timerd__Request request = TIMERD__REQUEST__INIT;
    Timerd__Relayed relayed;
    Timerd__Resumption resumption;

    /* The target would take a field that this daemon does not know as vouched for. */
    hello.base.n_unknown_fields = 0;
    if (relay->address) {
        access_vouch(session, &hello, &relayed);
    } else {
        hello.relayed = NULL;
        PUT_BYTES(hello, token, bytes_of(session->service->relays.upstream.token));
        PUT_NONZERO(hello, only_looks, session->is_read_only);
        PUT_NONZERO(hello, own_space_only, session->is_confined);
    }
    /* The target relies on the client's time away being no less than it is when the Hello comes. */
    if (hello.resumption) {
        resumption = *hello.resumption;
        resumption.base.n_unknown_fields = 0;
        PUT(resumption, away_ns, time_add(resumption.away_ns, HELLO_DELAY_MAX_NS));
        hello.resumption = &resumption;
    }
    PUT(hello, heartbeats, true);
    PUT(hello, heartbeat_ms, (uint32_t)(relay->heartbeat.interval_ns / NS_PER_MILLISECOND));
    PUT(request, seq, session->request.seq);
    request.op_case = TIMERD__REQUEST__OP_HELLO;
    request.hello = &hello;
    return frame_write(&relay->output, &request.base) == 0;
}

bool relay_greet(struct relay *relay, const Timerd__Hello *hello, struct result *result)
{
    struct service *service = relay->session->service;
    int64_t interval_ns =
        relay->address ? service->fleet.holder.lease_ns / BEATS_PER_LEASE : HEARTBEAT_MAX_NS;

    assert(relay->state == RELAY_OPENED);
    if (!heartbeat_start(&relay->heartbeat, relay->session, interval_ns) ||
        !write_hello(relay, *hello) || !dial_queue_join(relay))
        return REFUSE_NO_MEMORY(result);
    relay->awaits_client = hello->session != 0;
    list_append(&service->relays.all, &relay->link);
    service->relays.count++;
    service->client_count++;
    return true;
}

/* ---- Failing --------------------------------------------------------------------------------- */

void relay_note_upstream(struct service *service, const char *fault)
{
    struct relay_upstream *upstream = &service->relays.upstream;
    char text[MESSAGE_SIZE] = "";

    if (fault)
        snprintf(text, sizeof text, "cannot reach %s: %s", upstream->name, fault);
    if (strcmp(text, upstream->fault) == 0)
        return;
    memcpy(upstream->fault, text, sizeof text);
    if (!service_may_complain(service))
        return;
    if (fault)
        log_warning("%s", text);
    else
        log_info("reached %s", upstream->name);
}

/* Closes the session with a message that the client is ready for. */
static void refuse(struct relay *relay, enum status status, const char *why)
{
    struct session *session = relay->session;
    struct result refusal = {0};

    if (session->closing)
        return;
    result_refuse(&refusal, status, "cannot reach %s: %s", relay->target, why);
    if (relay->state == RELAY_WELCOMED) {
        reply_and_close(session, status, refusal.message);
    } else {
        /* If a daemon of the fleet has died, its spaces are free when their leases end. */
        refusal.answer.has_eta = relay->address != NULL;
        refusal.answer.eta_ns = session->service->fleet.holder.lease_ns;
        reply_answer(session, session->request.seq, &refusal, (struct attachments){0});
        session_close(session);
    }
}

void relay_fail(struct relay *relay, enum status status, const char *why)
{
    struct service *service = relay->session->service;

    if (relay->session->closing)
        return;
    if (!relay->address)
        relay_note_upstream(service, why);
    else if (service_may_complain(service))
        log_warning("cannot reach %s, for the space '%s': %s", relay->target,
                    relay->session->space_name, why);
    /* Those that wait to dial would only learn the same. */
    for (struct relay *next; relay->queue && (next = dial_queue_first(relay->queue));) {
        refuse(next, status, why);
        dial_queue_leave(next);
    }
    refuse(relay, status, why);
}

/* ---- Moving frames --------------------------------------------------------------------------- */

/* Appends the frame whose body frame_peek has lent. Drops the session if there is no memory. */
static void copy_frame(struct relay *relay, struct buffer *to, struct bytes body)
{
    if (!buffer_append(to, body.data - FRAME_HEADER_BYTES, FRAME_HEADER_BYTES + body.size))
        session_drop(relay->session, NO_MEMORY_MESSAGE);
}

/* Looks at the target's first reply. Any other than a Welcome is its last. */
static bool is_welcome(struct relay *relay, struct bytes body)
{
    const Timerd__Reply *reply =
        frame_unpack(&timerd__reply__descriptor, &relay->session->service->request_arena, body);

    return reply && reply->kind_case == TIMERD__REPLY__KIND_ANSWER && reply->answer->welcome;
}

static void pass_reply(struct relay *relay, struct bytes body)
{
    struct session *session = relay->session;

    if (!session->io.write_closed)
        copy_frame(relay, &session->io.output, body);
    if (relay->state == RELAY_WELCOMED ? body.data[0] == CLOSING_FIELD_KEY
                                       : !is_welcome(relay, body)) {
        session_close(session);
        session->io.muted = true;
    } else {
        relay->state = RELAY_WELCOMED;
    }
}

static int pass_replies(struct relay *relay)
{
    struct session *session = relay->session;
    struct bytes body;
    int count = 0;

    for (; !session->closing && buffer_size(&session->io.output) < RELAY_BUFFER_BYTES &&
           frame_peek(&relay->input, &body) > 0;
         count++) {
        if (body.size > SIGNAL_BYTES_MAX)
            pass_reply(relay, body);
        buffer_consume(&relay->input, FRAME_HEADER_BYTES + body.size);
        relay->heartbeat.took_frames = true;
    }
    return count;
}

/*
 * A client's frame may be as short as a signal. It is then replaced by a longer one that the target
 * refuses in the same way: a request without an operation, or one that cannot be decoded.
 */
static struct bytes unlike_a_signal(struct bytes body)
{
    static const char frames[][FRAME_HEADER_BYTES + 2] = {{2, 0, 0, 0, 1 << 3, 0},
                                                          {2, 0, 0, 0, 0, 0}};

    return body.size > SIGNAL_BYTES_MAX ? body
                                        : (struct bytes){frames[body.size] + FRAME_HEADER_BYTES, 2};
}

/* After the client's last whole frame. `found` is what frame_peek says of the rest of its input. */
static void end_output(struct relay *relay, int found)
{
    struct io_state *io = &relay->session->io;
    enum signal signal = io->write_closed ? SIGNAL_CLIENT_GONE : SIGNAL_CLIENT_DONE;

    /* The target refuses a frame that is too long by its header, after the answers that it owes. */
    if (!(found < 0 ? buffer_append(&relay->output, buffer_data(&io->input), FRAME_HEADER_BYTES)
                    : heartbeat_write_signal(&relay->output, signal)))
        session_drop(relay->session, NO_MEMORY_MESSAGE);
    if (found == 0)
        buffer_free(&io->input);
    relay->output_ended = true;
}

/*
 * A client that resends and has left before its Welcome may have had its requests applied over a
 * newer connection, and the target may have forgotten that. So those requests are never passed on.
 */
static void check_client(struct relay *relay)
{
    struct session *session = relay->session;

    if (session->io.write_closed)
        session_close(session);
    else if (relay->state == RELAY_WELCOMED && buffer_size(&session->io.output) == 0)
        relay->awaits_client = false;
}

static int pass_requests(struct relay *relay)
{
    struct session *session = relay->session;
    int count = 0;

    if (relay->awaits_client && !session->closing)
        check_client(relay);
    while (relay->state == RELAY_WELCOMED && !relay->awaits_client && !session->closing &&
           !relay->output_ended && buffer_size(&relay->output) < RELAY_BUFFER_BYTES) {
        struct bytes body;
        int found = frame_peek(&session->io.input, &body);

        if (found < 0 || (found == 0 && session->io.input_ended))
            end_output(relay, found);
        if (found <= 0)
            break;
        copy_frame(relay, &relay->output, unlike_a_signal(body));
        buffer_consume(&session->io.input, FRAME_HEADER_BYTES + body.size);
        heartbeat_take_signals(session);
        count++;
    }
    return count;
}

/* Closes the session if no more replies can come. */
static void check_end(struct relay *relay)
{
    struct session *session = relay->session;
    struct bytes body;
    int found = frame_peek(&relay->input, &body);

    if (found < 0)
        relay_fail(relay, STATUS_UNAVAILABLE, "it has sent a message that is too long");
    if (found != 0 || !relay->input_ended || session->closing)
        return;
    /* The target ends a link for many ordinary reasons, so this is not logged. */
    if (relay->state == RELAY_WELCOMED && relay->output_ended && session->io.input_ended)
        session_close(session);
    else
        refuse(relay, STATUS_UNAVAILABLE, RELAY_CLOSED_MESSAGE);
}

static void beat(struct relay *relay)
{
    struct heartbeat *heartbeat = &relay->heartbeat;

    heartbeat_beat(heartbeat, relay_wants_input(relay) ? &relay->input : NULL,
                   relay->output_ended ? NULL : &relay->output);

    int64_t silent_ns = heartbeat->silent_beats * heartbeat->interval_ns;
    bool is_dialling = relay->state == RELAY_DIALLING;

    if (relay->state == RELAY_QUEUED) {
        if (silent_ns >= QUEUED_NS)
            refuse(relay, STATUS_UNAVAILABLE, "too many other clients are connecting to it");
    } else if (is_dialling && relay->address ? silent_ns >= FLEET_DIAL_NS
                                             : heartbeat->silent_beats >= SILENT_BEATS_MAX) {
        relay_fail(relay, STATUS_UNAVAILABLE,
                   is_dialling ? "it does not answer" : "it has fallen silent");
    }
}

int relay_run(struct relay *relay, bool *took_a_message)
{
    int replies = pass_replies(relay);
    int requests = pass_requests(relay);

    check_end(relay);
    if (relay->heartbeat.is_due && !relay->session->closing)
        beat(relay);
    if (relay->session->closing) {
        dial_queue_leave(relay);
        heartbeat_stop(&relay->heartbeat);
    }
    *took_a_message |= requests > 0;
    return requests + replies;
}

/* ---- The driver's side ----------------------------------------------------------------------- */

bool relay_wants_input(const struct relay *relay)
{
    struct bytes body;

    return !relay->input_ended && !relay->session->closing &&
           (buffer_size(&relay->input) < RELAY_BUFFER_BYTES ||
            frame_peek(&relay->input, &body) == 0);
}

void relay_note_sent(struct relay *relay, size_t size)
{
    struct session *session = relay->session;
    bool was_full = buffer_size(&relay->output) >= RELAY_BUFFER_BYTES;

    assert(size <= buffer_size(&relay->output));
    buffer_consume(&relay->output, size);
    if (relay->state == RELAY_DIALLING && size > 0) {
        dial_queue_leave(relay);
        relay->state = RELAY_CONNECTED;
        heartbeat_restart(&relay->heartbeat);
        if (!relay->address)
            relay_note_upstream(session->service, NULL);
    }
    if (was_full)
        session_wake(session);
    else if (!session_has_request(session))
        buffer_trim(&relay->output, IDLE_BUFFER_BYTES);
}

void relay_note_write_closed(struct relay *relay)
{
    relay->output_ended = true;
    buffer_free(&relay->output);
}

void relay_note_end(struct relay *relay)
{
    relay->input_ended = true;
    relay_note_write_closed(relay);
    session_wake(relay->session);
}
