/*
 * One transaction gives two nested clocks below the real one scales that expire, and sets a timer
 * below both. The timer's eta must be the model's, and it must not fire before that. In the end the
 * clocks must have gained exactly what the model says, even if the daemon was down meanwhile or the
 * clocks were packed.
 */
#ifndef TESTS_SIM_SCENES_SPEED_BUFF_H
#define TESTS_SIM_SCENES_SPEED_BUFF_H

void play_speed_buff(void);

#endif
