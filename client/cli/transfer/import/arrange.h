/* Makes a checked input ready to be sent. */
#ifndef CLIENT_CLI_TRANSFER_IMPORT_ARRANGE_H
#define CLIENT_CLI_TRANSFER_IMPORT_ARRANGE_H

#include "client/cli/transfer/import/input.h"

/*
 * Moves timers on to the last period that a task of the input has fired. Skips a finished timer
 * that has no task, since it ended during the export. The timers must be sorted by name.
 */
void input_match_timers_with_tasks(struct input *input);

/* Sorts each kind into the order of its requests. */
void input_arrange(struct input *input);

#endif
