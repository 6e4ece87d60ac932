/* A game and a worker make every kind of request, and live through restarts of the daemon. */
#ifndef TESTS_UNIT_MEMORY_SCENARIO_H
#define TESTS_UNIT_MEMORY_SCENARIO_H

void scenario_play(void);

#endif
