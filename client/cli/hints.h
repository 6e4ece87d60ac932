/*
 * Hints on standard error about a command that is valid, but probably not what the user meant.
 * Finding out costs extra requests to the daemon; if one of those fails, there is simply no hint.
 * There are no hints with --json, and in the shell there is only that of hint_still_paused.
 */
#ifndef CLIENT_CLI_HINTS_H
#define CLIENT_CLI_HINTS_H

#include "client/cli/command.h"

/*
 * Hints if a command that is about to run names a space or a queue that is not in use. Spaces and
 * queues are created on first use, so the daemon would not refuse a mistyped name.
 */
void hint_unused_names(struct cli *cli, const struct command *command,
                       const struct arguments *arguments);

/*
 * Hints if a command that accepts a group got a name that nothing has, and the name either contains
 * a * or would be a group in use if it ended in a slash.
 */
void hint_group(struct cli *cli, const struct command *command, const struct arguments *arguments);

/* Hints if the timer or group that was just resumed is still covered by a durable pause. */
void hint_still_paused(struct cli *cli, const char *path);

/* Hints if the task that was just pushed could start, but no worker serves its queue. */
void hint_no_worker(struct cli *cli, uint64_t task);

#endif
