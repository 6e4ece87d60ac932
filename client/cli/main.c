/*
 * timerctl, the command-line client. This file handles what is not a command (--version, and
 * --complete for the shells' completion scripts), and passes the rest to command_run.
 */
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/cli/command.h"
#include "client/cli/upstream.h"

int main(int argc, char **argv)
{
    const char *space = getenv("TIMERD_SPACE");
    struct cli cli = {.space = space && *space ? space : NULL};

    if (argc < 2) {
        help_print(stderr, NULL, "");
        return EXIT_INVALID;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("timerctl %s\n", timerd_version());
        return EXIT_OK;
    }
    if (strcmp(argv[1], "--complete") == 0 && argc > 2)
        return (int)completion_print(&cli, argv[2], argv[3]);
    /* Names are UTF-8 whatever the locale, and tables need their widths. */
    if (!setlocale(LC_CTYPE, "C.UTF-8"))
        setlocale(LC_CTYPE, "");

    enum exit_code code = command_run(&cli, argv + 1);

    cli.closing = true;
    /* timerd_close returns how many requests went unanswered, or were refused unnoticed. */
    if (timerd_close(cli.td) > 0 && code == EXIT_OK)
        code = EXIT_OTHER;
    upstream_stop();
    cli_flush();
    return code;
}
