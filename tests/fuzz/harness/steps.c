#include "tests/fuzz/harness/steps.h"

#include "daemon/config/config.h"
#include "proto/frame.h"

static const char tight_limits[] = "[daemon]\n"
                                   "clients = 3\n"
                                   "spaces = 2\n"
                                   "[space *]\n"
                                   "read_users = 1000\n"
                                   "advance = no\n"
                                   "timers = 3\n"
                                   "tasks = 3\n"
                                   "clocks = 2\n"
                                   "paused_groups = 1\n"
                                   "queue_settings = 1\n"
                                   "subscriptions = 2\n"
                                   "once_keys = 1\n"
                                   "bytes = 16\n";

struct play {
    bool stalled[HOST_CLIENTS];
    uint64_t seq[HOST_CLIENTS];
    struct buffer bytes;
    struct arena arena;
};

static void send_request(struct play *play, size_t client, Timerd__Request request)
{
    if (!request.has_seq)
        PUT(request, seq, ++play->seq[client]);
    REQUIRE(frame_write(&play->bytes, &request.base) == 0);
    host_send(client, bytes_in(&play->bytes));
    buffer_consume(&play->bytes, buffer_size(&play->bytes));
}

static void connect_if_needed(struct play *play, size_t client, bool greet)
{
    Timerd__Request request = TIMERD__REQUEST__INIT;
    Timerd__Hello hello = TIMERD__HELLO__INIT;
    char name[] = {(char)('a' + client), '\0'};

    if (host.sessions[client])
        return;
    host_connect(client);
    PUT(hello, version, PROTOCOL_VERSION);
    PUT_BYTES(hello, name, bytes_of(name));
    request.op_case = TIMERD__REQUEST__OP_HELLO;
    request.hello = &hello;
    if (greet)
        send_request(play, client, request);
}

static void read_replies(struct play *play, size_t client)
{
    struct bytes body;

    host_receive(client, &play->bytes);
    while (buffer_size(&play->bytes) > 0) {
        REQUIRE(frame_peek(&play->bytes, &body) > 0);

        const Timerd__Reply *reply = frame_unpack(&timerd__reply__descriptor, &play->arena, body);

        REQUIRE(reply && reply->kind_case != TIMERD__REPLY__KIND__NOT_SET);
        if (reply->kind_case == TIMERD__REPLY__KIND_ANSWER) {
            const Timerd__Answer *answer = reply->answer;

            REQUIRE(answer->status <= TIMERD__STATUS__UNKNOWN);
            /* Another language's protobuf would refuse what is not UTF-8. */
            REQUIRE(!answer->message || !name_check_reason(bytes_of(answer->message)));
        }
        buffer_consume(&play->bytes, FRAME_HEADER_BYTES + body.size);
    }
}

static void reload(void)
{
    static struct config tight;
    struct result result;

    result_init(&result);
    if (tight.section_count == 0)
        REQUIRE(config_parse("tight", bytes_of(tight_limits), &tight, &result));
    service_configure(&host.service, host.service.config == &tight ? &config_defaults : &tight);
    service_reload_zones(&host.service);
}

static void restart(Fuzz__Step__Event how)
{
    host_stop(how == FUZZ__STEP__EVENT__STOP);
    if (how == FUZZ__STEP__EVENT__REBOOT) {
        host.boot++;
        host.now.real_ns = 0;
    }
    host_pass_time(NS_PER_SECOND);
    REQUIRE(host_start());
}

static void play_event(struct play *play, size_t client, Fuzz__Step__Event event)
{
    switch (event) {
    case FUZZ__STEP__EVENT__HANG_UP:
        host_hang_up(client);
        break;
    case FUZZ__STEP__EVENT__END_INPUT:
        if (host.sessions[client])
            session_note_end_of_input(host.sessions[client]);
        break;
    case FUZZ__STEP__EVENT__TOGGLE_READING:
        play->stalled[client] = !play->stalled[client];
        break;
    case FUZZ__STEP__EVENT__TOGGLE_DISK:
        host.disk_stalled = !host.disk_stalled;
        break;
    case FUZZ__STEP__EVENT__TOGGLE_ROOM:
        host.disk_low = !host.disk_low;
        break;
    case FUZZ__STEP__EVENT__TOGGLE_SLICES:
        host.service.core.job_steps = host.job_steps = !host.job_steps;
        break;
    case FUZZ__STEP__EVENT__RELOAD:
        reload();
        break;
    default:
        restart(event);
    }
}

static void play_step(struct play *play, const Fuzz__Step *step)
{
    size_t client = step->client % HOST_CLIENTS;

    switch (step->what_case) {
    case FUZZ__STEP__WHAT_REQUEST:
        connect_if_needed(play, client, step->request->op_case != TIMERD__REQUEST__OP_HELLO);
        send_request(play, client, *step->request);
        break;
    case FUZZ__STEP__WHAT_RAW:
        connect_if_needed(play, client, client > 0);
        host_send(client, frame_bytes(true, step->raw));
        break;
    case FUZZ__STEP__WHAT_PASS_NS:
        host_pass_time(step->pass_ns);
        break;
    case FUZZ__STEP__WHAT_DATE_NS:
        host_step_date(step->date_ns);
        break;
    case FUZZ__STEP__WHAT_EVENT:
        play_event(play, client, step->event);
        break;
    default:
        break;
    }
}

void steps_play(Fuzz__Step *const *steps, size_t count)
{
    struct play play = {0};

    for (size_t i = 0; i < count; i++) {
        play_step(&play, steps[i]);
        if (steps[i]->hurry)
            continue;
        host_run();
        for (size_t client = 0; client < HOST_CLIENTS; client++) {
            if (!play.stalled[client])
                read_replies(&play, client);
        }
    }
    buffer_free(&play.bytes);
    arena_free(&play.arena);
}
