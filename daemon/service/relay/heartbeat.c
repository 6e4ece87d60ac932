#include "daemon/service/relay/heartbeat.h"

#include "daemon/service/session.h"
#include "proto/frame.h"

/* Beats fall on multiples of this, so that thousands of them share a few wake-ups. */
#define GRID_NS (50 * NS_PER_MILLISECOND)

enum {
    BEATS_PER_TURN = 64
};

static int64_t next_beat(const struct heartbeat *heartbeat, int64_t now_ns)
{
    return (now_ns + heartbeat->interval_ns + GRID_NS / 2) / GRID_NS * GRID_NS;
}

bool heartbeat_start(struct heartbeat *heartbeat, struct session *session, int64_t interval_ns)
{
    struct heap *beats = &session->service->relays.beats;

    if (heartbeat->interval_ns != 0)
        return true;
    if (!heap_reserve(beats))
        return false;
    *heartbeat = (struct heartbeat){
        .alarm = alarm_make(ALARM_OTHER, 0, 0),
        .session = session,
        .interval_ns = time_min(time_max(interval_ns, HEARTBEAT_MIN_NS), HEARTBEAT_MAX_NS),
    };
    heap_push(beats, &heartbeat->alarm, TIME_NEVER);
    heartbeat_restart(heartbeat);
    return true;
}

void heartbeat_restart(struct heartbeat *heartbeat)
{
    struct service *service = heartbeat->session->service;

    heartbeat->is_due = false;
    heartbeat->silent_beats = 0;
    heap_move(&service->relays.beats, &heartbeat->alarm,
              next_beat(heartbeat, service_now(service).real_ns));
}

void heartbeat_stop(struct heartbeat *heartbeat)
{
    if (heartbeat->interval_ns == 0)
        return;

    struct heap *beats = &heartbeat->session->service->relays.beats;

    heap_remove(beats, &heartbeat->alarm);
    heap_release(beats);
    *heartbeat = (struct heartbeat){0};
}

bool heartbeat_write_signal(struct buffer *output, enum signal signal)
{
    uint8_t size = signal != SIGNAL_HEARTBEAT;
    const uint8_t frame[] = {size, 0, 0, 0, (uint8_t)signal};

    return buffer_append(output, frame, FRAME_HEADER_BYTES + size);
}

void heartbeat_beat(struct heartbeat *heartbeat, const struct buffer *input, struct buffer *output)
{
    /* Whatever has come has either been taken as a frame, or has made the input longer. */
    bool is_silent =
        input && !heartbeat->took_frames && buffer_size(input) == heartbeat->input_size;

    heartbeat->silent_beats = is_silent ? heartbeat->silent_beats + 1 : 0;
    heartbeat->input_size = input ? buffer_size(input) : 0;
    heartbeat->took_frames = heartbeat->is_due = false;
    /* Without memory the heartbeat is left out, and the peer bears a few of those. */
    if (output && buffer_size(output) == 0)
        (void)heartbeat_write_signal(output, SIGNAL_HEARTBEAT);
}

void heartbeats_wake_due(struct service *service)
{
    struct heap *beats = &service->relays.beats;

    if (!heap_first(beats))
        return;

    int64_t now_ns = service_now(service).real_ns;

    for (int i = 0; i < BEATS_PER_TURN && heap_first_key(beats) <= now_ns; i++) {
        struct heartbeat *heartbeat = container_of(heap_first(beats), struct heartbeat, alarm);

        heap_move(beats, &heartbeat->alarm, next_beat(heartbeat, now_ns));
        heartbeat->is_due = true;
        session_wake(heartbeat->session);
    }
}

void heartbeat_take_signals(struct session *session)
{
    struct buffer *input = &session->io.input;

    if (session->heartbeat.interval_ns == 0)
        return;
    for (struct bytes body; frame_peek(input, &body) > 0 && body.size <= SIGNAL_BYTES_MAX;) {
        int signal = body.size > 0 ? (uint8_t)body.data[0] : SIGNAL_HEARTBEAT;

        buffer_consume(input, FRAME_HEADER_BYTES + body.size);
        session->heartbeat.took_frames = true;
        if (signal == SIGNAL_CLIENT_DONE || signal == SIGNAL_CLIENT_GONE) {
            session->io.said_goodbye = true;
            session_note_end_of_input(session);
        }
        if (signal == SIGNAL_CLIENT_GONE)
            session_note_write_closed(session);
    }
}

void heartbeat_tend_session(struct session *session, bool took_a_message)
{
    struct heartbeat *heartbeat = &session->heartbeat;

    heartbeat->took_frames |= took_a_message;
    if (!heartbeat->is_due)
        return;

    bool may_send = !session->io.write_closed && !session_is_over(session);

    heartbeat_beat(heartbeat, session_wants_input(session) ? &session->io.input : NULL,
                   may_send ? &session->io.output : NULL);
    if (heartbeat->silent_beats >= SILENT_BEATS_MAX)
        session_drop(session, "the daemon that relays it has fallen silent");
}
