#include "tests/fuzz/harness/game.h"

#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/harness/inspect.h"

#define PATIENCE TIMERD_MILLIS(300)

enum {
    DISPATCHES_MAX = 100000
};

/* The `data` of a request, a timer or a pushed task is a ticket, which its last callback frees. */
static struct game {
    timerd *td;
    size_t tickets;
    timerd_token token; /* of the latest task */
    const Fuzz__Call *in_callback;
} game;

static void *new_ticket(void)
{
    game.tickets++;
    return calloc(1, 1);
}

static void free_ticket(void *ticket)
{
    REQUIRE(game.tickets-- > 0);
    free(ticket);
}

static void take_event(const timerd_event *event)
{
    bool is_last = event->type == TIMERD_EVENT_ANSWER || event->type == TIMERD_EVENT_TIMER_END ||
                   event->type == TIMERD_EVENT_TASK_END;

    inspect_event(event);
    if (event->type == TIMERD_EVENT_START)
        game.token = event->as.start->token;
    if (event->data)
        REQUIRE(*(char *)event->data == 0);
    if (event->data && is_last)
        free_ticket(event->data);
}

static void take_in_callback(timerd_event event)
{
    const Fuzz__Call *call = game.in_callback;

    take_event(&event);
    game.in_callback = NULL;
    if (call)
        game_call(call);
    inspect_event(&event);
}

#define CALLBACK(TYPE, member, argument_type)                                                      \
    static void on_##member(timerd *td, argument_type argument, void *data)                        \
    {                                                                                              \
        REQUIRE(td == game.td);                                                                    \
        take_in_callback(                                                                          \
            (timerd_event){.type = TIMERD_EVENT_##TYPE, .data = data, .as.member = argument});     \
    }

CALLBACK(ANSWER, answer, const timerd_answer *)
CALLBACK(LINK, link, const timerd_link *)
CALLBACK(FIRE, fire, const timerd_fire *)
CALLBACK(TIMER_END, timer_end, const timerd_timer_end *)
CALLBACK(START, start, const timerd_task *)
CALLBACK(REVOKED, revoked, const timerd_revoked *)
CALLBACK(TASK_END, task_end, const timerd_task_end *)
CALLBACK(DRAINED, drained, const char *)
CALLBACK(OVERRUN, overrun, uint64_t)
CALLBACK(HAPPENING, happening, const timerd_happening *)
CALLBACK(TIMER_ROW, timer_row, const timerd_timer_row *)
CALLBACK(CLOCK_ROW, clock_row, const timerd_clock_row *)
CALLBACK(QUEUE_ROW, queue_row, const timerd_queue_row *)
CALLBACK(TASK_ROW, task_row, const timerd_task_row *)
CALLBACK(PAUSE_ROW, pause_row, const timerd_pause_row *)
CALLBACK(CLIENT_ROW, client_row, const timerd_client_row *)
CALLBACK(STATUS_ROW, status_row, const timerd_status_row *)
CALLBACK(SPACE_ROW, space_row, const timerd_space_row *)
CALLBACK(CAUSE_ROW, cause_row, const timerd_cause_row *)
CALLBACK(SETTINGS_ROW, settings_row, const timerd_settings_row *)
CALLBACK(FORECAST_ROW, forecast_row, const timerd_forecast_row *)
CALLBACK(CHUNK, chunk, const timerd_chunk *)

static bool has(const Fuzz__Call *call, unsigned bit)
{
    return call->variant & bit;
}

/* 1: it repeats. 2: in frames. 4: paused. 8: by cron. 16 and 32: `if_exists`. */
static timerd_request set(const Fuzz__Call *call)
{
    timerd_timer_options options =
        *TIMERD_TIMER(.clock = call->clock, .queue = call->queue, .paused = has(call, 4),
                      .cron = has(call, 8) ? "* * * * * *" : NULL,
                      .if_exists = call->variant / 16 % 4);

    if (has(call, 2))
        *(has(call, 1) ? &options.every_frames : &options.in_frames) = call->amount;
    else
        *(has(call, 1) ? &options.every : &options.in) = call->amount;
    if (call->queue)
        return timerd_set(game.td, call->name, &options);
    options.on_fire = on_fire;
    options.on_end = on_timer_end;
    options.data = new_ticket();

    timerd_request request = timerd_set(game.td, call->name, &options);

    if (request < 0)
        free_ticket(options.data);
    return request;
}

/* 0 to 3: the kind. 4: ephemeral. 8: done on return. */
static timerd_request push(const Fuzz__Call *call)
{
    timerd_task_kind kind = call->variant % 4;
    bool self = kind == TIMERD_TASK_SELF;
    void *ticket = new_ticket();
    timerd_request request = timerd_push(
        game.td, call->name,
        TIMERD_PUSH(.kind = kind, .sleep = call->amount, .clock = call->clock,
                    .ephemeral = has(call, 4), .done_on_return = has(call, 8),
                    .on_start = self ? on_start : NULL, .on_revoked = self ? on_revoked : NULL,
                    .on_end = on_task_end, .data = ticket));

    if (request < 0)
        free_ticket(ticket);
    return request;
}

static timerd_request report(const Fuzz__Call *call)
{
    switch (call->variant % 4) {
    case 0:
        return timerd_done(game.td, game.token, "result", 6);
    case 1:
        return timerd_fail(game.td, game.token, call->name);
    case 2:
        return timerd_renew(game.td, game.token);
    default:
        return timerd_release(game.td, game.token);
    }
}

/* 0 to 2: queues, timers or history. 4: stop. */
static timerd_request watch(const Fuzz__Call *call)
{
    const timerd_watch_options *options =
        TIMERD_WATCH(.on_task_end = on_task_end, .on_drained = on_drained, .on_fire = on_fire,
                     .on_timer_end = on_timer_end, .on_happening = on_happening,
                     .on_overrun = on_overrun);

    return (has(call, 2) ? timerd_watch_history
            : has(call, 1)
                ? timerd_watch_timers
                : timerd_watch_queues)(game.td, call->name, has(call, 4) ? NULL : options);
}

static timerd_request list(const Fuzz__Call *call)
{
    timerd *td = game.td;

    switch (call->variant) {
    case 0:
        return timerd_list_timers(td, call->name, NULL, on_timer_row, NULL);
    case 1:
        return timerd_list_clocks(td, call->name, NULL, on_clock_row, NULL);
    case 2:
        return timerd_list_queues(td, call->name, NULL, on_queue_row, NULL);
    case 3:
        return timerd_list_tasks(td, call->name, NULL, on_task_row, NULL);
    case 4:
        return timerd_list_pauses(td, call->name, NULL, on_pause_row, NULL);
    case 5:
        return timerd_list_history(td, call->name, NULL, on_happening, NULL);
    case 6:
        return timerd_list_causes(td, call->name, NULL, on_cause_row, NULL);
    case 7:
        return timerd_list_settings(td, call->name, on_settings_row, NULL);
    case 8:
        return timerd_list_clients(td, on_client_row, NULL);
    case 9:
        return timerd_list_spaces(td, on_space_row, NULL);
    case 10:
        return timerd_show_status(td, on_status_row, NULL);
    case 11:
        return timerd_show_forecast(td, on_forecast_row, NULL);
    case 12:
        return timerd_metrics(td, on_chunk, NULL);
    default:
        return timerd_backup(td, on_chunk, NULL);
    }
}

static void read_mirrors(const Fuzz__Call *call)
{
    int64_t value;

    timerd_left(game.td, call->name, &value);
    timerd_frames_left(game.td, call->name, &value);
    timerd_now(game.td, call->clock, &value);
    timerd_frame(game.td, call->clock, &value);
}

/* Returns 0 for a call that leaves no request open. Where there is a lifetime, 1 is durable. */
static timerd_request make_request(const Fuzz__Call *call)
{
    timerd *td = game.td;
    const char *name = call->name;
    timerd_lifetime lifetime = has(call, 1) ? TIMERD_DURABLE : TIMERD_EPHEMERAL;

    switch (call->verb) {
    case FUZZ__CALL__VERB__SET:
        return set(call);
    case FUZZ__CALL__VERB__CANCEL:
        return timerd_cancel(td, name, TIMERD_CANCEL(.clock = call->clock));
    case FUZZ__CALL__VERB__PAUSE:
        return timerd_pause(td, name, has(call, 2) ? TIMERD_PAUSE(.lifetime = lifetime) : NULL);
    case FUZZ__CALL__VERB__RESUME:
        return timerd_resume(td, name, NULL);
    case FUZZ__CALL__VERB__SHIFT:
        return timerd_shift(td, name,
                            has(call, 1) ? TIMERD_SHIFT(.by_percent = -1, .min = call->amount)
                                         : TIMERD_SHIFT(.by = call->amount, .dated = has(call, 2)));
    case FUZZ__CALL__VERB__FIRE:
        return timerd_fire_now(td, name, TIMERD_FIRE(.last = has(call, 1)));
    case FUZZ__CALL__VERB__CLOCK_CREATE:
        return timerd_clock_create(td, name, lifetime,
                                   TIMERD_CLOCK(.parent = call->clock, .manual = has(call, 2),
                                                .fps = has(call, 4) ? 60 : 0,
                                                .while_held = has(call, 8)));
    case FUZZ__CALL__VERB__CLOCK_FOLLOW:
        if (has(call, 2))
            return (has(call, 1) ? timerd_clock_release : timerd_clock_hold)(td, name);
        return timerd_clock_follow(td, name);
    case FUZZ__CALL__VERB__CLOCK_SCALE:
        return timerd_clock_scale(td, name, call->variant,
                                  TIMERD_CLOCK_CHANGE(.duration = call->amount));
    case FUZZ__CALL__VERB__CLOCK_PAUSE:
        return (has(call, 1) ? timerd_clock_resume : timerd_clock_pause)(td, name, NULL);
    case FUZZ__CALL__VERB__CLOCK_REMOVE:
        return timerd_clock_remove(td, name, TIMERD_CLOCK_CHANGE(.force = true));
    case FUZZ__CALL__VERB__CLOCK_TICK:
        return timerd_clock_tick(td, name, call->amount, NULL);
    case FUZZ__CALL__VERB__CLOCK_ADVANCE:
        return timerd_clock_advance(td, name, call->amount, NULL);
    case FUZZ__CALL__VERB__PUSH:
        return push(call);
    case FUZZ__CALL__VERB__SERVE:
        return timerd_serve(td, name,
                            TIMERD_SERVE(.credit = call->amount, .done_on_return = has(call, 1),
                                         .on_revoked = on_revoked),
                            on_start, NULL);
    case FUZZ__CALL__VERB__REPORT:
        return report(call);
    case FUZZ__CALL__VERB__QUEUE_SET:
        return timerd_queue_set(td, name, TIMERD_QUEUE(.concurrency = 4, .lease = call->amount));
    case FUZZ__CALL__VERB__WATCH:
        return watch(call);
    case FUZZ__CALL__VERB__LIST:
        return list(call);
    case FUZZ__CALL__VERB__SETTLE:
        timerd_settle(td, name, call->amount % TIMERD_MILLIS(20),
                      TIMERD_SETTLE(.timeout = PATIENCE), &(timerd_ns){0});
        return 0;
    case FUZZ__CALL__VERB__SYNC:
        timerd_sync(td, PATIENCE);
        return 0;
    default:
        read_mirrors(call);
        return 0;
    }
}

void game_call(const Fuzz__Call *call)
{
    timerd_request request = make_request(call);

    if (request > 0)
        REQUIRE(timerd_then(game.td, request, on_answer, new_ticket()) == request);
}

void game_call_in_callback(const Fuzz__Call *call)
{
    game.in_callback = call;
}

void game_dispatch(void)
{
    for (int calls = 0; timerd_dispatch(game.td, 4) > 0; calls++)
        REQUIRE(calls < DISPATCHES_MAX);
}

void game_pull(void)
{
    const timerd_event *event;

    for (int calls = 0; timerd_next(game.td, &event) > 0; calls++) {
        REQUIRE(calls < DISPATCHES_MAX);
        take_event(event);
    }
}

void game_open(void)
{
    game = (struct game){0};
    REQUIRE(timerd_open(&game.td, TIMERD_OPTIONS(.socket = "wire", .on_error = on_answer,
                                                 .on_link = on_link)) == 0);
}

void game_close(void)
{
    timerd_close(game.td);
    REQUIRE(game.tickets == 0);
}
