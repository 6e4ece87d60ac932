/*
 * Short stories that a fleet's seeds play after the mishaps have ended. They hold the daemons to
 * the promises that are about time, which no rough stretch can.
 */
#ifndef TESTS_SIM_FLEET_STORIES_H
#define TESTS_SIM_FLEET_STORIES_H

/* Plays some of the stories. Every daemon must be running, and none draining; they are left so. */
void play_stories(void);

#endif
