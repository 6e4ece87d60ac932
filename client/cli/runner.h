/* `serve` in the foreground: a worker that runs a program for each task, or prints them. */
#ifndef CLIENT_CLI_RUNNER_H
#define CLIENT_CLI_RUNNER_H

#include "client/cli/cli.h"

/* Serves until a signal. `credit` is as the library takes it, and `program` may be NULL. */
enum exit_code runner_serve(struct cli *cli, const char *queue, int64_t credit, char **program);

#endif
