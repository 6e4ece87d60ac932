/* timerctl import. */
#ifndef CLIENT_CLI_TRANSFER_IMPORT_IMPORT_H
#define CLIENT_CLI_TRANSFER_IMPORT_IMPORT_H

#include "client/cli/options.h"

enum exit_code import_run(struct cli *cli, const struct arguments *arguments);

#endif
