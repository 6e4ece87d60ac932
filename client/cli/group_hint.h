/* The hint for a person who named a group without its final "/". */
#ifndef CLIENT_CLI_GROUP_HINT_H
#define CLIENT_CLI_GROUP_HINT_H

#include "client/cli/command.h"

/*
 * Prints it on standard error if the command takes a group, nothing has the name that it was given,
 * and the group of that name has members. Programs get none, and a failure to look is not reported.
 */
void group_hint(struct cli *cli, const struct command *command, const struct arguments *arguments);

#endif
