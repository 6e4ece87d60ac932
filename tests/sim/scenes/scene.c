#include "tests/sim/scenes/scene.h"

#include "tests/sim/machine.h"
#include "tests/sim/sim.h"

#define MOVES "scene-moves"

enum {
    HANDLES = 4,
    STEPS_ALLOWED = 100000,
};

static struct scene {
    timerd *handles[HANDLES];
    int64_t calm;
    int steps;
    bool answered;
    timerd_status status;
    timerd_token move; /* of the latest start of a move's task */
} scene;

void scene_begin(void)
{
    scene = (struct scene){.calm = 100 + roll(400)};
    sim.rough = true;
}

void scene_end(void)
{
    machine_calm_down();
    for (int i = 0; i < HANDLES; i++)
        timerd_close(scene.handles[i]);
}

static timerd **place_of(const timerd *td)
{
    timerd **place = scene.handles;

    while (*place != td)
        place++;
    return place;
}

timerd *scene_open(void)
{
    return *place_of(NULL) = sim_open(NULL);
}

void scene_close(timerd *td)
{
    *place_of(td) = NULL;
    timerd_close(td);
}

void scene_step(void)
{
    REQUIRE(scene.steps++ < STEPS_ALLOWED, "a scene is stuck");
    machine_cause_outages(scene.calm);
    machine_trouble_disk(scene.calm);
    sim_step();
    for (int i = 0; i < HANDLES; i++) {
        if (scene.handles[i])
            REQUIRE(timerd_dispatch(scene.handles[i], 64) >= 0, "%s",
                    timerd_last_error(scene.handles[i]));
    }
}

static void on_answer(timerd *td, const timerd_answer *answer, void *data)
{
    (void)td;
    (void)data;
    trace("the scene's request is answered %s %s", timerd_status_name(answer->status),
          answer->message);
    scene.answered = true;
    scene.status = answer->status;
}

/* Returns the request's status, which must be OK, UNAVAILABLE or `also_allowed`. */
static timerd_status await_status(timerd *td, timerd_request request, timerd_status also_allowed)
{
    scene.answered = false;
    REQUIRE(timerd_then(td, request, on_answer, NULL) > 0, "%s", timerd_last_error(td));
    while (!scene.answered)
        scene_step();
    REQUIRE(scene.status == TIMERD_OK || scene.status == TIMERD_UNAVAILABLE ||
                scene.status == also_allowed,
            "a scene's request got %s", timerd_status_name(scene.status));
    return scene.status;
}

bool scene_await(timerd *td, timerd_request request)
{
    return await_status(td, request, TIMERD_OK) == TIMERD_OK;
}

static void on_move(timerd *td, const timerd_task *task, void *data)
{
    (void)td;
    (void)data;
    scene.move = task->token;
}

bool scene_pack_and_put_back(timerd *td, const char *group)
{
    INSIST(td, timerd_queue_set(td, MOVES, TIMERD_QUEUE(.lease = MS(200), .backoff = TIMERD_ZERO)));
    INSIST(td, timerd_serve(td, MOVES, NULL, on_move, NULL));
    scene.move.task = 0;
    if (await_status(td, timerd_pack(td, group, MOVES, NULL), TIMERD_CONFLICT) != TIMERD_OK)
        return false;
    do {
        while (scene.move.task == 0 || !one_in(8))
            scene_step();
    } while (await_status(td, timerd_put_back(td, scene.move, NULL), TIMERD_LEASE_LOST) !=
             TIMERD_OK);
    return true;
}
