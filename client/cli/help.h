/* --help. */
#ifndef CLIENT_CLI_HELP_H
#define CLIENT_CLI_HELP_H

#include <stdio.h>

#include "client/cli/command.h"

/* For a command; else for the commands that start with a word; with neither, for everything. */
void help_print(FILE *out, const struct command *command, const char *first_word);

#endif
