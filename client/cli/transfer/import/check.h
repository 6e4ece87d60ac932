/* Finds what the daemon would refuse in an input whose values are each valid by themselves. */
#ifndef CLIENT_CLI_TRANSFER_IMPORT_CHECK_H
#define CLIENT_CLI_TRANSFER_IMPORT_CHECK_H

#include "client/cli/transfer/import/input.h"

/* It needs `daemon_clocks`, adds to `faults`, and leaves all that has a name sorted by it. */
void input_check(struct input *input);

/* For a clock of an input that has passed: 1 if it is manual or just below a built-in one. */
int input_clock_depth(const struct input *input, const struct entry *clock);

/* Of a clock of the daemon or the input. NULL is "real". */
bool input_clock_is_dated(const struct input *input, const char *name);

#endif
