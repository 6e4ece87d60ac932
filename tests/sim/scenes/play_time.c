#include "tests/sim/scenes/play_time.h"

#include <inttypes.h>
#include <string.h>

#include "tests/sim/machine.h"
#include "tests/sim/model/clocks.h"
#include "tests/sim/paths.h"
#include "tests/sim/scenes/scene.h"
#include "tests/sim/sim.h"

/* It is much longer than a look takes, so a clock that ran meanwhile stands out. */
#define LONG_DOWNTIME MS(2000)

enum {
    HOLDERS = 2,
    ROUNDS = 6,
    LOOKS_ALLOWED = 500,
};

/* The places in the chain. In the model, the held clock is paused while nobody holds it. */
enum {
    WORLD,
    HELD,
    BUFF,
    CHAIN_LENGTH,
};

static const char *const clock_names[CHAIN_LENGTH] = {"play/0", "play/1", "play/2"};

/* The clocks' rows at some moment between `asked` and `answered`, which are the daemon's uptime. */
struct sighting {
    timerd_clock_row rows[CHAIN_LENGTH];
    int64_t asked;
    int64_t answered;
    uint64_t outages; /* when it was asked for */
    uint64_t crashes;
};

static struct game {
    bool is_manual;
    timerd *watcher;
    timerd *holders[HOLDERS];
    bool holds[HOLDERS];
    struct model_clock chain[CLOCKS];
} game;

static uint32_t count_holds(void)
{
    uint32_t count = 0;

    for (int i = 0; i < HOLDERS; i++)
        count += game.holds[i];
    return count;
}

static void on_clock(timerd *td, const timerd_clock_row *row, void *data)
{
    (void)td;
    ((struct sighting *)data)->rows[row->name[strlen("play/")] - '0'] = *row;
}

static struct sighting take_look(void)
{
    struct sighting look = {
        .asked = machine.uptime_ns, .outages = sim.outages, .crashes = sim.crashes};

    INSIST(game.watcher, timerd_list_clocks(game.watcher, "play/", NULL, on_clock, &look));
    look.answered = machine.uptime_ns;
    trace("the held clock reads %" PRId64 ", and has %" PRIu32 " holders", look.rows[HELD].now,
          look.rows[HELD].holders);
    return look;
}

/* The daemon may take a while to notice that a client has gone, and a client to reconnect. */
static struct sighting await_holders(void)
{
    for (int looks = 0;; looks++) {
        struct sighting look = take_look();

        if (look.rows[HELD].holders == count_holds())
            return look;
        REQUIRE(looks < LOOKS_ALLOWED, "a clock has %" PRIu32 " holders, and should have %" PRIu32,
                look.rows[HELD].holders, count_holds());
    }
}

static void change_a_hold(void)
{
    int64_t i = roll(HOLDERS);
    timerd *td = game.holders[i];

    if (!game.holds[i] || one_in(4)) {
        INSIST(td, timerd_clock_hold(td, clock_names[HELD]));
        game.holds[i] = true;
        return;
    }
    if (one_in(2)) {
        INSIST(td, timerd_clock_release(td, clock_names[HELD]));
    } else {
        scene_close(td);
        game.holders[i] = scene_open();
        path_reach(PATH_HOLD_ENDS_WITH_CLIENT);
    }
    game.holds[i] = false;
}

/* The clocks come back as new ones, which nobody holds or follows. */
static void pack_clocks(void)
{
    if (!scene_pack_and_put_back(game.watcher, "play/"))
        return;
    path_reach_if(count_holds() > 0, PATH_PACK_WITH_HELD_CLOCK);
    memset(game.holds, 0, sizeof game.holds);
    INSIST(game.watcher, timerd_clock_follow(game.watcher, clock_names[BUFF]));
}

/* The scales are whole numbers, so it does not matter when an outage makes the daemon round. */
static void change_a_scale(void)
{
    int clock = one_in(2) ? HELD : BUFF;
    int64_t scale = MILLION * roll(4);
    int64_t duration = MS(10) * roll(20);

    INSIST(game.watcher, chain_send_scale(game.watcher, clock_names[clock], scale, duration));
    chain_scale(&game.chain[clock], scale, duration);
}

/* Moves the model on by `time`, if the look shows that this is what has happened. */
static bool follow_if_seen(const struct sighting *look, int64_t time, bool held)
{
    struct model_clock chain[CLOCKS];

    memcpy(chain, game.chain, sizeof chain);
    chain_pause(&chain[HELD], !held);
    chain_pass(chain, time);
    for (int clock = 0; clock < CHAIN_LENGTH; clock++) {
        if (!chain_agrees(&chain[clock], &look->rows[clock]))
            return false;
    }
    memcpy(game.chain, chain, sizeof chain);
    return true;
}

/* An outage may have ended the holds for a moment, and that may be the moment of the tick. */
static void pass_manual_time(const struct sighting *before)
{
    int64_t time = MS(10) * (roll(12) + 1);
    bool held = count_holds() > 0;

    INSIST(game.watcher, timerd_clock_tick(game.watcher, clock_names[WORLD], time, NULL));

    struct sighting after = take_look();
    timerd_ns now = -1;

    REQUIRE(follow_if_seen(&after, time, held) ||
                (before->outages != sim.outages && follow_if_seen(&after, time, false)),
            "a clock with %" PRIu32 " holders reads %" PRId64 " after %" PRId64, count_holds(),
            after.rows[HELD].now, before->rows[HELD].now);
    timerd_now(game.watcher, clock_names[BUFF], &now);
    REQUIRE(now == game.chain[BUFF].now || before->outages != sim.outages,
            "the library misreads a clock below a held one");
}

static void pass_real_time(const struct sighting *before)
{
    for (int64_t steps = roll(30); steps > 0; steps--)
        scene_step();
    if (one_in(6)) {
        machine_crash();
        machine_pass_time(LONG_DOWNTIME);
    }

    struct sighting after = take_look();
    int64_t ran = after.rows[HELD].now - before->rows[HELD].now;

    if (count_holds() == 0)
        REQUIRE(ran == 0, "a clock that nobody holds has moved by %" PRId64, ran);
    REQUIRE(ran <= after.answered - before->asked, "a held clock ran while the daemon was down");
    if (count_holds() > 0 && before->outages == sim.outages)
        REQUIRE(ran >= after.asked - before->answered, "a held clock has lost time");
}

static void create_clocks(void)
{
    timerd *td = game.watcher;

    for (int clock = 0; clock < CHAIN_LENGTH; clock++) {
        INSIST(td, timerd_clock_create(td, clock_names[clock], TIMERD_DURABLE,
                                       TIMERD_CLOCK(.parent = clock ? clock_names[clock - 1] : NULL,
                                                    .manual = clock == WORLD && game.is_manual,
                                                    .while_held = clock == HELD)));
        game.chain[clock] = NEW_CLOCK;
    }
}

static void play_round(void)
{
    uint64_t crashes = sim.crashes;
    bool was_held = count_holds() > 0;

    if (one_in(6))
        machine_crash();
    else if (one_in(10))
        pack_clocks();
    else
        change_a_hold();
    if (game.is_manual && one_in(2))
        change_a_scale();

    struct sighting before = await_holders();

    path_reach_if(was_held && count_holds() > 0 && crashes != sim.crashes, PATH_HOLD_IS_RESTORED);
    if (game.is_manual)
        pass_manual_time(&before);
    else
        pass_real_time(&before);
    if (count_holds() == 0)
        path_reach(PATH_HELD_CLOCK_STANDS);
    else if (before.crashes != sim.crashes)
        path_reach(PATH_HELD_CLOCK_MEETS_CRASH);
    else if (before.outages == sim.outages)
        path_reach(PATH_HELD_CLOCK_RUNS);
}

void play_play_time(void)
{
    scene_begin();
    game = (struct game){.is_manual = one_in(2), .watcher = scene_open()};
    for (int i = 0; i < HOLDERS; i++)
        game.holders[i] = scene_open();
    create_clocks();
    for (int round = 0; round < ROUNDS; round++)
        play_round();
    scene_end();
}
