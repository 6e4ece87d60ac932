/*
 * A scene is a short story that some seeds play after the players have settled. It has clients of
 * its own, which make one request after another while the machine has its mishaps.
 */
#ifndef TESTS_SIM_SCENES_SCENE_H
#define TESTS_SIM_SCENES_SCENE_H

#include <timerd.h>

/* The daemon must be running with no work left. scene_end leaves it so, and closes the handles. */
void scene_begin(void);
void scene_end(void);

/* Opens a handle that each step dispatches. */
timerd *scene_open(void);
void scene_close(timerd *td);

void scene_step(void);

/* Steps until the request is answered. Returns false if it is UNAVAILABLE, and true if it is OK. */
bool scene_await(timerd *td, timerd_request request);

/*
 * Packs a group, and puts it back a little later. Returns false if the pack was refused, as it is
 * while a worker has one of the group's tasks.
 */
bool scene_pack_and_put_back(timerd *td, const char *group);

/* Makes a request until it is OK, since a full disk may refuse it and a reconnect cut it short. */
#define INSIST(td, call)                                                                           \
    do {                                                                                           \
    } while (!scene_await(td, call))

#endif
