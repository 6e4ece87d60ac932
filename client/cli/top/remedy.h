/* The command line that stops a flood. */
#ifndef CLIENT_CLI_TOP_REMEDY_H
#define CLIENT_CLI_TOP_REMEDY_H

#include "client/cli/cli.h"

struct remedy_form {
    bool unicode; /* if not, it is all ASCII */
    size_t width; /* a longer one is continued with backslashes; 0 for no limit */
};

/*
 * Appends it, quoted for a shell, and aimed at the daemon and space of `cli`. Returns false for
 * "/", since pausing that would stop the game as well.
 */
bool remedy_write(struct text *out, const struct cli *cli, const char *group,
                  struct remedy_form form);

#endif
