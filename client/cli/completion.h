/* What may come next on a command line. The scripts in completions/ only pass it on. */
#ifndef CLIENT_CLI_COMPLETION_H
#define CLIENT_CLI_COMPLETION_H

#include "client/cli/cli.h"

/*
 * Prints the ways to finish the last word of `line`, one a line. Nothing in it is expanded.
 *
 * With a NULL `tail` each is a plain word, and perhaps a tab and its description. Otherwise `tail`
 * is the end of the line that bash will replace, and each is the quoted text to put there.
 * Returns EXIT_NOT_FOUND if the word is a file's name, which the shell knows better.
 */
enum exit_code completion_print(const struct cli *cli, const char *line, const char *tail);

#endif
