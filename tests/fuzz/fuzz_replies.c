/* The library, with a daemon that may say anything. */
#include "proto/frame.h"
#include "tests/fuzz/harness/game.h"
#include "tests/fuzz/harness/script.h"
#include "tests/fuzz/harness/wire.h"

#define PASS_MAX_NS (INT64_C(40) * 86400 * NS_PER_SECOND)

const ProtobufCMessageDescriptor *const script_type = &fuzz__replies__descriptor;

static void forge(const Timerd__Reply *reply)
{
    struct buffer frame = {0};

    REQUIRE(frame_write(&frame, &reply->base) == 0);
    wire_forge(bytes_in(&frame));
    buffer_free(&frame);
}

static void play_event(Fuzz__Move__Event event)
{
    void (*handle_events)(void) = event == FUZZ__MOVE__EVENT__PULL ? game_pull : game_dispatch;

    handle_events();
    if (event == FUZZ__MOVE__EVENT__HANG_UP) {
        host_hang_up(WIRE_CLIENT);
    } else if (event == FUZZ__MOVE__EVENT__RESTART) {
        host_stop(true);
        REQUIRE(host_start());
    } else {
        wire_run_daemon(event != FUZZ__MOVE__EVENT__IGNORE);
    }
    handle_events();
    host_pass_time(10 * NS_PER_MILLISECOND);
}

static void play_move(const Fuzz__Move *move)
{
    switch (move->what_case) {
    case FUZZ__MOVE__WHAT_CALL:
        game_call(move->call);
        return;
    case FUZZ__MOVE__WHAT_IN_CALLBACK:
        game_call_in_callback(move->in_callback);
        return;
    case FUZZ__MOVE__WHAT_PASS_NS:
        host_pass_time(time_min(move->pass_ns, PASS_MAX_NS));
        return;
    case FUZZ__MOVE__WHAT_REPLY:
        forge(move->reply);
        break;
    case FUZZ__MOVE__WHAT_RAW:
        wire_forge(frame_bytes(true, move->raw));
        break;
    default:
        play_event(move->what_case == FUZZ__MOVE__WHAT_EVENT ? move->event
                                                             : FUZZ__MOVE__EVENT__ANSWER);
        return;
    }
    if (!move->hurry)
        game_dispatch();
}

void script_play(const void *script)
{
    const Fuzz__Replies *replies = script;

    host_begin();
    REQUIRE(host_start());
    game_open();
    for (size_t i = 0; i < replies->n_moves; i++)
        play_move(replies->moves[i]);
    game_close();
    host_end();
}
