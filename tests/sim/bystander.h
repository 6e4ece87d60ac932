/*
 * A client on the real clock that nobody may delay. It has an ephemeral repeating timer, the pulse,
 * which must stay on time and on its grid through stalls of the disk and of other clients. It also
 * sets durable timers, which must fire, and not early.
 */
#ifndef TESTS_SIM_BYSTANDER_H
#define TESTS_SIM_BYSTANDER_H

#include <stdbool.h>

/* Connects on `sim.host`. In a fleet the pulse may be late, as it waits for its space. */
void bystander_open(void);
void bystander_close(void);

/*
 * Runs the bystander's callbacks, and fails the seed if the pulse is held up. Call it in each step.
 */
void bystander_run(void);

void bystander_set_durable_timer(void);

/* Whether each durable timer that was not refused has fired, and the pulse still beats. */
bool bystander_is_settled(void);

#endif
