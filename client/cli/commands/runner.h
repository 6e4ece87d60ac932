/* `serve` in the foreground: a worker that runs a program for each task, or prints them. */
#ifndef CLIENT_CLI_COMMANDS_RUNNER_H
#define CLIENT_CLI_COMMANDS_RUNNER_H

#include "client/cli/options.h"

/* Serves until a signal, or until the daemon will have no more of it. */
enum exit_code runner_serve(struct cli *cli, const struct arguments *arguments);

#endif
