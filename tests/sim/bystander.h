/*
 * A client on the real clock that nobody may delay. It has a pulse, which must stay on time and on
 * its grid through stalls of the disk and of other clients, and durable timers that must not be
 * early.
 */
#ifndef TESTS_SIM_BYSTANDER_H
#define TESTS_SIM_BYSTANDER_H

#include <stdbool.h>

void bystander_open(void);
void bystander_close(void);

/* After each step of the others. */
void bystander_run(void);

void bystander_set_durable_timer(void);
bool bystander_is_settled(void);

#endif
