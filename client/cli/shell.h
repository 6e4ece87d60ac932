/* `shell`: commands from standard input, on one connection. */
#ifndef CLIENT_CLI_SHELL_H
#define CLIENT_CLI_SHELL_H

#include "client/cli/command.h"

/* Returns what its last command did. */
enum exit_code shell_run(struct cli *cli, const struct arguments *arguments);

#endif
