/*
 * The operator releases spaces, and drains daemons and undoes that, as timerctl does: over a handle
 * for each command. One command is under way at a time.
 */
#ifndef TESTS_SIM_FLEET_OPERATOR_H
#define TESTS_SIM_FLEET_OPERATOR_H

#include "tests/sim/fleet/cluster.h"

enum command {
    RELEASE, /* the default space */
    DRAIN,
    UNDO,
};

/* Sends a command, unless another is under way or the host's daemon is not running. */
void operator_send(struct host *host, enum command command);

/* Waits for the command that is under way, sends this one, and steps until it has succeeded. */
void operator_do(struct host *host, enum command command);

/* Takes the answer, if it has come. Call it in each step. */
void operator_run(void);

#endif
