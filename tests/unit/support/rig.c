#include "tests/unit/support/rig.h"

#include "tests/unit/support/suites.h"

struct service service;
struct session first, second;
int64_t now_ns;
void (*on_time_read)(void);

static struct session added[64];
static size_t added_count;

static struct moment read_time(void *context)
{
    (void)context;
    if (on_time_read)
        on_time_read();
    return (struct moment){now_ns, now_ns};
}

void send_request(struct session *session, Timerd__Request request)
{
    request.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&timerd__request__descriptor);
    PUT(request, seq, 1);
    REQUIRE(frame_write(&session->io.input, &request.base) == 0);
    session_wake(session);
}

void send_pings(struct session *session, int count)
{
    Timerd__Ping ping = TIMERD__PING__INIT;

    for (int i = 0; i < count; i++)
        SEND(session, ping, PING, &ping);
}

void run_until_idle(void)
{
    while (service_next_turn(&service) <= now_ns)
        service_turn(&service);
}

struct inbox read_all(struct session *session)
{
    struct inbox inbox = {0};
    struct arena arena = {0};

    for (struct bytes body; frame_peek(&session->io.output, &body) == 1;) {
        const Timerd__Reply *reply = frame_unpack(&timerd__reply__descriptor, &arena, body);

        if (reply->kind_case == TIMERD__REPLY__KIND_ANSWER) {
            inbox.answers += reply->answer->status == TIMERD__STATUS__OK;
            inbox.refusals += reply->answer->status != TIMERD__STATUS__OK;
        } else if (reply->kind_case == TIMERD__REPLY__KIND_FIRE) {
            inbox.fires++;
            inbox.periods += 1 + reply->fire->missed;
        }
        inbox.closings += reply->kind_case == TIMERD__REPLY__KIND_CLOSING;
        session_note_sent(session, FRAME_HEADER_BYTES + body.size);
    }
    arena_free(&arena);
    return inbox;
}

static void open_session(struct session *session, const char *space)
{
    Timerd__Hello hello = TIMERD__HELLO__INIT;

    session_init(session, &service, (struct principal){.kind = PRINCIPAL_UNIX});
    if (!space)
        return;
    PUT(hello, version, PROTOCOL_VERSION);
    PUT_BYTES(hello, space, bytes_of(space));
    SEND(session, hello, HELLO, &hello);
    service_turn(&service);
    ck_assert_uint_eq(read_all(session).answers, 1);
}

struct session *add_session(const char *space)
{
    REQUIRE(added_count < COUNT_OF(added));
    open_session(&added[added_count], space);
    return &added[added_count++];
}

void rig_setup(void)
{
    now_ns = 0;
    on_time_read = NULL;
    service_init(&service, (struct time_source){.read = read_time}, (struct hash_key){1, 2},
                 (struct process_identity){0});
    open_session(&first, "default");
    open_session(&second, "default");
}

void rig_teardown(void)
{
    while (added_count > 0)
        session_free(&added[--added_count]);
    session_free(&first);
    session_free(&second);
    service_free(&service);
}
