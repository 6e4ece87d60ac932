/*
 * The names of a player's objects. Each result is lent until a few more names have been made.
 *
 *   town/0/d/1/5     a timer: its side, its group and its slot
 *   town/0/d2        a clock: its side, and its place in the chain
 *   town/0/crowd/17  a timer of the crowd: the index of the order that set it
 *   town/0/work      the queue of the durable side's fires, and of the tasks that are pushed
 */
#ifndef TESTS_SIM_PLAYER_NAMES_H
#define TESTS_SIM_PLAYER_NAMES_H

#include "tests/sim/model/order.h"

#define ALL_TOWNS "town/"

/* A name in the town of the player with this number. */
__attribute__((format(printf, 2, 3))) const char *name_in_town(int town, const char *format, ...);

const char *name_of_town(int town);
const char *name_of_timer(int town, enum side side, int slot);
const char *name_of_group(int town, enum side side, int group);
const char *name_of_clock(int town, enum side side, int clock);
const char *name_of_queue(int town);

/* These read a name: the number of its town, and the slot of a timer or the place of a clock. */
int town_in_name(const char *name);
int last_digit_in_name(const char *name);

#endif
