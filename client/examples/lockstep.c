/*
 * A lockstep room. Its clock is manual, so time moves only when the room ticks it, and every run
 * on every machine prints the same lines, as fast as the machine can go.
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include <timerd.h>

#define STEP TIMERD_MILLIS(50)
#define PATIENCE TIMERD_SECONDS(10)

/* Within a tick, lower priorities go first: the referee sees all of that frame's damage. */
enum phase {
    PHASE_DAMAGE,
    PHASE_REFEREE
};

struct room {
    int boss_health;
    bool over;
};

static void hurt_boss(struct room *room, const timerd_fire *fire, int damage)
{
    room->boss_health -= damage;
    printf("frame %2" PRId64 ": %s hits for %d, leaving %d\n", fire->frame,
           (const char *)fire->payload, damage, room->boss_health);
}

static void on_poison(timerd *td, const timerd_fire *fire, void *data)
{
    (void)td;
    hurt_boss(data, fire, 5);
}

static void on_arrow(timerd *td, const timerd_fire *fire, void *data)
{
    hurt_boss(data, fire, 25);
    /* Setting a name again starts it afresh, so poison is renewed and never stacks. */
    timerd_set(td, "boss/poison",
               TIMERD_TIMER(.clock = "room", .every_frames = 4, .count = 2,
                            .priority = PHASE_DAMAGE, .payload = "poison", .on_fire = on_poison,
                            .data = data));
}

static void referee(timerd *td, const timerd_fire *fire, void *data)
{
    struct room *room = data;

    if (room->boss_health > 0)
        return;
    printf("frame %2" PRId64 ": the boss falls after %.2f s\n", fire->frame,
           (double)fire->now / 1e9);
    room->over = true;
    timerd_cancel(td, "/", TIMERD_CANCEL(.clock = "room"));
}

int main(void)
{
    struct room room = {.boss_health = 100};
    timerd *td;

    int result =
        timerd_open(&td, TIMERD_OPTIONS(.space = "lockstep", .patience = TIMERD_SECONDS(5)));
    if (result < 0) {
        fprintf(stderr, "lockstep: cannot reach timerd: %s\n", strerror(-result));
        return 1;
    }

    timerd_clock_create(td, "room", TIMERD_EPHEMERAL, TIMERD_CLOCK(.manual = true));
    timerd_set(td, "referee",
               TIMERD_TIMER(.clock = "room", .every_frames = 1, .priority = PHASE_REFEREE,
                            .on_fire = referee, .data = &room));
    timerd_set(td, "archer/shoot",
               TIMERD_TIMER(.clock = "room", .every = TIMERD_MILLIS(500), .priority = PHASE_DAMAGE,
                            .payload = "an arrow", .on_fire = on_arrow, .data = &room));

    /* A real room would apply the players' inputs before each tick. */
    while (!room.over && result == TIMERD_OK)
        result = timerd_tick(td, "room", STEP, PATIENCE);

    if (result != TIMERD_OK)
        fprintf(stderr, "lockstep: a tick failed: %s\n",
                result < 0 ? timerd_last_error(td) : timerd_status_name((timerd_status)result));
    return timerd_close(td) == 0 && room.over ? 0 : 1;
}
