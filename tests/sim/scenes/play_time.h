/*
 * Two clients hold and release a clock, and come and go, while a third watches it. The clock must
 * run exactly while it is held, and never while the daemon is down. A hold must end with its
 * client, and be back after a reconnect. The clock's parent is the real clock, or else a manual
 * one; then the held clock and a clock below it also get scales that expire.
 */
#ifndef TESTS_SIM_SCENES_PLAY_TIME_H
#define TESTS_SIM_SCENES_PLAY_TIME_H

void play_play_time(void);

#endif
