/* `backup`: the store, copied to a file. */
#ifndef CLIENT_CLI_COMMANDS_BACKUP_H
#define CLIENT_CLI_COMMANDS_BACKUP_H

#include "client/cli/command.h"

enum exit_code backup_run(struct cli *cli, const struct arguments *arguments);

#endif
