/* timerctl export. */
#ifndef CLIENT_CLI_TRANSFER_EXPORT_H
#define CLIENT_CLI_TRANSFER_EXPORT_H

#include "client/cli/options.h"

enum exit_code export_run(struct cli *cli, const struct arguments *arguments);

#endif
