/* Finds what the daemon has already of an input, and marks that as skipped. It changes nothing. */
#ifndef CLIENT_CLI_TRANSFER_SURVEY_H
#define CLIENT_CLI_TRANSFER_SURVEY_H

#include "client/cli/transfer/input.h"

/*
 * Clocks, pauses, queues and tasks, of an input as input_check left it. A task whose id another
 * queue's task has is a fault, since it would be lost.
 */
enum exit_code survey_input(struct cli *cli, struct progress *progress, struct input *input);

/* Only a dry run needs this: the answers to an import of timers tell the same. */
enum exit_code survey_timers(struct cli *cli, struct progress *progress, struct input *input);

#endif
