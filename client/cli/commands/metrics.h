/* The command that prints the daemon's metrics. */
#ifndef CLIENT_CLI_COMMANDS_METRICS_H
#define CLIENT_CLI_COMMANDS_METRICS_H

#include "client/cli/command.h"

enum exit_code metrics_run(struct cli *cli, const struct arguments *arguments);

#endif
