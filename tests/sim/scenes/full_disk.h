/*
 * A client fills a small disk with timers until it is refused, and cancels most of them, while the
 * daemon crashes and links are cut. In half of the seeds, repeating timers go on writing meanwhile.
 * Every cancel must be answered, the store must then take new timers, and none may be lost.
 */
#ifndef TESTS_SIM_SCENES_FULL_DISK_H
#define TESTS_SIM_SCENES_FULL_DISK_H

/* Plays the scene. The daemon must be running with no work left, and is left in that state. */
void play_full_disk(void);

#endif
