/*
 * A scene with two workers. One freezes, as under SIGSTOP. The other is healthy, and may join late.
 * Every task must reach the healthy worker before its attempts run out. When the frozen worker
 * wakes, it must start no task that has been done meanwhile, and must get new work.
 */
#ifndef TESTS_SIM_SCENES_FROZEN_WORKER_H
#define TESTS_SIM_SCENES_FROZEN_WORKER_H

/* Plays the scene. The daemon must be running with no work left, and is left in that state. */
void play_frozen_worker(void);

#endif
