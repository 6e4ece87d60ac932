/*
 * `shell`: runs the commands of standard input, one a line, on one connection. It waits for input
 * and for the daemon at the same time, so that fires and other events are printed as they come.
 */
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "client/cli/command.h"
#include "client/cli/lines.h"

#define PROMPT "timerctl> "
#define STEP_PROMPT "    step> "

enum {
    DISPATCH_BATCH = 256
};

struct shell {
    struct cli *cli;
    struct lines lines;
    bool interactive;
    enum exit_code code;
};

/*
 * Updates the shell's exit code. On a terminal that is the last command's, since the user has seen
 * every answer. A script keeps its last failure, so that it does not seem to have worked.
 */
static void record_exit_code(struct shell *shell, enum exit_code code)
{
    if (code != EXIT_OK || shell->interactive)
        shell->code = code;
    shell->lines.over |= code == EXIT_UNREACHED;
}

static void run_line(void *context, char **words)
{
    struct shell *shell = context;

    if (!words[1] && (strcmp(words[0], "exit") == 0 || strcmp(words[0], "quit") == 0))
        shell->lines.over = true;
    else
        record_exit_code(shell, command_run(shell->cli, words));
}

static void refuse_line(void *context, timerd_status status, const char *message)
{
    struct shell *shell = context;
    const struct words *words = &shell->lines.words;

    record_exit_code(shell, cli_refuse(shell->cli, status, "%s", message));
    transaction_spoil(shell->cli);
    if (words->count > 0 && was_meant_as(words->text.data, "begin"))
        transaction_refuse_begin(shell->cli);
}

static void read_input(struct shell *shell)
{
    lines_read(&shell->lines, STDIN_FILENO);
    if (shell->interactive && !shell->lines.over)
        fputs(shell->cli->transaction ? STEP_PROMPT : PROMPT, stderr);
}

enum exit_code run_shell(struct cli *cli, const struct arguments *arguments)
{
    struct shell shell = {.cli = cli,
                          .lines = {run_line, refuse_line, .context = &shell},
                          .interactive = isatty(STDIN_FILENO)};
    struct pollfd watched[] = {{STDIN_FILENO, POLLIN, 0}, {timerd_fd(cli->td), POLLIN, 0}};

    (void)arguments;
    if (cli->in_shell)
        return cli_invalid(cli, "this is a shell already");
    if (watched[1].fd < 0)
        return cli_fail(cli, watched[1].fd);
    cli->in_shell = true;
    fputs(shell.interactive ? PROMPT : "", stderr);
    while (!shell.lines.over) {
        if (poll(watched, 2, -1) < 0)
            continue;

        int error = watched[1].revents ? timerd_dispatch(cli->td, DISPATCH_BATCH) : 0;

        if (error < 0) {
            shell.code = cli_fail(cli, error);
            break;
        }
        if (watched[0].revents)
            read_input(&shell);
    }
    if (cli->transaction) {
        transaction_close(cli);
        if (shell.code != EXIT_UNREACHED)
            shell.code = cli_invalid(cli, "the shell ended before the commit, so no step was sent");
    }
    lines_free(&shell.lines);
    return shell.code;
}
