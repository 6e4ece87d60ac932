/* Hints about groups, on standard error. Programs get none, and a failure to look is not reported.
 */
#ifndef CLIENT_CLI_GROUP_HINT_H
#define CLIENT_CLI_GROUP_HINT_H

#include "client/cli/command.h"

/* If the command takes a group, nothing has the name that it got, and that group has members. */
void group_hint_missing_slash(struct cli *cli, const struct command *command,
                              const struct arguments *arguments);

/* If a group above a timer or group that was just resumed is paused. */
void group_hint_still_paused(struct cli *cli, const char *path);

#endif
