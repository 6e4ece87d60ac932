#include "tests/sim/player/porter.h"

#include <string.h>

#include "tests/sim/paths.h"
#include "tests/sim/player/inventory.h"
#include "tests/sim/player/names.h"
#include "tests/sim/sim.h"

#define MOVES "moves"

enum place {
    HOME,
    ABROAD,
    PLACES,
};

static const char *const space_of[PLACES] = {"default", "abroad"};

/* A journey has a leg out and a leg back. Each goes through these stages, from AWAIT_TASK on. */
enum stage {
    IDLE,
    AWAIT_PACK, /* the player's */
    SQUAT,      /* take the name of the town's root clock abroad */
    AWAIT_TASK,
    UNPACK,
    EVICT, /* free that name again, which must not change the verdict */
    GIVE_UP,
    FINISH, /* report the task done, or put the town back */
    FORGET,
    INSPECT,
    PACK_AGAIN,
};

/* The task of a move, as it was last handed out. */
struct move_task {
    timerd_token token;
    size_t size;
    char payload[TIMERD_PAYLOAD_MAX];
};

static struct porter {
    struct host *host;
    timerd *td[PLACES];
    struct player *player;
    const struct order *pack;
    enum stage stage;
    bool is_waiting;   /* for the answer to its stage's request */
    enum place source; /* of the present leg */
    bool is_squatting;
    bool is_refused;    /* the leg's verdict must be a refusal */
    int verdicts;       /* that the leg has had */
    bool has_new_task;  /* `task` has been handed out since the porter last took it up */
    timerd_token token; /* with which it took the task up */
    struct inventory inventory;
} porter;

static struct move_task task;

static void on_start(timerd *td, const timerd_task *started, void *data)
{
    (void)data;
    REQUIRE(porter.stage != IDLE && td == porter.td[porter.source],
            "the task of a move came after its end, or without a pack");
    task.token = started->token;
    task.size = started->payload_size;
    memcpy(task.payload, started->payload, task.size);
    porter.has_new_task = true;
}

static void begin_leg(enum place source)
{
    porter.source = source;
    porter.is_refused = false;
    porter.verdicts = 0;
}

/*
 * The library forgets a clock that has left the space. Following it again may fail if that request
 * is resent after the next pack, but then that journey's end follows it.
 */
static void end_journey(void)
{
    const struct player *player = porter.player;

    sim.host = player->host;
    for (int clock = 0; clock < CLOCKS && player->model.side[DURABLE].clocks[clock].exists; clock++)
        timerd_then(player->td,
                    timerd_clock_follow(player->td, name_of_clock(player->number, DURABLE, clock)),
                    NULL, NULL);
    sim.host = porter.host;
    porter.player = NULL;
}

static void count_tasks(timerd *td, const timerd_answer *answer, void *data)
{
    (void)td;
    (void)data;
    path_reach_if(answer->count > 0, PATH_PACK_WITH_TASKS);
}

static void inspect(void)
{
    timerd *td = porter.td[ABROAD];

    timerd_then(td, timerd_list_tasks(td, name_of_queue(porter.player->number), NULL, NULL, NULL),
                count_tasks, NULL);
    inventory_begin(&porter.inventory, porter.player, td);
}

static enum stage after_verdict(void)
{
    if (porter.is_squatting)
        return EVICT;
    return one_in(4) ? GIVE_UP : FINISH;
}

static enum stage after_leg(void)
{
    if (porter.source == HOME && !porter.is_refused) {
        path_reach(PATH_UNPACK_ABROAD);
        inspect();
        return INSPECT;
    }
    path_reach(porter.is_refused ? PATH_PUT_BACK : PATH_UNPACK_AT_HOME);
    end_journey();
    return IDLE;
}

/* The stage that follows the present one, whose request has had the answer that it should. */
static enum stage next_stage(void)
{
    switch (porter.stage) {
    case SQUAT:
        porter.is_squatting = porter.is_refused = true;
        return AWAIT_TASK;
    case UNPACK:
        path_reach_if(porter.verdicts++ > 0,
                      porter.is_refused ? PATH_UNPACK_REFUSAL_REPEATED : PATH_UNPACK_REPEATED);
        return after_verdict();
    case EVICT:
        porter.is_squatting = false;
        return after_verdict();
    case FINISH:
        return FORGET;
    case FORGET:
        return after_leg();
    default:
        return AWAIT_TASK;
    }
}

static void on_answer(timerd *td, const timerd_answer *answer, void *data)
{
    bool is_report = porter.stage == GIVE_UP || porter.stage == FINISH;
    bool must_be_refused = porter.stage == UNPACK && porter.is_refused;

    (void)td;
    (void)data;
    trace("the porter's stage %d is answered %s %s", porter.stage,
          timerd_status_name(answer->status), answer->message);
    porter.is_waiting = false;
    if (answer->status == TIMERD_UNAVAILABLE)
        return;
    if (is_report && answer->status == TIMERD_LEASE_LOST) {
        porter.stage = AWAIT_TASK;
        return;
    }
    REQUIRE(answer->status == (must_be_refused ? TIMERD_CONFLICT : TIMERD_OK),
            "stage %d of a move got %s: %s", porter.stage, timerd_status_name(answer->status),
            answer->message);
    porter.stage = next_stage();
}

static void ask(timerd *td, timerd_request request)
{
    REQUIRE(timerd_then(td, request, on_answer, NULL) > 0, "%s", timerd_last_error(td));
    porter.is_waiting = true;
}

static void send_request_of_stage(void)
{
    timerd *source = porter.td[porter.source];
    timerd *target = porter.td[porter.source == HOME ? ABROAD : HOME];
    int town = porter.player->number;

    if (porter.stage == SQUAT)
        ask(target,
            timerd_clock_create(target, name_of_clock(town, DURABLE, 0), TIMERD_DURABLE, NULL));
    else if (porter.stage == UNPACK)
        ask(target, timerd_unpack(target, task.payload, task.size));
    else if (porter.stage == EVICT)
        ask(target, timerd_clock_remove(target, name_of_clock(town, DURABLE, 0), NULL));
    else if (porter.stage == GIVE_UP)
        ask(source, timerd_release(source, porter.token));
    else if (porter.stage == FINISH && porter.is_refused)
        ask(source, timerd_put_back(source, porter.token, "refused"));
    else if (porter.stage == FINISH)
        ask(source, timerd_done(source, porter.token, NULL, 0));
    else if (porter.stage == FORGET)
        ask(target, timerd_unpack_forget(target, task.payload, task.size));
    else if (porter.stage == PACK_AGAIN)
        ask(source, timerd_pack(source, name_of_town(town), MOVES, space_of[HOME]));
}

/* Leaves a stage that has no request, if what it waits for has come. */
static void end_waiting_stage(void)
{
    const struct player *player = porter.player;

    if (porter.stage == AWAIT_PACK && player->orders + player->modelled > porter.pack) {
        if (porter.pack->answer.status == TIMERD_OK) {
            porter.stage = one_in(3) ? SQUAT : AWAIT_TASK;
        } else {
            porter.stage = IDLE;
            porter.player = NULL;
        }
    } else if (porter.stage == AWAIT_TASK && porter.has_new_task) {
        porter.has_new_task = false;
        porter.token = task.token;
        porter.stage = UNPACK;
    } else if (porter.stage == INSPECT && porter.inventory.unanswered == 0) {
        begin_leg(ABROAD);
        porter.stage = PACK_AGAIN;
    }
}

void porter_run(void)
{
    sim.host = porter.host;
    for (enum place place = 0; place < PLACES && porter.td[place]; place++)
        REQUIRE(timerd_dispatch(porter.td[place], 64) >= 0, "%s",
                timerd_last_error(porter.td[place]));
    if (porter.player)
        end_waiting_stage();
    if (porter.player && !porter.is_waiting)
        send_request_of_stage();
}

timerd_request porter_pack(struct player *player, const struct order *order)
{
    porter.player = player;
    porter.pack = order;
    porter.stage = AWAIT_PACK;
    begin_leg(HOME);
    return timerd_pack(player->td, name_of_town(player->number), MOVES, space_of[ABROAD]);
}

bool porter_is_idle(void)
{
    return porter.stage == IDLE;
}

bool porter_has(const struct player *player)
{
    return porter.player == player;
}

void porter_open(void)
{
    bool is_needed = false;

    porter = (struct porter){.host = sim.host};
    for (int i = 0; i < PLAYERS; i++)
        is_needed |= players[i].gives[PACK];
    for (enum place place = 0; place < PLACES && is_needed; place++) {
        timerd *td = porter.td[place] = sim_open(space_of[place]);

        timerd_queue_set(
            td, MOVES,
            TIMERD_QUEUE(.lease = MS(200), .attempts = TIMERD_FOREVER, .backoff = TIMERD_ZERO));
        timerd_serve(td, MOVES, NULL, on_start, NULL);
        REQUIRE(timerd_sync(td, MS(5000)) == TIMERD_OK, "%s", timerd_last_error(td));
    }
}

void porter_close(void)
{
    sim.host = porter.host;
    for (enum place place = 0; place < PLACES; place++)
        REQUIRE(timerd_close(porter.td[place]) == 0, "closing lost something");
}
