/* Pushing a task, and staying for its end. */
#ifndef CLIENT_CLI_COMMANDS_TASK_WAIT_H
#define CLIENT_CLI_COMMANDS_TASK_WAIT_H

#include "client/cli/command.h"

/*
 * Fills in the callbacks of `options`, and ends the command: with 1 on a time-out, a cancel or a
 * death. If `quiet`, the task itself is not mentioned.
 */
enum exit_code push_and_wait(struct cli *cli, const struct arguments *arguments,
                             timerd_push_options options, bool quiet);

#endif
